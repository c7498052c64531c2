/* For BPF programs: the room for a round's entries. */
#pragma once

#include "kernel/bpf/tasks.bpf.h"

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

/* Returns the position of a zeroed entry, or -1 if the half is full. */
__noinline int claim_entry(__u32 round, __u32 width)
{
    struct trace_fill *used = element(&fill, 0);

    if (!used)
        return -1;

    const __u64 position = __sync_fetch_and_add(&used->bytes[round % 2], TRACE_ENTRY_BYTES(width));
    struct trace_entry *entry =
        position < (__u64)settings.half_pages * TRACE_PAGE_BYTES ? entry_at(round, position) : NULL;

    if (!entry)
        return -1;
    __builtin_memset(entry, 0, TRACE_ENTRY_BYTES(0));
    for (__u32 slot = 0; slot < TRACE_SLOTS && slot < width; slot++)
        entry->readings[slot] = (struct trace_reading){0};
    return position;
}
