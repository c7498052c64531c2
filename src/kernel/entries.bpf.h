/* For BPF programs: the room for a round's entries. */
#pragma once

#include "kernel/tasks.bpf.h"

ARRAY_MAP(fill, struct trace_fill, BPF_F_MMAPABLE);
ARRAY_MAP(pages, struct trace_page, 0);

static __always_inline struct trace_entry *entry_at(__u32 round, __u32 position)
{
    const __u32 first_page = round % 2 * settings.half_pages;
    struct trace_page *page = element(&pages, first_page + position / TRACE_PAGE_BYTES);

    if (!page)
        return NULL;
    barrier_var(page); /* or clang adds before it tests, which the verifier forbids */
    return (void *)&page->words[position % TRACE_PAGE_BYTES / 8];
}
