/* The names in an ELF file, by their offsets in it. */
#pragma once

#include "profile/symbols/elf_file.h"
#include "profile/symbols/symtab.h"

struct elf_origin {
    const char *root; /* "", or the directory under which `path` was found */
    const char *path;
    bool may_download; /* its debug file, from the servers in DEBUGINFOD_URLS */
};

/* Adds all that the file and its debug file name. Closes `fd`. */
void symtab_add_elf(struct symtab *table, int fd, struct elf_origin origin);
