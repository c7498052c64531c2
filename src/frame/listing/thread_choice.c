#include "frame/listing/thread_choice.h"

#include <string.h>

#include "countertop/base/number.h"
#include "frame/listing/tree.h"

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

struct thread_choice choice_begin(const struct frame *frame, const struct thread_query *query,
                                  struct arena *arena)
{
    uint64_t id;
    const bool is_id = query->filter && number_parse_decimal(query->filter, &id) && id <= INT32_MAX;
    const bool with_resting = query->order.basis.totals && !query->cpus;
    const bool by_branch = with_resting && frame->branch_count && asks_for_ancestry(query);
    struct thread_choice choice = {
        .frame = frame,
        .query = query,
        .thread_count = frame->thread_count + (with_resting ? frame->resting_count : 0) +
                        (by_branch ? frame->branch_count : 0),
        .by_branch = by_branch,
        .filter_id = is_id ? (int64_t)id : INT64_MAX,
        .cgroups = {.frame = frame, .arena = arena},
        .ended_pids = HASHMAP_OF(int32_t, bool),
    };

    for (size_t i = 0; is_id && i < choice.thread_count; i++)
        choice.id_is_known |= choice_thread_at(frame, i)->who.tid == choice.filter_id ||
                              choice_thread_at(frame, i)->who.pid == choice.filter_id;
    if (!asks_for_ended_processes(query))
        return choice;
    for (size_t i = 0; i < choice.thread_count; i++) {
        const struct thread_row *thread = choice_thread_at(frame, i);

        if (thread->who.exited && thread->who.tid == thread->who.pid)
            choice.failed |= !hashmap_put(&choice.ended_pids, &thread->who.pid, NULL);
    }
    return choice;
}

bool choice_end(struct thread_choice *choice)
{
    hashmap_free(&choice->ended_pids);
    cgroup_names_free(&choice->cgroups);
    return !choice->failed;
}

bool choice_process_ended(const struct thread_choice *choice, const struct thread_row *thread)
{
    const struct process *process =
        thread->folded ? frame_process_of(choice->frame, &thread->who) : NULL;

    return thread->who.exited && (thread->who.pid == NO_ID || (process && process->exited) ||
                                  hashmap_get(&choice->ended_pids, &thread->who.pid));
}

const struct process *choice_branch_of(const struct thread_choice *choice,
                                       const struct thread_row *thread)
{
    return frame_find_process(choice->frame, identity_branch(&thread->who),
                              identity_alive_at(&thread->who));
}

static const char *process_name(const struct thread_row *thread)
{
    return *thread->who.process ? thread->who.process : thread->who.comm;
}

static struct listing_key key_in_tree(const struct thread_choice *choice, enum entry_kind kind,
                                      const struct thread_row *thread)
{
    const struct process *process = choice_branch_of(choice, thread);

    if (process && kind == ENTRY_EXITED_CHILDREN && thread->who.pid != NO_ID)
        process = frame_find_parent(choice->frame, process);
    return (struct listing_key){kind,
                                process                ? process->pid
                                : kind == ENTRY_BRANCH ? thread->who.pid
                                                       : NO_ID,
                                process ? process->start_ns : 0, process_name(thread)};
}

/* The entry of that kind which the thread would belong to. */
static struct listing_key key_as(struct thread_choice *choice, enum entry_kind kind,
                                 const struct thread_row *thread)
{
    switch (kind) {
    case ENTRY_PROCESS:
    case ENTRY_EXITED_PROCESSES:
        return (struct listing_key){kind, thread->who.pid, 0, process_name(thread)};
    case ENTRY_BRANCH:
    case ENTRY_EXITED_CHILDREN:
        return key_in_tree(choice, kind, thread);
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
            kind, NO_ID, 0, cgroup_names_find(&choice->cgroups, thread->who.cgroup).container};
    case ENTRY_UNIT:
        return (struct listing_key){kind, NO_ID, 0,
                                    cgroup_names_find(&choice->cgroups, thread->who.cgroup).unit};
    default:
        return (struct listing_key){kind, thread->who.tid, thread->who.start_ns, thread->who.comm};
    }
}

