#include "profile/symbols/chains.h"

#include "profile/symbols/address_cache.h"
#include "profile/unwind/unwind.h"

enum {
    WORD = sizeof(uint64_t)
};

struct cached_rule {
    uint64_t address;
    uint64_t version; /* of the address space */
    const struct unwind_rule *rule;
};

struct rule_search {
    struct chains *chains;
    const struct address_space *space;
    const struct architecture *architecture;
    pid_t pid;
};

void chains_free(struct chains *chains)
{
    free(chains->cache);
    buffer_free(&chains->words);
}

static const struct unwind_rule *find_rule(void *context, uint64_t address)
{
    const struct rule_search *search = context;

    if (!search->space)
        return NULL;

    const uint64_t version = search->space->version;
    struct cached_rule *cached = &search->chains->cache[address_cache_slot(address, version)];
    if (cached->address != address || cached->version != version) {
        const struct mapping *mapping = address_space_find(search->space, address);

        *cached = (struct cached_rule){address, version, NULL};
        if (mapping && !mapping->is_data)
            cached->rule = symbols_unwind_rule(search->chains->symbols, search->pid, mapping,
                                               search->architecture, address);
    }
    return cached->rule;
}

/* The registers are stored in the order of their bits. */
static struct thread_state state_of(const struct sample *sample,
                                    const struct architecture *architecture)
{
    struct thread_state state = {.architecture = architecture, .stack = sample->user.stack};
    struct cursor stored = sample->user.registers;
    const uint64_t mask = sample->user.register_mask;
    uint64_t by_bit[64];

    for (uint64_t left = mask; left; left &= left - 1)
        by_bit[__builtin_ctzll(left)] = cursor_u64(&stored);
    for (uint8_t number = 0; number < architecture->register_count; number++)
        if (mask >> architecture->sample_bits[number] & 1)
            register_set(&state.registers, number, by_bit[architecture->sample_bits[number]]);
    state.stack_address = state.registers.values[architecture->sp];
    return state;
}

static void add_word(struct chains *chains, uint64_t word)
{
    buffer_add(&chains->words, &word, sizeof word);
}

/* Starts a chain with the kernel's part of the sample's, and returns what follows the user mark. */
static struct cursor begin_chain(struct chains *chains, const struct sample *sample)
{
    struct cursor chain = sample->chain;

    buffer_clear(&chains->words);
    while (chain.left) {
        const uint64_t word = cursor_u64(&chain);

        if (word == PERF_CONTEXT_USER || word == CONTEXT_USER_DEFERRED)
            break;
        add_word(chains, word);
    }
    return chain;
}

static void add_user_part(struct chains *chains, struct cursor addresses)
{
    add_word(chains, PERF_CONTEXT_USER);
    while (addresses.left)
        add_word(chains, cursor_u64(&addresses));
}

static void end_chain(struct chains *chains, struct sample *sample, enum stack_end end)
{
    if (end != STACK_WHOLE && end != STACK_UNCHECKED)
        add_word(chains, STACK_END_MARK + end);
    chains->symbols->failed |= chains->words.failed;
    sample->chain =
        (struct cursor){.at = buffer_text(&chains->words), .left = chains->words.length};
    sample->stack_end = end;
}

static enum stack_end add_unwound(struct chains *chains, const struct sample *sample,
                                  struct cursor by_frame_pointers)
{
    const struct architecture *architecture =
        architecture_find(chains->symbols->recording->arch ?: "", sample->user.abi);

    if (!chains->cache && !(chains->cache = calloc(ADDRESS_CACHE_SIZE, sizeof *chains->cache)))
        chains->symbols->failed = true;
    if (!architecture || !chains->cache) {
        add_user_part(chains, by_frame_pointers);
        return STACK_NO_RULE;
    }

    struct rule_search search = {chains, tasks_space(chains->tasks, sample->pid), architecture,
                                 sample->pid};
    struct unwind_request request = {state_of(sample, architecture), sample->user.stack_goes_on,
                                     by_frame_pointers, find_rule, &search};
    struct user_chain chain;

    cursor_u64(&request.frame_pointers); /* the sampled address */
    unwind(&request, &chain);
    add_word(chains, PERF_CONTEXT_USER);
    buffer_add(&chains->words, chain.addresses, chain.count * WORD);
    return chain.end;
}

static uint64_t word_from_end(struct cursor chain, size_t place)
{
    cursor_take(&chain, chain.left - place * WORD);
    return cursor_u64(&chain);
}

static enum stack_end end_by_mark(struct cursor chain)
{
    const uint64_t reason = word_from_end(chain, 1) - STACK_END_MARK;

    return reason < STACK_UNCHECKED ? (enum stack_end)reason : STACK_WHOLE;
}

/* The kernel does not say that it stopped at its limit, which leaves the context marks out. */
static enum stack_end end_by_length(struct cursor chain, size_t limit)
{
    size_t frames = 0;

    if (chain.left / WORD < limit)
        return STACK_UNCHECKED;
    while (chain.left)
        frames += cursor_u64(&chain) < PERF_CONTEXT_MAX;
    return frames == limit ? STACK_TOO_DEEP : STACK_UNCHECKED;
}

void chains_complete(struct chains *chains, struct sample *sample)
{
    const uint64_t needed = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;

    if ((sample->event->sample_type & needed) == needed) {
        const struct cursor rest = begin_chain(chains, sample);

        end_chain(chains, sample,
                  sample->user.abi ? add_unwound(chains, sample, rest) : STACK_WHOLE);
    } else if (chains->symbols->recording->stack_copy) {
        sample->stack_end = end_by_mark(sample->chain);
    } else {
        sample->stack_end = end_by_length(sample->chain, sample->event->max_frames);
    }
}

uint64_t chain_outermost(const struct sample *sample)
{
    return word_from_end(sample->chain, 2);
}

bool chain_is_deferred(const struct sample *sample, uint64_t *cookie)
{
    *cookie = word_from_end(sample->chain, 1);
    return word_from_end(sample->chain, 2) == CONTEXT_USER_DEFERRED;
}

void chains_join(struct chains *chains, struct sample *sample, const struct cursor *callers)
{
    begin_chain(chains, sample);
    add_user_part(chains, callers ? *callers : (struct cursor){0});
    end_chain(chains, sample, callers ? STACK_UNCHECKED : STACK_UNREADABLE);
}
