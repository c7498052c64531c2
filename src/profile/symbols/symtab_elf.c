/* libdwfl picks the best table: the file's own, its debug file's, a compressed one within it, or
 * the dynamic one. The search for debug files is ours, since that of libdwfl uses the network. */
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include "profile/symbols/locate.h"
#include "profile/symbols/symtab.h"

struct origin {
    const char *root;
    const char *path;
};

typedef VECTOR(GElf_Phdr) segment_list;

static int find_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word link_crc, char **found)
{
    const struct origin *origin = *context;
    const unsigned char *bytes = NULL;
    GElf_Addr address;
    const int size = dwfl_module_build_id(module, &bytes, &address);
    const struct build_id id = build_id_from(bytes, size > 0 ? (size_t)size : 0);

    (void)name, (void)base, (void)file, (void)link_crc, (void)found;
    return locate_debug_file(origin->root, origin->path, link, &id);
}

static bool list_code_segments(Elf *elf, segment_list *out)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && !VECTOR_PUSH(out, segment))
            return false;
    return true;
}

static const GElf_Phdr *find_segment(const segment_list *segments, uint64_t address)
{
    VECTOR_FOR_EACH (segment, segments)
        if (address - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

static enum symbol_binding binding_of(const GElf_Sym *entry)
{
    switch (GELF_ST_BIND(entry->st_info)) {
    case STB_WEAK:
        return BINDING_WEAK;
    case STB_LOCAL:
        return BINDING_LOCAL;
    default:
        return BINDING_GLOBAL;
    }
}

/* A function without a size reaches to the next symbol, but not out of its section. */
static uint64_t size_of(const GElf_Sym *entry, Elf *elf, GElf_Word section)
{
    GElf_Shdr header;

    if (entry->st_size || !gelf_getshdr(elf_getscn(elf, section), &header))
        return entry->st_size;
    return header.sh_addr + header.sh_size - entry->st_value;
}

static void add_function(struct symtab *table, Dwfl_Module *module, int index,
                         const segment_list *segments, GElf_Addr bias)
{
    GElf_Sym entry;
    GElf_Addr address;
    GElf_Word section;
    Elf *elf;
    const char *name =
        dwfl_module_getsym_info(module, index, &entry, &address, &section, &elf, NULL);

    if (!name || section == SHN_UNDEF ||
        (GELF_ST_TYPE(entry.st_info) != STT_FUNC && GELF_ST_TYPE(entry.st_info) != STT_GNU_IFUNC))
        return;

    const GElf_Phdr *segment = find_segment(segments, address - bias);
    if (!segment)
        return;

    const size_t length = strcspn(name, "@"); /* without the symbol's version */
    const uint64_t offset = address - bias - segment->p_vaddr + segment->p_offset;
    const struct symbol symbol = {
        .start = offset,
        .end = offset + size_of(&entry, elf, section),
        .name = name,
        .rank = symbol_rank(entry.st_size != 0, binding_of(&entry), name, length),
    };
    symtab_add(table, symbol, length);
}

static void add_functions(struct symtab *table, Dwfl_Module *module)
{
    segment_list segments = {0};
    GElf_Addr bias = 0;
    Elf *elf = dwfl_module_getelf(module, &bias);

    if (!list_code_segments(elf, &segments))
        table->arena.failed = true;
    for (int i = 0, count = segments.count ? dwfl_module_getsymtab(module) : 0; i < count; i++)
        add_function(table, module, i, &segments, bias);
    VECTOR_FREE(&segments);
}

void symtab_add_elf(struct symtab *table, int fd, const char *root, const char *path)
{
    static const Dwfl_Callbacks callbacks = {
        .find_debuginfo = find_debug_file,
        .section_address = dwfl_offline_section_address,
    };
    struct origin origin = {root, path};
    Dwfl *dwfl = dwfl_begin(&callbacks);
    Dwfl_Module *module = dwfl ? dwfl_report_elf(dwfl, path, path, fd, 0, true) : NULL;
    void **context;

    if (module) {
        dwfl_report_end(dwfl, NULL, NULL);
        dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
        *context = &origin;
        add_functions(table, module);
    } else {
        close(fd);
    }
    dwfl_end(dwfl);
}
