/* The entries that the threads of a listing add up to. */
#include "countertop/frame/listing.h"

#include "countertop/base/macros.h"
#include "countertop/base/string_pool.h"
#include "countertop/frame/throttling.h"
#include "frame/listing/row_sum.h"
#include "frame/listing/thread_choice.h"
#include "frame/listing/tree.h"

struct group_key {
    uint64_t kind;
    int64_t id;
    uint64_t start_ns;
    uint64_t name; /* the address of a pooled one */
};

struct thread_group {
    size_t entry;
    struct row_sum sum;
};

struct survey {
    struct thread_choice choice;
    struct arena *arena;
    struct hashmap groups;
    struct string_pool names;
    struct throttling throttling; /* by the number of the entry */
    bool failed;
};

static struct survey survey_begin(const struct frame *frame, const struct thread_query *query,
                                  struct arena *arena)
{
    return (struct survey){choice_begin(frame, query, arena), arena,
                           HASHMAP_OF(struct group_key, struct thread_group),
                           .throttling = throttling_begin(frame)};
}

static bool survey_end(struct survey *survey)
{
    survey->failed |= !choice_end(&survey->choice);
    hashmap_free(&survey->groups);
    string_pool_free(&survey->names);
    return throttling_end(&survey->throttling) && !survey->failed && !survey->arena->failed;
}

static void sum_add(struct survey *survey, struct row_sum *sum, const struct row *part)
{
    row_sum_add(sum, part, survey->choice.frame->schema, survey->arena);
}

/* A thread that went unseen could have belonged to any group. */
static const struct row *doubt_group(struct survey *survey, enum entry_kind kind,
                                     const struct row *row)
{
    const struct frame *frame = survey->choice.frame;
    struct row_sum sum = {.row = row};

    if (!row || kind == ENTRY_THREAD || !frame->threads_missed_in_totals)
        return row;
    sum_add(survey, &sum, &(struct row){.socket = row->socket, .narrow = true});
    for (size_t slot = 0; sum.own && slot <= frame->schema->split_count; slot++) {
        struct count *count = slot ? &sum.own->counts[slot - 1] : &sum.own->busy;

        if (frame->threads_missed)
            count_mark_gap(count);
        count_mark_total_partial(count);
    }
    return sum.row;
}

static const struct row *sum_by_cpu(struct survey *survey, const struct thread_row *thread)
{
    const struct cpuset *cpus = survey->choice.query->cpus;
    struct row_sum sum = {0};

    if (!cpus || (!thread->by_cpu_count && cpuset_has(cpus, thread->who.cpu)))
        return &thread->row;
    for (size_t i = 0; i < thread->by_cpu_count; i++)
        if (cpuset_has(cpus, thread->by_cpu[i].cpu))
            sum_add(survey, &sum, &thread->by_cpu[i].row);
    return sum.row;
}

/* What the query takes in of the thread or stay; NULL for nothing. */
static const struct row *part_of(struct survey *survey, const struct thread_row *thread)
{
    return choice_wants(&survey->choice, thread) ? sum_by_cpu(survey, thread) : NULL;
}

static struct thread_group *find_group(struct survey *survey, const struct listing_key *key)
{
    const bool by_id =
        key->kind == ENTRY_PROCESS || key->kind == ENTRY_USER || key->kind == ENTRY_BRANCH;
    const bool placed = by_id || key->kind == ENTRY_EXITED_CHILDREN;
    const char *pooled = by_id ? NULL : string_pool_intern(&survey->names, key->name);
    const struct group_key group_key = {key->kind, placed ? key->id : 0, placed ? key->start_ns : 0,
                                        (uintptr_t)pooled};

    return by_id || pooled ? hashmap_put(&survey->groups, &group_key, NULL) : NULL;
}

static bool is_current(const struct survey *survey, const struct thread_row *stay)
{
    return survey->choice.query->order.basis.totals || thread_ran(stay);
}

