/* Linkers order and size stubs in many ways. So each is read for the slot that it jumps through,
 * and named by the relocation that fills that slot. */
#include "profile/symbols/symtab_plt.h"

#include "countertop/base/buffer.h"
#include "countertop/base/hashmap.h"
#include "profile/perf_data/cursor.h"

struct stub_reader {
    struct symtab *table;
    Elf *elf;
    const code_segments *segments;
    struct hashmap name_of_slot;
};

struct stub_format {
    uint16_t machine;
    size_t size; /* unless the section says */
    size_t step; /* from one place where an instruction may start to the next */
    uint64_t (*slot_of)(struct cursor code, uint64_t address); /* 0 if no jump is there */
};

/* jmp *SLOT(%rip) */
static uint64_t x86_slot(struct cursor code, uint64_t address)
{
    if (cursor_u16(&code) != 0x25ff)
        return 0;
    return address + 6 + (uint64_t)(int32_t)cursor_u32(&code);
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static uint64_t arm64_slot(struct cursor code, uint64_t address)
{
    const uint32_t page = cursor_u32(&code);
    const uint32_t load = cursor_u32(&code);
    const uint64_t pages = (page >> 3 & 0x1ffffc) | (page >> 29 & 3);

    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    return (address & ~UINT64_C(0xfff)) + (((pages ^ 0x100000) - 0x100000) << 12) +
           (uint64_t)(load >> 10 & 0xfff) * 8;
}

/* larl %r1, SLOT */
static uint64_t s390_slot(struct cursor code, uint64_t address)
{
    if (cursor_u16(&code) != 0xc010)
        return 0;
    return address + 2 * (uint64_t)(int32_t)cursor_u32(&code);
}

static const struct stub_format formats[] = {
    {EM_X86_64, 16, 1, x86_slot},
    {EM_AARCH64, 16, 4, arm64_slot},
    {EM_S390, 32, 2, s390_slot},
};

/* One without a symbol is for a function of this file that chooses its code when it is loaded. */
static const char *name_of_target(const struct stub_reader *reader, const GElf_Rela *relocation,
                                  Elf_Scn *symbols)
{
    GElf_Shdr header;
    GElf_Sym entry;
    uint64_t offset;

    if (!GELF_R_SYM(relocation->r_info)) {
        const struct symbol *chooser =
            elf_offset_of(reader->segments, (uint64_t)relocation->r_addend, &offset)
                ? symtab_find(reader->table, offset)
                : NULL;

        return chooser ? chooser->name : NULL;
    }
    if (!gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &entry))
        return NULL;
    return elf_strptr(reader->elf, header.sh_link, entry.st_name);
}

static void read_relocations(struct stub_reader *reader, const struct elf_section *section)
{
    Elf_Scn *symbols = elf_getscn(reader->elf, section->header.sh_link);
    Elf_Data *data = elf_getdata(section->handle, NULL);
    GElf_Rela relocation;

    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        const char *name = name_of_target(reader, &relocation, symbols);
        const char **slot =
            name ? hashmap_put(&reader->name_of_slot, &relocation.r_offset, NULL) : NULL;

        reader->table->arena.failed |= name && !slot;
        if (slot)
            *slot = name;
    }
}

static void add_stub(struct stub_reader *reader, uint64_t address, uint64_t size, const char *name)
{
    AUTO(buffer_free) struct buffer text = {0};
    uint64_t offset;

    buffer_printf(&text, "%s" STUB_SUFFIX, name);
    if (elf_offset_of(reader->segments, address, &offset))
        symtab_add(reader->table, (struct symbol){offset, offset + size, .name = text.data},
                   text.length);
    reader->table->arena.failed |= text.failed;
}

static void read_stubs(struct stub_reader *reader, const struct elf_section *section,
                       const struct stub_format *format, bool big_endian)
{
    const Elf_Data *data = elf_getdata(section->handle, NULL);
    const uint64_t size =
        section->header.sh_entsize >= 8 ? section->header.sh_entsize : format->size;
    const bool swap = big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);

    for (size_t at = 0; data && data->d_buf && at < data->d_size; at += format->step) {
        const struct cursor code = {(const char *)data->d_buf + at, data->d_size - at, swap, false};
        const uint64_t slot = format->slot_of(code, section->header.sh_addr + at);
        const char *const *name = slot ? hashmap_get(&reader->name_of_slot, &slot) : NULL;

        /* On x86 an endbr64 may come first. */
        if (name)
            add_stub(reader, section->header.sh_addr + at - (format->step == 1 ? at % size : 0),
                     size, *name);
    }
}

void symtab_add_plt(struct symtab *table, Elf *elf, const code_segments *segments)
{
    struct stub_reader reader = {table, elf, segments, HASHMAP_OF(uint64_t, const char *)};
    GElf_Ehdr header;
    const struct stub_format *format =
        gelf_getehdr(elf, &header) ? ARRAY_FIND(known, formats, known->machine == header.e_machine)
                                   : NULL;

    for (struct elf_section section = {0}; format && elf_next_section(elf, &section);)
        if (section.header.sh_type == SHT_RELA && section.header.sh_flags & SHF_ALLOC)
            read_relocations(&reader, &section);
    for (struct elf_section section = {0}; format && elf_next_section(elf, &section);)
        if (elf_section_is_plt(&section))
            read_stubs(&reader, &section, format, header.e_ident[EI_DATA] == ELFDATA2MSB);
    hashmap_free(&reader.name_of_slot);
}
