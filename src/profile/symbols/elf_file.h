/* The parts of an ELF file that both names and unwinding look for. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/vector.h"

/* Mappings go by offsets in the file, and its tables by the addresses that it was linked for. */
typedef VECTOR(GElf_Phdr) code_segments;

/* False when memory runs out. */
bool elf_list_code(Elf *elf, code_segments *out);

/* Both are false for a place that is not code. */
bool elf_offset_of(const code_segments *segments, uint64_t address, uint64_t *offset);
bool elf_address_of(const code_segments *segments, uint64_t offset, uint64_t *address);

struct elf_section {
    Elf_Scn *handle;
    const char *name;
    GElf_Shdr header;
};

/* Steps from a zeroed section to the first, and so on. False after the last. */
bool elf_next_section(Elf *elf, struct elf_section *section);

/* .plt and its relatives, which hold the stubs for calls into libraries. */
bool elf_section_is_plt(const struct elf_section *section);
