/* A container takes its files with it when it ends. So the symbols of each mapped file that only
 * its own process can reach are saved in the recording, once. */
#include "countertop/profile/recording_writer.h"

#include <inttypes.h>

#include "countertop/base/file.h"
#include "profile/perf_data/append.h"
#include "profile/perf_data/file_layout.h"
#include "profile/perf_data/sample.h"
#include "profile/record/collector.h"
#include "profile/record/describe.h"
#include "profile/symbols/symtab_elf.h"

enum {
    MAX_KEPT_BYTES = 256 << 20,
    LONGEST_NAME = 4096,
    CHUNK_SIZE = MAX_RECORD_SIZE - 2 * LONGEST_NAME,
};

struct recording_writer {
    const struct collector *collector;
    uint64_t mappings_scanned;
    struct hashmap seen; /* build ids */
    size_t bytes_kept;
    uint32_t last_bpf_id;
    struct buffer preamble;
};

static void append_symbols(const struct symtab *table, const struct build_id *id,
                           struct buffer *out)
{
    for (size_t i = 0; i < table->symbols.count && !out->failed;) {
        const size_t start = append_begin_extras(out);

        buffer_printf(out, EXTRA_SYMBOLS "=%s\n", build_id_format(id).text);
        for (; i < table->symbols.count && out->length - start < CHUNK_SIZE; i++) {
            const struct symbol *symbol = &table->symbols.items[i];

            buffer_printf(out, "%" PRIx64 " %" PRIx64 " %.*s\n", symbol->start,
                          symbol->end - symbol->start,
                          (int)MIN(strcspn(symbol->name, "\n"), LONGEST_NAME), symbol->name);
        }
        buffer_putc(out, '\0');
        append_end(out, start);
    }
}

static void keep_if_private(struct recording_writer *writer, const struct mapped_file *file,
                            struct buffer *out)
{
    struct symtab table = {0};
    struct file_root root;

    if (hashmap_get(&writer->seen, &file->id))
        return;

    int fd = locate_in_place(file);
    if (fd >= 0) {
        file_close(&fd);
    } else if ((fd = locate_through_process(file, &root)) >= 0) {
        symtab_add_elf(&table, fd, (struct elf_origin){root.path, file->path, false});
        symtab_finish(&table);
        append_symbols(&table, &file->id, out);
        symtab_free(&table);
    } else {
        return; /* the process has ended, but another may map it too */
    }
    hashmap_put(&writer->seen, &file->id, NULL);
}

void recording_save_symbols(struct recording_writer *writer, struct buffer *records, size_t start)
{
    struct cursor bytes = {.at = buffer_text(records) + start, .left = records->length - start};
    AUTO(buffer_free) struct buffer kept = {0};
    struct perf_record record;

    while (record_next(&bytes, &record) && writer->bytes_kept + kept.length < MAX_KEPT_BYTES) {
        struct mapping_record mapping;

        if (record.type == PERF_RECORD_MMAP2 && !(record.misc & PERF_RECORD_MISC_MMAP_DATA) &&
            mapping_decode(&record, &mapping) && mapping.file.id.size)
            keep_if_private(writer, &mapping.file, &kept);
    }
    if (!kept.failed)
        buffer_add(records, buffer_text(&kept), kept.length);
    writer->bytes_kept += kept.length;
}

struct recording_writer *recording_writer_open(const struct collector *collector,
                                               const struct scope *scope, const char *command_line,
                                               const char *study, struct buffer *records,
                                               struct error *err)
{
    const struct sampling_plan *plan = collector_plan(collector);

    append_file_header(records);
    describe_events(plan, records);
    describe_machine(plan, scope, command_line, study, records);
    if (!describe_tracepoints(plan, records, err))
        return NULL;

    struct recording_writer *writer = allocate_or_fail(sizeof *writer, err);
    if (!writer)
        return NULL;
    *writer = (struct recording_writer){collector, .seen = HASHMAP_OF(struct build_id, char)};
    buffer_add(&writer->preamble, buffer_text(records), records->length);
    describe_kernel(records);
    describe_bpf_programs(&writer->last_bpf_id, records);
    return writer;
}

void recording_writer_close(struct recording_writer *writer)
{
    if (!writer)
        return;
    hashmap_free(&writer->seen);
    buffer_free(&writer->preamble);
    free(writer);
}

void recording_end_round(struct recording_writer *writer, struct buffer *records)
{
    const uint64_t mappings = collector_counts(writer->collector).mappings;

    if (mappings != writer->mappings_scanned)
        recording_save_symbols(writer, records, 0);
    writer->mappings_scanned = mappings;
    describe_bpf_programs(&writer->last_bpf_id, records);
    append_round_end(records);
}

void recording_end(struct buffer *records, uint64_t duration_ns)
{
    append_end_mark(records, duration_ns);
}

void recording_lay_out(const struct recording_writer *writer, uint64_t size, struct buffer *head,
                       struct buffer *tail)
{
    file_layout_make(&writer->preamble, size, head, tail);
}