static bool descends_from(const struct thread_choice *choice, const struct thread_row *thread,
                          const struct listing_key *key)
{
    const struct process *process = choice_branch_of(choice, thread);

    if (!process)
        return thread->who.pid == key->id;
    for (int climb = 0; process && climb < MAX_TREE_CLIMB; climb++) {
        if (process->pid == key->id && start_tick(process->start_ns) == start_tick(key->start_ns))
            return true;
        process = frame_find_parent(choice->frame, process);
    }
    return false;
}

bool choice_is_member(struct thread_choice *choice, const struct thread_row *thread,
                      const struct listing_key *key)
{
    if (key->kind == ENTRY_BRANCH)
        return descends_from(choice, thread, key);
    if (key->kind == ENTRY_CGROUP_BRANCH)
        return cgroup_lies_in(thread->who.cgroup, key->name);
    if (key->kind == ENTRY_EXITED_CHILDREN && thread->who.pid != NO_ID &&
        !(choice_branch_of(choice, thread) && choice_branch_of(choice, thread)->exited))
        return false;

    const struct listing_key own = key_as(choice, key->kind, thread);
    if ((key->kind == ENTRY_EXITED_THREADS && !thread->who.exited) ||
        (key->kind == ENTRY_EXITED_PROCESSES && !choice_process_ended(choice, thread)))
        return false;
    return listing_key_equal(&own, key);
}

static bool may_fold(struct thread_choice *choice, const struct thread_row *thread)
{
    const struct thread_query *query = choice->query;

    return query->fold_exited && !(query->apart && query->apart->kind <= ENTRY_PROCESS &&
                                   choice_is_member(choice, thread, query->apart));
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

static enum entry_kind kind_for(struct thread_choice *choice, const struct thread_row *thread)
{
    switch (choice->query->grouping) {
    case GROUP_BY_PROCESS:
        if (choice->query->tree)
            return thread->who.pid == NO_ID ? ENTRY_EXITED_CHILDREN : ENTRY_BRANCH;
        return thread->who.pid == NO_ID ||
                       (choice_process_ended(choice, thread) && may_fold(choice, thread))
                   ? ENTRY_EXITED_PROCESSES
                   : ENTRY_PROCESS;
    case GROUP_BY_THREAD:
        return thread->folded || (thread->who.exited && may_fold(choice, thread))
                   ? ENTRY_EXITED_THREADS
                   : ENTRY_THREAD;
    default:
        return entry_kind_of_threads(choice->query->grouping);
    }
}

struct listing_key choice_key(struct thread_choice *choice, const struct thread_row *thread)
{
    return key_as(choice, kind_for(choice, thread), thread);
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
static bool line_matches(struct thread_choice *choice, const struct thread_row *thread)
{
    const struct process *process = frame_process_of(choice->frame, &thread->who);
    const char *own = strchr(choice->frame->schema->command_line, ' ');
    const char *filter = choice->query->filter;

    if (process && process != choice->searched) {
        choice->searched = process;
        choice->line_matched = strcasestr(process->command_line, filter) &&
                               !(own && strstr(own, "--filter") && strstr(own, filter) &&
                                 ends_with_own(process->command_line, own));
    }
    return process && choice->line_matched;
}

/* An id must not find every command line that happens to hold its digits. */
static bool matches(struct thread_choice *choice, const struct thread_row *thread)
{
    const struct thread_identity *who = &thread->who;
    const char *filter = choice->query->filter;

    return who->tid == choice->filter_id || who->pid == choice->filter_id ||
           strcasestr(who->comm, filter) || strcasestr(who->process, filter) ||
           strcasestr(who->user, filter) || strcasestr(who->cgroup, filter) ||
           (!choice->id_is_known && line_matches(choice, thread)) ||
           strcasestr(cgroup_names_find(&choice->cgroups, who->cgroup).container, filter);
}

bool choice_wants(struct thread_choice *choice, const struct thread_row *thread)
{
    const struct thread_query *query = choice->query;

    if (choice->by_branch && thread->folded && !thread->who.branch)
        return false;
    for (size_t i = 0; i < query->within_count; i++)
        if (!choice_is_member(choice, thread, &query->within[i]))
            return false;
    return !query->filter || matches(choice, thread);
}
