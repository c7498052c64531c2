/* Any bytes as an ELF file with names: its symbols, its PLT and a Go program's table. */
#include <sys/mman.h>
#include <unistd.h>

#include "profile/symbols/demangle.h"
#include "profile/symbols/symtab_elf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int fd = memfd_create("code", MFD_CLOEXEC);
    struct symtab table = {0};
    struct buffer plain = {0};

    if (write(fd, data, size) != (ssize_t)size)
        abort();
    symtab_add_elf(&table, fd, (struct elf_origin){"/nowhere", "code", false});
    symtab_finish(&table);
    VECTOR_FOR_EACH (symbol, &table.symbols) {
        if (symtab_find(&table, symbol->start) != symbol)
            abort();
        demangle(symbol->name, &plain);
    }
    buffer_free(&plain);
    symtab_free(&table);
    return 0;
}
