/* A Go program keeps the names of its functions for its own tracebacks, however it is stripped. */
#pragma once

#include "profile/symbols/elf_file.h"
#include "profile/symbols/symtab.h"

/* Adds nothing for any other file. */
void symtab_add_go(struct symtab *table, Elf *elf, const code_segments *segments);
