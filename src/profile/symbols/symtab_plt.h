/* Names such as "memcpy@plt" for the stubs through which a file calls into others. */
#pragma once

#include "profile/symbols/elf_file.h"
#include "profile/symbols/symtab.h"

/* The table is finished and holds the file's functions, after which some stubs are named. It must
 * be finished again. */
void symtab_add_plt(struct symtab *table, Elf *elf, const code_segments *segments);
