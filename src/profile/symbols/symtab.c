#include "profile/symbols/symtab.h"

#include <ctype.h>

#include "countertop/base/text.h"

enum {
    /* kallsyms gives no sizes. This keeps the last symbol of a module from claiming what follows.
     */
    LARGEST_KERNEL_FUNCTION = 256 << 10,
    RANK_SIZED = 1 << 24,
};

void symtab_add(struct symtab *table, struct symbol symbol, size_t name_length)
{
    if (!name_length || symbol.end <= symbol.start)
        return;
    symbol.name = arena_strndup(&table->arena, symbol.name, name_length);
    if (!symbol.name || !VECTOR_PUSH(&table->symbols, symbol))
        table->arena.failed = true;
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left;
    const struct symbol *b = right;
    const int by_place = COMPARE(a->start, b->start) ?: COMPARE(b->line, a->line);

    return by_place ?: COMPARE(b->rank, a->rank) ?: strcmp(a->name, b->name);
}

void symtab_finish(struct symtab *table)
{
    struct symbol *symbols = table->symbols.items;
    size_t kept = 0;

    VECTOR_SORT(&table->symbols, compare_symbols);
    for (size_t i = 0; i < table->symbols.count; i++) {
        struct symbol *before = kept ? &symbols[kept - 1] : NULL;

        /* A JIT puts new code where old code was, and only adds to its map. */
        if (before && (before->start == symbols[i].start ||
                       (before->line > symbols[i].line && before->end > symbols[i].start)))
            continue;
        /* A label does not end the function that it is in. */
        if (before && before->rank & RANK_SIZED && !(symbols[i].rank & RANK_SIZED) &&
            before->end > symbols[i].start)
            continue;
        if (before)
            before->end = MIN(before->end, symbols[i].start);
        symbols[kept++] = symbols[i];
    }
    table->symbols.count = kept;
}

void symtab_free(struct symtab *table)
{
    VECTOR_FREE(&table->symbols);
    arena_free(&table->arena);
}

struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
    size_t low = 0;
    size_t high = table->symbols.count;

    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        struct symbol *symbol = &table->symbols.items[middle];

        if (address < symbol->start)
            high = middle;
        else if (address >= symbol->end)
            low = middle + 1;
        else
            return symbol;
    }
    return NULL;
}

uint32_t symbol_rank(bool sized, enum symbol_binding binding, const char *name, size_t length)
{
    const size_t underscores = strspn(name, "_");

    return (sized ? RANK_SIZED : 0U) | (uint32_t)binding << 16 |
           (uint32_t)(255 - MIN(underscores, 255)) << 8 | (uint32_t)MIN(length, 255);
}

/* Reads a hex number and the blanks after it, of which there must be one. */
static bool scan_hex(const char **at, uint64_t *out)
{
    char *end;

    if (!isxdigit((unsigned char)**at))
        return false;
    *out = strtoull(*at, &end, 16);
    *at = end + strspn(end, " \t");
    return *at != end;
}

static const char *next_line(const char *at)
{
    at = strchrnul(at, '\n');
    return *at ? at + 1 : at;
}

void symtab_add_map(struct symtab *table, const char *text)
{
    for (const char *at = text_after(text, "\xef\xbb\xbf") ?: text; *at; at = next_line(at)) {
        struct symbol symbol = {.line = (uint32_t)table->symbols.count};
        uint64_t size;

        at += strspn(at, " \t");
        if (!scan_hex(&at, &symbol.start) || !scan_hex(&at, &size))
            continue;

        size_t length = strcspn(at, "\n");
        while (length && isspace((unsigned char)at[length - 1]))
            length--;
        symbol.end = symbol.start + size;
        symbol.name = at;
        symtab_add(table, symbol, length);
    }
}

/* The "[module]" that may follow a name. Its symbols stand together, and share one copy. */
static const char *scan_module(struct symtab *table, const char *at, const char *previous)
{
    at += strspn(at, " \t");

    const size_t length = strcspn(at, "\n");
    if (*at != '[')
        return NULL;
    if (previous && strncmp(previous, at, length) == 0)
        return previous;
    return arena_strndup(&table->arena, at, length);
}

struct kernel_marks symtab_add_kallsyms(struct symtab *table, const char *text)
{
    struct kernel_marks marks = {0};
    const char *module = NULL;

    for (const char *at = text; *at; at = next_line(at)) {
        struct symbol symbol = {0};

        /* Hidden addresses read as 0. */
        if (!scan_hex(&at, &symbol.start) || !symbol.start || !*at || !strchr("tTwW", *at) ||
            at[1] != ' ')
            continue;

        const enum symbol_binding binding = *at == 'T'   ? BINDING_GLOBAL
                                            : *at == 't' ? BINDING_LOCAL
                                                         : BINDING_WEAK;
        const size_t length = strcspn(at + 2, " \t\n");

        symbol.name = at + 2;
        symbol.end = symbol.start + MIN(LARGEST_KERNEL_FUNCTION, UINT64_MAX - symbol.start);
        symbol.rank = symbol_rank(false, binding, symbol.name, length);
        symbol.module = module = scan_module(table, symbol.name + length, module);
        if (text_after(symbol.name, "_text\n"))
            marks.text = symbol.start;
        else if (text_after(symbol.name, "__sched_text_start\n"))
            marks.scheduler_start = symbol.start;
        else if (text_after(symbol.name, "__sched_text_end\n"))
            marks.scheduler_end = symbol.start;
        symtab_add(table, symbol, length);
    }
    return marks;
}
