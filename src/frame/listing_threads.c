/* Which threads a listing takes in, and the entries that they add up to. */
#include "countertop/frame/listing.h"

#include <string.h>

#include "countertop/base/hashmap.h"
#include "countertop/base/macros.h"
#include "countertop/base/number.h"
#include "countertop/base/string_pool.h"
#include "countertop/frame/cgroup_path.h"
#include "countertop/frame/process.h"
#include "countertop/frame/throttling.h"
#include "frame/row_sum.h"
#include "frame/tree.h"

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
    const struct frame *frame;
    const struct thread_query *query;
    struct arena *arena;
    size_t thread_count;       /* with the resting ones, if they are wanted */
    bool by_branch;            /* the branches are among those, and stand in for the folds */
    int64_t filter_id;         /* the filter as a number, or one that no thread has */
    bool id_is_known;          /* a thread or process has it */
    struct hashmap ended_pids; /* the processes whose main thread has exited */
    struct hashmap groups;
    struct string_pool names;
    struct cgroup_names cgroups;
    struct throttling throttling;   /* by the number of the entry */
    const struct process *searched; /* the last whose command line was */
    bool line_matched;
    bool failed;
};

static const struct thread_row *thread_at(const struct frame *frame, size_t index)
{
    if (index < frame->thread_count)
        return &frame->threads[index];
    index -= frame->thread_count;
    return index < frame->resting_count ? &frame->resting[index]
                                        : &frame->branches[index - frame->resting_count];
}

static bool asks_for_ancestry(const struct thread_query *query)
{
    for (size_t i = 0; i < query->within_count; i++)
        if (query->within[i].kind == ENTRY_BRANCH || query->within[i].kind == ENTRY_EXITED_CHILDREN)
            return true;
    return query->tree && query->grouping == GROUP_BY_PROCESS;
}

static bool asks_for_ended_processes(const struct thread_query *query)
{
    return FIND(key, query->within, query->within_count, key->kind == ENTRY_EXITED_PROCESSES) ||
           query->grouping == GROUP_BY_PROCESS;
}

static struct survey survey_begin(const struct frame *frame, const struct thread_query *query,
                                  struct arena *arena)
{
    uint64_t id;
    const bool is_id = query->filter && number_parse_decimal(query->filter, &id) && id <= INT32_MAX;
    const bool with_resting = query->order.basis.totals && !query->cpus;
    const bool by_branch = with_resting && frame->branch_count && asks_for_ancestry(query);
    struct survey survey = {
        .frame = frame,
        .query = query,
        .arena = arena,
        .thread_count = frame->thread_count + (with_resting ? frame->resting_count : 0) +
                        (by_branch ? frame->branch_count : 0),
        .by_branch = by_branch,
        .filter_id = is_id ? (int64_t)id : INT64_MAX,
        .cgroups = {.frame = frame, .arena = arena},
        .throttling = throttling_begin(frame),
        .ended_pids = HASHMAP_OF(int32_t, bool),
        .groups = HASHMAP_OF(struct group_key, struct thread_group),
    };

    for (size_t i = 0; is_id && i < survey.thread_count; i++)
        survey.id_is_known |= thread_at(frame, i)->who.tid == survey.filter_id ||
                              thread_at(frame, i)->who.pid == survey.filter_id;
    if (!asks_for_ended_processes(query))
        return survey;
    for (size_t i = 0; i < survey.thread_count; i++) {
        const struct thread_row *thread = thread_at(frame, i);

        if (thread->who.exited && thread->who.tid == thread->who.pid)
            survey.failed |= !hashmap_put(&survey.ended_pids, &thread->who.pid, NULL);
    }
    return survey;
}

static bool survey_end(struct survey *survey)
{
    hashmap_free(&survey->ended_pids);
    hashmap_free(&survey->groups);
    string_pool_free(&survey->names);
    cgroup_names_free(&survey->cgroups);
    return throttling_end(&survey->throttling) && !survey->failed && !survey->arena->failed;
}

