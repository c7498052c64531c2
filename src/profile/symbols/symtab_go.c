/* The table is the runtime's pclntab. Its header leads to pairs of an address and the place of a
 * function's record, one pair more than there are functions. A record leads to the name. */
#include "profile/symbols/symtab_go.h"

#include "countertop/base/macros.h"
#include "countertop/base/text.h"
#include "profile/perf_data/cursor.h"

#define MAGIC_1_2  UINT32_C(0xfffffffb)
#define MAGIC_1_16 UINT32_C(0xfffffffa)
#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

enum {
    LONGEST_NAME = 1024 /* with generics, more is only the shapes of types */
};

struct go_table {
    uint64_t count;
    uint64_t base; /* of the addresses */
    bool has_wide_fields;
    struct cursor pairs;
    struct cursor records;
    struct cursor names;
};

static struct cursor from(struct cursor bytes, uint64_t offset)
{
    cursor_take(&bytes, offset);
    return bytes;
}

static uint64_t read_number(struct cursor *bytes, bool wide)
{
    return wide ? cursor_u64(bytes) : cursor_u32(bytes);
}

/* `text` is the address of the code, for where the header leaves it to the loader. */
static bool read_header(struct cursor bytes, uint64_t text, struct go_table *out)
{
    struct cursor header = bytes;
    const uint32_t magic = cursor_u32(&header);
    const char *sizes = cursor_take(&header, 4); /* 0, 0, of an instruction, of a pointer */
    const bool relative = magic == MAGIC_1_18 || magic == MAGIC_1_20;

    if ((!relative && magic != MAGIC_1_16 && magic != MAGIC_1_2) || !sizes || sizes[0] ||
        sizes[1] || (sizes[3] != 4 && sizes[3] != 8))
        return false;

    const bool wide = sizes[3] == 8;
    const uint64_t count = read_number(&header, wide);
    *out = (struct go_table){count, 0, wide && !relative, header, bytes, bytes};
    if (magic != MAGIC_1_2) {
        read_number(&header, wide); /* how many source files */
        out->base = relative ? read_number(&header, wide) ?: text : 0;
        out->names = from(bytes, read_number(&header, wide));
        cursor_split(&header, 3, (size_t)sizes[3]); /* the tables of units, files and lines */
        out->pairs = out->records = from(bytes, read_number(&header, wide));
    }
    return count && count < out->pairs.left / 8 && !out->names.overrun;
}

static void add_functions(struct symtab *table, struct go_table go, const code_segments *segments)
{
    uint64_t start = read_number(&go.pairs, go.has_wide_fields);

    for (uint64_t i = 0; i < go.count; i++) {
        struct cursor record = from(go.records, read_number(&go.pairs, go.has_wide_fields));
        const uint64_t end = read_number(&go.pairs, go.has_wide_fields);
        uint64_t offset;

        /* A record starts with its address again, which shows that this is such a table. */
        if (read_number(&record, go.has_wide_fields) != start || end < start || go.pairs.overrun)
            return;

        const struct cursor name = from(go.names, cursor_u32(&record));
        if (name.left && elf_offset_of(segments, go.base + start, &offset))
            symtab_add(table, (struct symbol){offset, offset + end - start, .name = name.at},
                       strnlen(name.at, MIN(name.left, LONGEST_NAME)));
        start = end;
    }
}

/* The system's linker, which cgo uses, may have merged the table into another section. */
static void search_section(struct symtab *table, const struct elf_section *section, bool swap,
                           uint64_t text, const code_segments *segments)
{
    const Elf_Data *data = elf_getdata(section->handle, NULL);
    struct go_table go;

    for (size_t at = 0; data && data->d_buf && at < data->d_size; at += sizeof(uint32_t)) {
        const struct cursor bytes = {(const char *)data->d_buf + at, data->d_size - at, swap,
                                     false};

        if (read_header(bytes, text, &go)) {
            add_functions(table, go, segments);
            return;
        }
    }
}

void symtab_add_go(struct symtab *table, Elf *elf, const code_segments *segments)
{
    const char *identity = elf_getident(elf, NULL);
    const bool swap =
        identity && (identity[EI_DATA] == ELFDATA2MSB) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    struct elf_section home = {0};
    bool is_go = false;
    uint64_t text = 0;

    for (struct elf_section section = {0}; elf_next_section(elf, &section);) {
        const bool is_own = text_ends_with(section.name, ".gopclntab");

        if (is_own || (!home.handle && strcmp(section.name, ".data.rel.ro") == 0))
            home = section;
        if (strcmp(section.name, ".text") == 0)
            text = section.header.sh_addr;
        is_go |=
            is_own || text_after(section.name, ".go.") || text_after(section.name, ".note.go.");
    }
    if (is_go && home.handle)
        search_section(table, &home, swap, text, segments);
}
