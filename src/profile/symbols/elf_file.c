#include "profile/symbols/elf_file.h"

#include "countertop/base/text.h"

enum {
    MAX_CODE_SEGMENTS = 64 /* linkers make one or two, and each lookup goes through them all */
};

bool elf_list_code(Elf *elf, code_segments *out)
{
    GElf_Phdr segment;

    for (int i = 0; out->count < MAX_CODE_SEGMENTS && gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && !VECTOR_PUSH(out, segment))
            return false;
    return true;
}

bool elf_offset_of(const code_segments *segments, uint64_t address, uint64_t *offset)
{
    VECTOR_FOR_EACH (segment, segments) {
        *offset = address - segment->p_vaddr + segment->p_offset;
        if (address - segment->p_vaddr < segment->p_filesz)
            return true;
    }
    return false;
}

bool elf_address_of(const code_segments *segments, uint64_t offset, uint64_t *address)
{
    VECTOR_FOR_EACH (segment, segments) {
        *address = offset - segment->p_offset + segment->p_vaddr;
        if (offset - segment->p_offset < segment->p_filesz)
            return true;
    }
    return false;
}

bool elf_next_section(Elf *elf, struct elf_section *section)
{
    size_t names;

    if (elf_getshdrstrndx(elf, &names) != 0 ||
        !(section->handle = elf_nextscn(elf, section->handle)) ||
        !gelf_getshdr(section->handle, &section->header))
        return false;
    section->name = elf_strptr(elf, names, section->header.sh_name) ?: "";
    return true;
}

bool elf_section_is_plt(const struct elf_section *section)
{
    return section->header.sh_flags & SHF_EXECINSTR &&
           (text_after(section->name, ".plt") || strcmp(section->name, ".iplt") == 0);
}