static bool process_ended(const struct survey *survey, const struct thread_row *thread)
{
    const struct process *process =
        thread->folded ? frame_process_of(survey->frame, &thread->who) : NULL;

    return thread->who.exited && (thread->who.pid == NO_ID || (process && process->exited) ||
                                  hashmap_get(&survey->ended_pids, &thread->who.pid));
}

/* The process at which the thread lies in the tree, or NULL. */
static const struct process *branch_of(const struct survey *survey, const struct thread_row *thread)
{
    return frame_find_process(survey->frame, identity_branch(&thread->who),
                              identity_alive_at(&thread->who));
}

static const char *process_name(const struct thread_row *thread)
{
    return *thread->who.process ? thread->who.process : thread->who.comm;
}

static struct listing_key key_in_tree(const struct survey *survey, enum entry_kind kind,
                                      const struct thread_row *thread)
{
    const struct process *process = branch_of(survey, thread);

    if (process && kind == ENTRY_EXITED_CHILDREN && thread->who.pid != NO_ID)
        process = frame_find_parent(survey->frame, process);
    return (struct listing_key){kind,
                                process                ? process->pid
                                : kind == ENTRY_BRANCH ? thread->who.pid
                                                       : NO_ID,
                                process ? process->start_ns : 0, process_name(thread)};
}

/* The entry of that kind which the thread would belong to. */
static struct listing_key key_as(struct survey *survey, enum entry_kind kind,
                                 const struct thread_row *thread)
{
    switch (kind) {
    case ENTRY_PROCESS:
    case ENTRY_EXITED_PROCESSES:
        return (struct listing_key){kind, thread->who.pid, 0, process_name(thread)};
    case ENTRY_BRANCH:
    case ENTRY_EXITED_CHILDREN:
        return key_in_tree(survey, kind, thread);
    case ENTRY_NAME:
        return (struct listing_key){kind, NO_ID, 0, thread->who.comm};
    case ENTRY_USER:
        return (struct listing_key){
            kind, thread->who.uid == (uint32_t)NO_ID ? NO_ID : (int64_t)thread->who.uid, 0,
            thread->who.user};
    case ENTRY_CGROUP:
        return (struct listing_key){kind, NO_ID, 0, thread->who.cgroup};
    case ENTRY_CONTAINER:
        return (struct listing_key){
            kind, NO_ID, 0, cgroup_names_find(&survey->cgroups, thread->who.cgroup).container};
    case ENTRY_UNIT:
        return (struct listing_key){kind, NO_ID, 0,
                                    cgroup_names_find(&survey->cgroups, thread->who.cgroup).unit};
    default:
        return (struct listing_key){kind, thread->who.tid, thread->who.start_ns, thread->who.comm};
    }
}

static bool descends_from(const struct survey *survey, const struct thread_row *thread,
                          const struct listing_key *key)
{
    const struct process *process = branch_of(survey, thread);

    if (!process)
        return thread->who.pid == key->id;
    for (int climb = 0; process && climb < MAX_TREE_CLIMB; climb++) {
        if (process->pid == key->id && start_tick(process->start_ns) == start_tick(key->start_ns))
            return true;
        process = frame_find_parent(survey->frame, process);
    }
    return false;
}

static bool is_member(struct survey *survey, const struct thread_row *thread,
                      const struct listing_key *key)
{
    if (key->kind == ENTRY_BRANCH)
        return descends_from(survey, thread, key);
    if (key->kind == ENTRY_CGROUP_BRANCH)
        return cgroup_lies_in(thread->who.cgroup, key->name);
    if (key->kind == ENTRY_EXITED_CHILDREN && thread->who.pid != NO_ID &&
        !(branch_of(survey, thread) && branch_of(survey, thread)->exited))
        return false;

    const struct listing_key own = key_as(survey, key->kind, thread);
    if ((key->kind == ENTRY_EXITED_THREADS && !thread->who.exited) ||
        (key->kind == ENTRY_EXITED_PROCESSES && !process_ended(survey, thread)))
        return false;
    return listing_key_equal(&own, key);
}