/* Throttling is not known by CPU. */
static void join_limits(struct survey *survey, size_t entry, const struct thread_row *thread,
                        const struct listing_key *key)
{
    if (!throttling_is_counted(&survey->throttling) || key->kind < ENTRY_CGROUP ||
        key->kind > ENTRY_UNIT || survey->choice.query->cpus)
        return;
    FOR_EACH_STAY (stay, thread)
        if (choice_is_member(&survey->choice, stay, key) && choice_wants(&survey->choice, stay) &&
            (stay == thread || is_current(survey, stay)))
            throttling_join(&survey->throttling, entry, stay->who.cgroup);
}

static void list_thread(struct survey *survey, const struct thread_row *thread,
                        const struct row *part, struct listing *out)
{
    const struct listing_key key = choice_key(&survey->choice, thread);
    const struct listing_entry alone = {
        .row = part,
        .id = key.kind == ENTRY_EXITED_CHILDREN ? NO_ID : key.id,
        .name = key.name,
        .members = MAX(thread->folded, 1),
        .exited = key.kind == ENTRY_PROCESS ? choice_process_ended(&survey->choice, thread)
                                            : thread->who.exited,
        .kind = key.kind,
        .thread = thread,
        .process = key.kind == ENTRY_BRANCH || key.kind == ENTRY_EXITED_CHILDREN
                       ? choice_branch_of(&survey->choice, thread)
                       : NULL,
        .mixed = {.users = thread->folded && thread->stay_count,
                  .cgroups = thread->folded && thread->stay_count},
    };

    if (key.kind == ENTRY_THREAD) {
        out->entries[out->matched++] = alone;
        return;
    }

    struct thread_group *group = find_group(survey, &key);
    if (!group) {
        survey->failed = true;
    } else if (!group->sum.row) {
        *group = (struct thread_group){.entry = out->matched, .sum.row = part};
        out->entries[out->matched++] = alone;
    } else {
        struct listing_entry *entry = &out->entries[group->entry];

        sum_add(survey, &group->sum, part);
        entry->row = group->sum.row;
        entry->members += alone.members;
        entry->exited &= alone.exited;
        listing_mix(entry, &alone);
        if (entry->id != alone.id)
            entry->id = NO_ID;
    }
    if (group)
        join_limits(survey, group->entry, thread, &key);
}

/* Whether the query tells the thread's stays apart. */
static bool splits(struct survey *survey, const struct thread_row *thread,
                   const struct listing_key *key)
{
    return FIND(stay, thread->stays, thread->stay_count,
                !choice_wants(&survey->choice, stay) ||
                    !choice_is_member(&survey->choice, stay, key));
}

/* What the query takes in of the thread's stays that belong to `key`; NULL for nothing. */
static const struct row *part_within(struct survey *survey, const struct thread_row *thread,
                                     const struct listing_key *key)
{
    struct row_sum sum = {0};

    if (thread->stay_count && !splits(survey, thread, key))
        return sum_by_cpu(survey, thread);
    FOR_EACH_STAY (stay, thread) {
        const struct row *part = choice_is_member(&survey->choice, stay, key) &&
                                         (stay == thread || is_current(survey, stay))
                                     ? part_of(survey, stay)
                                     : NULL;

        if (part)
            sum_add(survey, &sum, part);
    }
    return sum.row;
}

static void list_stays(struct survey *survey, const struct thread_row *thread, struct listing *out)
{
    const struct listing_key key = choice_key(&survey->choice, thread);
    const struct row *part = part_within(survey, thread, &key);

    if (part)
        list_thread(survey, thread, part, out);
    FOR_EACH_STAY (stay, thread)
        if (!choice_is_member(&survey->choice, stay, &key) && is_current(survey, stay) &&
            (part = part_of(survey, stay)))
            list_thread(survey, stay, part, out);
}

