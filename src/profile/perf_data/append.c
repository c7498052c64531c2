#include "profile/perf_data/append.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "config.h"
#include "profile/record/sampling_plan.h"

enum {
    WORD = sizeof(uint64_t),
    STRING_ALIGNMENT = 64,
    LONGEST_TEXT = 32 << 10, /* leaves room in a record, whose size has 16 bits */
};

void append_u32(struct buffer *out, uint32_t number)
{
    buffer_add(out, &number, sizeof number);
}

void append_u64(struct buffer *out, uint64_t number)
{
    buffer_add(out, &number, sizeof number);
}

void append_padding(struct buffer *out)
{
    buffer_fill(out, '\0', (WORD - out->length % WORD) % WORD);
}

void append_text(struct buffer *out, const char *text)
{
    buffer_add(out, text, strnlen(text, LONGEST_TEXT));
    buffer_putc(out, '\0');
}

void append_string(struct buffer *out, const char *text)
{
    const size_t length = strnlen(text, LONGEST_TEXT);
    const size_t size = (length / STRING_ALIGNMENT + 1) * STRING_ALIGNMENT;

    append_u32(out, (uint32_t)size);
    buffer_add(out, text, length);
    buffer_fill(out, '\0', size - length);
}

size_t append_begin(struct buffer *out, uint32_t type, uint16_t misc)
{
    const struct perf_event_header header = {.type = type, .misc = misc};
    const size_t start = out->length;

    buffer_add(out, &header, sizeof header);
    return start;
}

size_t append_begin_feature(struct buffer *out, enum feature feature)
{
    const size_t start = append_begin(out, RECORD_FEATURE, 0);

    append_u64(out, feature);
    return start;
}

size_t append_begin_extras(struct buffer *out)
{
    const size_t start = append_begin_feature(out, FEATURE_VERSION);

    append_string(out, "countertop " COUNTERTOP_VERSION);
    append_text(out, EXTRAS_MARK);
    return start;
}

void append_end(struct buffer *out, size_t start)
{
    append_padding(out);

    const uint16_t size = (uint16_t)(out->length - start);
    if (!out->failed)
        memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

void append_extra(struct buffer *out, const char *key, const char *format, ...)
{
    buffer_printf(out, "%s=", key);
    FORWARD_FORMAT(format, buffer_vprintf, out);
    buffer_putc(out, '\0');
}

void append_file_header(struct buffer *out)
{
    append_u64(out, PERF_DATA_MAGIC);
    append_u64(out, PIPE_HEADER_SIZE);
}

void append_attr(struct buffer *out, const union perf_attr *attr, uint64_t id)
{
    const size_t start = append_begin(out, RECORD_ATTR, 0);
    union perf_attr stored = *attr;

    stored.fields.size = STORED_ATTR_SIZE;
    buffer_add(out, &stored, STORED_ATTR_SIZE);
    append_u64(out, id);
    append_end(out, start);
}

void append_event_name(struct buffer *out, uint64_t id, const char *name)
{
    const size_t start = append_begin(out, RECORD_EVENT_UPDATE, 0);

    append_u64(out, EVENT_UPDATE_NAME);
    append_u64(out, id);
    append_text(out, name);
    append_end(out, start);
}

void append_text_feature(struct buffer *out, enum feature feature, const char *text)
{
    const size_t start = append_begin_feature(out, feature);

    append_string(out, text);
    append_end(out, start);
}

static void end_with_trailer(struct buffer *out, size_t start, uint64_t id)
{
    append_padding(out);
    buffer_add(out, &(struct trailer){.id = id}, sizeof(struct trailer));
    append_end(out, start);
}

void append_thread_name(struct buffer *out, pid_t pid, pid_t tid, const char *name)
{
    const size_t start = append_begin(out, PERF_RECORD_COMM, 0);

    append_u32(out, (uint32_t)pid);
    append_u32(out, (uint32_t)tid);
    append_text(out, name);
    end_with_trailer(out, start, 0);
}

void append_mapping(struct buffer *out, const struct mapped_file *file, uint64_t offset,
                    uint32_t protection)
{
    const unsigned misc = PERF_RECORD_MISC_USER | (file->id.size ? MISC_MMAP_BUILD_ID : 0) |
                          (protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA);
    const size_t start = append_begin(out, PERF_RECORD_MMAP2, (uint16_t)misc);

    append_u32(out, (uint32_t)file->pid);
    append_u32(out, (uint32_t)file->pid);
    append_u64(out, file->start);
    append_u64(out, file->end - file->start);
    append_u64(out, offset);
    if (file->id.size) {
        buffer_add(out, (uint8_t[4]){file->id.size}, 4);
        buffer_add(out, file->id.bytes, sizeof file->id.bytes);
    } else {
        append_u64(out, 0); /* device */
        append_u64(out, file->inode);
        append_u64(out, 0); /* generation */
    }
    append_u32(out, protection);
    append_u32(out, MAP_PRIVATE);
    append_text(out, file->path);
    end_with_trailer(out, start, 0);
}

/* Readers take the offset for the address of the symbol that the name ends in. */
void append_kernel_mapping(struct buffer *out, uint64_t start)
{
    const size_t record = append_begin(out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL);

    append_u32(out, UINT32_MAX);
    append_u32(out, 0);
    append_u64(out, start);
    append_u64(out, UINT64_MAX - start);
    append_u64(out, start);
    append_text(out, KERNEL_MAP_NAME "_text");
    end_with_trailer(out, record, 0);
}

void append_bpf_symbol(struct buffer *out, uint64_t start, uint32_t size, const char *name)
{
    const size_t record = append_begin(out, PERF_RECORD_KSYMBOL, 0);
    const uint16_t kind_and_flags[] = {PERF_RECORD_KSYMBOL_TYPE_BPF, 0};

    append_u64(out, start);
    append_u32(out, size);
    buffer_add(out, kind_and_flags, sizeof kind_and_flags);
    append_text(out, name);
    end_with_trailer(out, record, 0);
}

void append_lost_samples(struct buffer *out, uint64_t id, uint64_t count)
{
    const size_t start = append_begin(out, PERF_RECORD_LOST_SAMPLES, 0);

    append_u64(out, count);
    end_with_trailer(out, start, id);
}

void append_round_end(struct buffer *out)
{
    append_end(out, append_begin(out, RECORD_FINISHED_ROUND, 0));
}

void append_end_mark(struct buffer *out, uint64_t duration_ns)
{
    const size_t start = append_begin_extras(out);

    append_extra(out, EXTRA_DURATION, "%" PRIu64, duration_ns);
    append_end(out, start);
}