static bool may_fold(struct survey *survey, const struct thread_row *thread)
{
    const struct thread_query *query = survey->query;

    return query->fold_exited && !(query->apart && query->apart->kind <= ENTRY_PROCESS &&
                                   is_member(survey, thread, query->apart));
}

enum entry_kind entry_kind_of_threads(enum thread_grouping grouping)
{
    static const enum entry_kind kinds[THREAD_GROUPING_COUNT] = {
        [GROUP_BY_THREAD] = ENTRY_THREAD, [GROUP_BY_PROCESS] = ENTRY_PROCESS,
        [GROUP_BY_NAME] = ENTRY_NAME,     [GROUP_BY_USER] = ENTRY_USER,
        [GROUP_BY_CGROUP] = ENTRY_CGROUP, [GROUP_BY_CONTAINER] = ENTRY_CONTAINER,
        [GROUP_BY_UNIT] = ENTRY_UNIT,
    };

    return kinds[grouping];
}

static enum entry_kind kind_for(struct survey *survey, const struct thread_row *thread)
{
    switch (survey->query->grouping) {
    case GROUP_BY_PROCESS:
        if (survey->query->tree)
            return thread->who.pid == NO_ID ? ENTRY_EXITED_CHILDREN : ENTRY_BRANCH;
        return thread->who.pid == NO_ID ||
                       (process_ended(survey, thread) && may_fold(survey, thread))
                   ? ENTRY_EXITED_PROCESSES
                   : ENTRY_PROCESS;
    case GROUP_BY_THREAD:
        return thread->folded || (thread->who.exited && may_fold(survey, thread))
                   ? ENTRY_EXITED_THREADS
                   : ENTRY_THREAD;
    default:
        return entry_kind_of_threads(survey->query->grouping);
    }
}

/* Whether the line ends with the run's own, which is quoted for a shell. So does that of sudo. */
static bool ends_with_own(const char *line, const char *own)
{
    size_t left = strlen(line);

    for (size_t i = strlen(own); i--;) {
        if (left && line[left - 1] == own[i])
            left--;
        else if (own[i] != '\'' && own[i] != '\\')
            return false;
    }
    return true;
}

/* The command that gave the filter holds it too, and is not what was meant. */
static bool line_matches(struct survey *survey, const struct thread_row *thread)
{
    const struct process *process = frame_process_of(survey->frame, &thread->who);
    const char *own = strchr(survey->frame->schema->command_line, ' ');
    const char *filter = survey->query->filter;

    if (process && process != survey->searched) {
        survey->searched = process;
        survey->line_matched = strcasestr(process->command_line, filter) &&
                               !(own && strstr(own, "--filter") && strstr(own, filter) &&
                                 ends_with_own(process->command_line, own));
    }
    return process && survey->line_matched;
}

/* An id must not find every command line that happens to hold its digits. */
static bool matches(struct survey *survey, const struct thread_row *thread)
{
    const struct thread_identity *who = &thread->who;
    const char *filter = survey->query->filter;

    return who->tid == survey->filter_id || who->pid == survey->filter_id ||
           strcasestr(who->comm, filter) || strcasestr(who->process, filter) ||
           strcasestr(who->user, filter) || strcasestr(who->cgroup, filter) ||
           (!survey->id_is_known && line_matches(survey, thread)) ||
           strcasestr(cgroup_names_find(&survey->cgroups, who->cgroup).container, filter);
}

static bool is_wanted(struct survey *survey, const struct thread_row *thread)
{
    const struct thread_query *query = survey->query;

    if (survey->by_branch && thread->folded && !thread->who.branch)
        return false;
    for (size_t i = 0; i < query->within_count; i++)
        if (!is_member(survey, thread, &query->within[i]))
            return false;
    return !query->filter || matches(survey, thread);
}

