#include "countertop/profile/symbol_saver.h"

#include <inttypes.h>

#include "countertop/base/file.h"
#include "countertop/profile/append.h"
#include "profile/perf_data/sample.h"
#include "profile/symbols/symtab.h"

enum {
    MAX_KEPT_BYTES = 256 << 20,
    LONGEST_NAME = 4096,
    CHUNK_SIZE = MAX_RECORD_SIZE - 2 * LONGEST_NAME,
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

static void keep_if_private(struct symbol_saver *saver, const struct mapped_file *file,
                            struct buffer *out)
{
    struct symtab table = {0};
    struct file_root root;

    if (hashmap_get(&saver->seen, &file->id))
        return;

    int fd = locate_in_place(file);
    if (fd >= 0) {
        file_close(&fd);
    } else if ((fd = locate_through_process(file, &root)) >= 0) {
        symtab_add_elf(&table, fd, root.path, file->path);
        symtab_finish(&table);
        append_symbols(&table, &file->id, out);
        symtab_free(&table);
    } else {
        return; /* the process has ended, but another may map it too */
    }
    hashmap_put(&saver->seen, &file->id, NULL);
}

void symbol_saver_scan(struct symbol_saver *saver, struct buffer *records, size_t start)
{
    struct cursor bytes = {.at = buffer_text(records) + start, .left = records->length - start};
    struct buffer kept = {0};
    struct perf_record record;

    if (!saver->seen.key_size)
        saver->seen = HASHMAP_OF(struct build_id, char);
    while (record_next(&bytes, &record) && saver->bytes_kept + kept.length < MAX_KEPT_BYTES) {
        struct mapping_record mapping;

        if (record.type == PERF_RECORD_MMAP2 && !(record.misc & PERF_RECORD_MISC_MMAP_DATA) &&
            mapping_decode(&record, &mapping) && mapping.file.id.size)
            keep_if_private(saver, &mapping.file, &kept);
    }
    if (!kept.failed)
        buffer_add(records, buffer_text(&kept), kept.length);
    saver->bytes_kept += kept.length;
    buffer_free(&kept);
}

void symbol_saver_free(struct symbol_saver *saver)
{
    hashmap_free(&saver->seen);
}
