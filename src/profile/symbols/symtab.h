/* Names for ranges of addresses, and the sources that they come from. A zeroed table is empty.
 * Add symbols, call symtab_finish(), then look them up. When memory runs out `arena.failed` is set.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/vector.h"

#define STUB_SUFFIX "@plt"

struct symbol {
    uint64_t start;
    uint64_t end;
    const char *name;
    const char *module;              /* of the kernel; or NULL */
    const struct function *function; /* for the table's user */
    uint32_t rank;                   /* of several at one address, the highest stays */
    uint32_t line;                   /* in a JIT map; else 0 */
};

struct symtab {
    struct arena arena;
    VECTOR(struct symbol) symbols;
};

void symtab_add(struct symtab *table, struct symbol symbol, size_t name_length);
void symtab_finish(struct symtab *table);
/* Leaves the table empty and usable. */
void symtab_free(struct symtab *table);

/* NULL if no symbol covers the address. */
struct symbol *symtab_find(const struct symtab *table, uint64_t address);

/* Ranks the names of one function as perf does, so that both tools choose the same. */
enum symbol_binding {
    BINDING_WEAK,
    BINDING_LOCAL,
    BINDING_GLOBAL,
};
uint32_t symbol_rank(bool sized, enum symbol_binding binding, const char *name, size_t length);

/* Adds lines of "START SIZE NAME" in hex, as JIT runtimes write them. The later line wins. */
void symtab_add_map(struct symtab *table, const char *text);

/* Addresses in the kernel; 0 if they are hidden. */
struct kernel_marks {
    uint64_t text;
    uint64_t scheduler_start; /* of the functions that do nothing but wait */
    uint64_t scheduler_end;
};

/* Adds the code in the text of /proc/kallsyms. */
struct kernel_marks symtab_add_kallsyms(struct symtab *table, const char *text);
