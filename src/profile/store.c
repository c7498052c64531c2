#include "countertop/profile/store.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "config.h"
#include "countertop/profile/plan.h"

enum {
    WORD = sizeof(uint64_t),
    STRING_ALIGNMENT = 64,
    LONGEST_TEXT = 32 << 10, /* leaves room in a record, whose size has 16 bits */
};

void store_u32(struct buffer *out, uint32_t number)
{
    buffer_add(out, &number, sizeof number);
}

void store_u64(struct buffer *out, uint64_t number)
{
    buffer_add(out, &number, sizeof number);
}

void store_padding(struct buffer *out)
{
    buffer_fill(out, '\0', (WORD - out->length % WORD) % WORD);
}

static void store_text(struct buffer *out, const char *text)
{
    buffer_add(out, text, strnlen(text, LONGEST_TEXT));
    buffer_putc(out, '\0');
}

void store_string(struct buffer *out, const char *text)
{
    const size_t length = strnlen(text, LONGEST_TEXT);
    const size_t size = (length / STRING_ALIGNMENT + 1) * STRING_ALIGNMENT;

    store_u32(out, (uint32_t)size);
    buffer_add(out, text, length);
    buffer_fill(out, '\0', size - length);
}

size_t store_begin(struct buffer *out, uint32_t type, uint16_t misc)
{
    const struct perf_event_header header = {.type = type, .misc = misc};
    const size_t start = out->length;

    buffer_add(out, &header, sizeof header);
    return start;
}

size_t store_begin_feature(struct buffer *out, enum feature feature)
{
    const size_t start = store_begin(out, RECORD_FEATURE, 0);

    store_u64(out, feature);
    return start;
}

size_t store_begin_extras(struct buffer *out)
{
    const size_t start = store_begin_feature(out, FEATURE_VERSION);

    store_string(out, "countertop " COUNTERTOP_VERSION);
    store_text(out, EXTRAS_MARK);
    return start;
}

void store_end(struct buffer *out, size_t start)
{
    store_padding(out);

    const uint16_t size = (uint16_t)(out->length - start);
    if (!out->failed)
        memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

void store_extra(struct buffer *out, const char *key, const char *format, ...)
{
    va_list arguments;

    buffer_printf(out, "%s=", key);
    va_start(arguments, format);
    buffer_vprintf(out, format, arguments);
    va_end(arguments);
    buffer_putc(out, '\0');
}

void store_file_header(struct buffer *out)
{
    store_u64(out, PERF_DATA_MAGIC);
    store_u64(out, PIPE_HEADER_SIZE);
}

void store_attr(struct buffer *out, const union perf_attr *attr, uint64_t id)
{
    const size_t start = store_begin(out, RECORD_ATTR, 0);
    union perf_attr stored = *attr;

    stored.fields.size = STORED_ATTR_SIZE;
    buffer_add(out, &stored, STORED_ATTR_SIZE);
    store_u64(out, id);
    store_end(out, start);
}

void store_event_name(struct buffer *out, uint64_t id, const char *name)
{
    const size_t start = store_begin(out, RECORD_EVENT_UPDATE, 0);

    store_u64(out, EVENT_UPDATE_NAME);
    store_u64(out, id);
    store_text(out, name);
    store_end(out, start);
}

void store_text_feature(struct buffer *out, enum feature feature, const char *text)
{
    const size_t start = store_begin_feature(out, feature);

    store_string(out, text);
    store_end(out, start);
}

static void end_with_trailer(struct buffer *out, size_t start, uint64_t id)
{
    store_padding(out);
    buffer_add(out, &(struct trailer){.id = id}, sizeof(struct trailer));
    store_end(out, start);
}

void store_thread_name(struct buffer *out, pid_t pid, pid_t tid, const char *name)
{
    const size_t start = store_begin(out, PERF_RECORD_COMM, 0);

    store_u32(out, (uint32_t)pid);
    store_u32(out, (uint32_t)tid);
    store_text(out, name);
    end_with_trailer(out, start, 0);
}

void store_mapping(struct buffer *out, const struct mapped_file *file, uint64_t offset,
                   uint32_t protection)
{
    const unsigned misc = PERF_RECORD_MISC_USER | (file->id.size ? MISC_MMAP_BUILD_ID : 0) |
                          (protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA);
    const size_t start = store_begin(out, PERF_RECORD_MMAP2, (uint16_t)misc);

    store_u32(out, (uint32_t)file->pid);
    store_u32(out, (uint32_t)file->pid);
    store_u64(out, file->start);
    store_u64(out, file->end - file->start);
    store_u64(out, offset);
    if (file->id.size) {
        buffer_add(out, (uint8_t[4]){file->id.size}, 4);
        buffer_add(out, file->id.bytes, sizeof file->id.bytes);
    } else {
        store_u64(out, 0); /* device */
        store_u64(out, file->inode);
        store_u64(out, 0); /* generation */
    }
    store_u32(out, protection);
    store_u32(out, MAP_PRIVATE);
    store_text(out, file->path);
    end_with_trailer(out, start, 0);
}

/* Readers take the offset for the address of the symbol that the name ends in. */
void store_kernel_mapping(struct buffer *out, uint64_t start)
{
    const size_t record = store_begin(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);

    store_u32(out, UINT32_MAX);
    store_u32(out, 0);
    store_u64(out, start);
    store_u64(out, UINT64_MAX - start);
    store_u64(out, start);
    store_text(out, KERNEL_MAP_NAME "_text");
    end_with_trailer(out, record, 0);
}

void store_lost_samples(struct buffer *out, uint64_t id, uint64_t count)
{
    const size_t start = store_begin(out, PERF_RECORD_LOST_SAMPLES, 0);

    store_u64(out, count);
    end_with_trailer(out, start, id);
}

void store_round_end(struct buffer *out)
{
    store_end(out, store_begin(out, RECORD_FINISHED_ROUND, 0));
}

void store_end_mark(struct buffer *out, uint64_t duration_ns)
{
    const size_t start = store_begin_extras(out);

    store_extra(out, EXTRA_DURATION, "%" PRIu64, duration_ns);
    store_end(out, start);
}