static bool has_counts(const struct schema *schema, const struct row *row, bool totals)
{
    for (size_t slot = 0; row->counts && slot < schema->split_count; slot++)
        if (totals ? row->counts[slot].total : row->counts[slot].delta)
            return true;
    return false;
}

static void list_remainders(const struct frame *frame, bool totals, struct listing *out)
{
    const struct listing_entry remainders[] = {
        {.row = &frame->idle, .id = NO_ID, .name = "idle", .kind = ENTRY_IDLE},
        {.row = &frame->unattributed,
         .id = NO_ID,
         .name = "unattributed",
         .kind = ENTRY_UNATTRIBUTED},
    };

    for (size_t i = 0; i < COUNT_OF(remainders); i++)
        if (has_counts(frame->schema, remainders[i].row, totals))
            out->entries[out->matched++] = remainders[i];
}

bool listing_of_threads(const struct frame *frame, const struct thread_query *query,
                        struct arena *arena, struct listing *out)
{
    struct survey survey = survey_begin(frame, query, arena);
    size_t room = survey.choice.thread_count + 2;

    for (size_t i = 0; query->grouping != GROUP_BY_THREAD && i < survey.choice.thread_count; i++)
        room += choice_thread_at(frame, i)->stay_count;
    *out = (struct listing){.entries = ARENA_NEW(arena, struct listing_entry, room)};
    survey.failed |= !out->entries;
    for (size_t i = 0; i < survey.choice.thread_count && !survey.failed; i++) {
        const struct thread_row *thread = choice_thread_at(frame, i);
        const struct row *part = thread->stay_count ? NULL : part_of(&survey, thread);

        if (part)
            list_thread(&survey, thread, part, out);
        else if (thread->stay_count)
            list_stays(&survey, thread, out);
    }
    for (size_t i = 0; i < out->matched; i++) {
        struct listing_entry *entry = &out->entries[i];

        entry->row = throttling_add_to(&survey.throttling, i,
                                       doubt_group(&survey, entry->kind, entry->row), arena);
    }
    if (!survey_end(&survey)) {
        *out = (struct listing){0};
        return false;
    }
    if (query->remainders && !query->filter && !query->cpus && !query->within_count)
        list_remainders(frame, query->order.basis.totals, out);
    if (query_is_tree(query))
        return tree_grow(out, frame, query, arena);
    listing_order(out, frame, &query->order);
    return true;
}

/* Which children a row of the tree stands for depends on the others. */
static const struct row *find_in_tree(const struct frame *frame, struct thread_query query,
                                      const struct listing_key *key, struct arena *arena)
{
    struct listing listing;
    size_t place;

    query.folding = (struct folding){0};
    return listing_of_threads(frame, &query, arena, &listing) && listing_find(&listing, key, &place)
               ? listing.entries[place].row
               : NULL;
}

const struct row *listing_thread_row(const struct frame *frame, const struct thread_query *query,
                                     const struct listing_key *key, struct arena *arena)
{
    if (key->kind == ENTRY_IDLE || key->kind == ENTRY_UNATTRIBUTED)
        return key->kind == ENTRY_IDLE ? &frame->idle : &frame->unattributed;
    if (key->kind == ENTRY_EXITED_CHILDREN && query_is_tree(query))
        return find_in_tree(frame, *query, key, arena);

    struct survey survey = survey_begin(frame, query, arena);
    struct row_sum sum = {0};

    for (size_t i = 0; i < survey.choice.thread_count; i++) {
        const struct row *part = part_within(&survey, choice_thread_at(frame, i), key);

        if (!part)
            continue;
        sum_add(&survey, &sum, part);
        join_limits(&survey, 0, choice_thread_at(frame, i), key);
    }
    sum.row =
        throttling_add_to(&survey.throttling, 0, doubt_group(&survey, key->kind, sum.row), arena);
    return survey_end(&survey) ? sum.row : NULL;
}
