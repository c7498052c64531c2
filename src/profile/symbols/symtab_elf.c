/* libdwfl picks the best table: the file's own, its debug file's, a compressed one within it, or
 * the dynamic one. The search for debug files is ours, since it must look in containers. */
#include "profile/symbols/symtab_elf.h"
#include <elfutils/libdwfl.h>
#include <unistd.h>

#include "profile/symbols/download.h"
#include "profile/symbols/locate.h"
#include "profile/symbols/symtab_go.h"
#include "profile/symbols/symtab_plt.h"

static int find_debug_file(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word link_crc, char **found)
{
    const struct elf_origin *origin = *context;
    const unsigned char *bytes = NULL;
    GElf_Addr address;
    const int size = dwfl_module_build_id(module, &bytes, &address);
    const struct build_id id = build_id_from(bytes, size > 0 ? (size_t)size : 0);

    (void)name, (void)base, (void)file, (void)link_crc, (void)found;

    const int fd = locate_debug_file(origin->root, origin->path, link, &id);
    return fd < 0 && origin->may_download ? download_debug_file(&id) : fd;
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

/* Assembly often gives its functions neither a type nor a size. Arm's marks start with a $. */
static bool names_code(const GElf_Sym *entry, const char *name, const GElf_Shdr *section)
{
    const int type = GELF_ST_TYPE(entry->st_info);

    if (type == STT_FUNC || type == STT_GNU_IFUNC)
        return true;
    return (type == STT_NOTYPE || type == STT_OBJECT) && section->sh_flags & SHF_EXECINSTR &&
           name[0] != '$';
}

/* libdwfl does not check that a table's last name has an end. */
static bool ends_within_file(Elf *elf, const char *name)
{
    size_t size = 0;
    const uintptr_t offset = (uintptr_t)name - (uintptr_t)elf_rawfile(elf, &size);

    return offset < size && memchr(name, '\0', size - offset);
}

static void add_function(struct symtab *table, Dwfl_Module *module, int index,
                         const code_segments *segments, GElf_Addr bias)
{
    GElf_Sym entry;
    GElf_Addr address;
    GElf_Word section;
    GElf_Shdr header = {0};
    Elf *elf;
    uint64_t offset;
    const char *name =
        dwfl_module_getsym_info(module, index, &entry, &address, &section, &elf, NULL);

    if (!name || section == SHN_UNDEF || !ends_within_file(elf, name) ||
        !elf_offset_of(segments, address - bias, &offset))
        return;
    gelf_getshdr(elf_getscn(elf, section), &header);
    if (!names_code(&entry, name, &header))
        return;

    /* One without a size reaches to the next symbol, but not out of its section. */
    const uint64_t into_section = entry.st_value - header.sh_addr;
    const uint64_t rest = into_section < header.sh_size ? header.sh_size - into_section : 0;
    const size_t length = strcspn(name, "@"); /* without the symbol's version */
    const struct symbol symbol = {
        .start = offset,
        .end = offset + (entry.st_size ?: rest),
        .name = name,
        .rank = symbol_rank(entry.st_size != 0, binding_of(&entry), name, length),
    };
    symtab_add(table, symbol, length);
}

static bool has_full_table(Elf *elf)
{
    for (struct elf_section section = {0}; elf_next_section(elf, &section);)
        if (section.header.sh_type == SHT_SYMTAB)
            return true;
    return false;
}

static void add_functions(struct symtab *table, Dwfl_Module *module)
{
    code_segments segments = {0};
    GElf_Addr bias = 0;
    Elf *elf = dwfl_module_getelf(module, &bias);

    if (!elf_list_code(elf, &segments))
        table->arena.failed = true;
    for (int i = 0, count = segments.count ? dwfl_module_getsymtab(module) : 0; i < count; i++)
        add_function(table, module, i, &segments, bias);
    if (!has_full_table(elf))
        symtab_add_go(table, elf, &segments);
    symtab_finish(table);
    symtab_add_plt(table, elf, &segments);
    VECTOR_FREE(&segments);
}

void symtab_add_elf(struct symtab *table, int fd, struct elf_origin origin)
{
    static const Dwfl_Callbacks callbacks = {
        .find_debuginfo = find_debug_file,
        .section_address = dwfl_offline_section_address,
    };
    Dwfl *dwfl = dwfl_begin(&callbacks);
    Dwfl_Module *module =
        dwfl ? dwfl_report_elf(dwfl, origin.path, origin.path, fd, 0, true) : NULL;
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
