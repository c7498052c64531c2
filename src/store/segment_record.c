/* A header is a skippable frame of zstd's and a body an ordinary one, so `zstd -t` checks a
 * segment. */
#include <errno.h>

#include "store/codec/codec.h"
#include "store/segment.h"

enum {
    AT_VERSION = 10,
    AT_KIND = 11,
    AT_LENGTH = 12,
    AT_SEQ = 16,
    AT_TIME = 24,
    AT_CHECK = 32,
    COMPRESSION_LEVEL = 5,
};

static const uint8_t magic[AT_VERSION] = {0x5c, 0x2a, 0x4d, 0x18, HEADER_BYTES - 8,
                                          0,    0,    0,    'C',  'T'};

static void put_fixed(uint8_t *at, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        at[i] = (uint8_t)(number >> 8 * i);
}

static uint64_t fixed_at(const uint8_t *at, size_t size)
{
    uint64_t number = 0;

    while (size--)
        number = number << 8 | at[size];
    return number;
}

/* FNV-1a. */
static uint32_t check_of(const uint8_t *header)
{
    uint32_t hash = 0x811c9dc5;

    for (size_t i = 0; i < AT_CHECK; i++)
        hash = (hash ^ header[i]) * 0x01000193;
    return hash;
}

void record_write(struct buffer *out, ZSTD_CCtx *packer, struct segment_record record,
                  const struct buffer *body)
{
    const size_t room = body ? ZSTD_compressBound(body->length) : 0;
    size_t length = 0;

    out->failed |= body && body->failed;
    if (!buffer_reserve(out, HEADER_BYTES + room))
        return;

    uint8_t *header = (uint8_t *)out->data + out->length;
    if (body) {
        ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
        ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
        length = ZSTD_compress2(packer, header + HEADER_BYTES, room, body->data, body->length);
    }
    if (ZSTD_isError(length)) {
        out->failed = true;
        return;
    }
    memcpy(header, magic, sizeof magic);
    header[AT_VERSION] = STORE_VERSION;
    header[AT_KIND] = record.kind;
    put_fixed(header + AT_LENGTH, length, 4);
    put_fixed(header + AT_SEQ, record.seq, 8);
    put_fixed(header + AT_TIME, record.time_ns, 8);
    put_fixed(header + AT_CHECK, check_of(header), 4);
    buffer_set_length(out, out->length + HEADER_BYTES + length);
}

bool record_find(const struct buffer *bytes, size_t from, struct segment_record *out)
{
    const uint8_t *const data = (const uint8_t *)buffer_text(bytes);

    while (from + HEADER_BYTES <= bytes->length) {
        const uint8_t *header = memmem(data + from, bytes->length - from, magic, sizeof magic);
        const size_t start = header ? (size_t)(header - data) : 0;

        if (!header || start + HEADER_BYTES > bytes->length)
            return false;

        const size_t length = (size_t)fixed_at(header + AT_LENGTH, 4);
        from = start + 1;
        if (fixed_at(header + AT_CHECK, 4) != check_of(header) ||
            length > bytes->length - start - HEADER_BYTES)
            continue;
        *out = (struct segment_record){
            .version = header[AT_VERSION],
            .kind = header[AT_KIND],
            .seq = fixed_at(header + AT_SEQ, 8),
            .time_ns = fixed_at(header + AT_TIME, 8),
            .body = wire_of(header + HEADER_BYTES, length),
            .start = start,
            .end = start + HEADER_BYTES + length,
        };
        return true;
    }
    return false;
}

bool record_unpack(const struct segment_record *record, ZSTD_DCtx *unpacker, struct buffer *out,
                   struct error *err)
{
    const size_t length = wire_left(&record->body);
    const unsigned long long size = ZSTD_getFrameContentSize(record->body.at, length);

    buffer_clear(out);
    if (record->version > STORE_VERSION) {
        error_fail(
            err, "the frames are stored in version %d, and this countertop reads up to version %d",
            record->version, STORE_VERSION);
        err->errnum = EPROTONOSUPPORT;
        return error_remedy(err, "use a newer countertop");
    }
    if (size > MAX_CODED_BYTES)
        return error_fail(err, "a record has no size that can be true");
    if (!buffer_reserve(out, (size_t)size))
        return error_no_memory(err);
    if (ZSTD_decompressDCtx(unpacker, out->data, (size_t)size, record->body.at, length) != size)
        return error_fail(err, "a record does not match its checksum");
    buffer_set_length(out, (size_t)size);
    return true;
}
