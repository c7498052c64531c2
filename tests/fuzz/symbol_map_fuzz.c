/* Any text as a JIT's map and as kallsyms. */
#include "profile/symbols/symtab.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    struct symtab table = {0};

    symtab_add_map(&table, text);
    symtab_add_kallsyms(&table, text);
    symtab_finish(&table);
    VECTOR_FOR_EACH (symbol, &table.symbols)
        if (symtab_find(&table, symbol->start) != symbol ||
            symtab_find(&table, symbol->end - 1) != symbol)
            abort();
    symtab_free(&table);
    free(text);
    return 0;
}