static void sum_add(struct survey *survey, struct row_sum *sum, const struct row *part)
{
    row_sum_add(sum, part, survey->frame->schema, survey->arena);
}

/* A thread that went unseen could have belonged to any group. */
static const struct row *doubt_group(struct survey *survey, enum entry_kind kind,
                                     const struct row *row)
{
    const struct frame *frame = survey->frame;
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
    const struct cpuset *cpus = survey->query->cpus;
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
    return is_wanted(survey, thread) ? sum_by_cpu(survey, thread) : NULL;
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
    return survey->query->order.basis.totals || thread_ran(stay);
}

/* Throttling is not known by CPU. */
static void join_limits(struct survey *survey, size_t entry, const struct thread_row *thread,
                        const struct listing_key *key)
{
    if (!throttling_is_counted(&survey->throttling) || key->kind < ENTRY_CGROUP ||
        key->kind > ENTRY_UNIT || survey->query->cpus)
        return;
    FOR_EACH_STAY (stay, thread)
        if (is_member(survey, stay, key) && is_wanted(survey, stay) &&
            (stay == thread || is_current(survey, stay)))
            throttling_join(&survey->throttling, entry, stay->who.cgroup);
}

static void list_thread(struct survey *survey, const struct thread_row *thread,
                        const struct row *part, struct listing *out)
{
    const struct listing_key key = key_as(survey, kind_for(survey, thread), thread);
    const struct listing_entry alone = {
        .row = part,
        .id = key.kind == ENTRY_EXITED_CHILDREN ? NO_ID : key.id,
        .name = key.name,
        .members = MAX(thread->folded, 1),
        .exited = key.kind == ENTRY_PROCESS ? process_ended(survey, thread) : thread->who.exited,
        .kind = key.kind,
        .thread = thread,
        .process = key.kind == ENTRY_BRANCH || key.kind == ENTRY_EXITED_CHILDREN
                       ? branch_of(survey, thread)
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
                !is_wanted(survey, stay) || !is_member(survey, stay, key));
}

/* What the query takes in of the thread's stays that belong to `key`; NULL for nothing. */
static const struct row *part_within(struct survey *survey, const struct thread_row *thread,
                                     const struct listing_key *key)
{
    struct row_sum sum = {0};

    if (thread->stay_count && !splits(survey, thread, key))
        return sum_by_cpu(survey, thread);
    FOR_EACH_STAY (stay, thread) {
        const struct row *part =
            is_member(survey, stay, key) && (stay == thread || is_current(survey, stay))
                ? part_of(survey, stay)
                : NULL;

        if (part)
            sum_add(survey, &sum, part);
    }
    return sum.row;
}

static void list_stays(struct survey *survey, const struct thread_row *thread, struct listing *out)
{
    const struct listing_key key = key_as(survey, kind_for(survey, thread), thread);
    const struct row *part = part_within(survey, thread, &key);

    if (part)
        list_thread(survey, thread, part, out);
    FOR_EACH_STAY (stay, thread)
        if (!is_member(survey, stay, &key) && is_current(survey, stay) &&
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
    size_t room = survey.thread_count + 2;

    for (size_t i = 0; query->grouping != GROUP_BY_THREAD && i < survey.thread_count; i++)
        room += thread_at(frame, i)->stay_count;
    *out = (struct listing){.entries = ARENA_NEW(arena, struct listing_entry, room)};
    survey.failed |= !out->entries;
    for (size_t i = 0; i < survey.thread_count && !survey.failed; i++) {
        const struct thread_row *thread = thread_at(frame, i);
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

    for (size_t i = 0; i < survey.thread_count; i++) {
        const struct row *part = part_within(&survey, thread_at(frame, i), key);

        if (!part)
            continue;
        sum_add(&survey, &sum, part);
        join_limits(&survey, 0, thread_at(frame, i), key);
    }
    sum.row =
        throttling_add_to(&survey.throttling, 0, doubt_group(&survey, key->kind, sum.row), arena);
    return survey_end(&survey) ? sum.row : NULL;
}
