/* The same path as record and report, with a buffer in place of the file. */
#include "app/screen/live_profile.h"

#include <stdlib.h>
#include <unistd.h>

#include "app/screen/live_scopes.h"
#include "countertop/base/clock.h"
#include "countertop/profile/collector.h"
#include "countertop/profile/live_stacks.h"
#include "countertop/profile/study.h"

#define FALLBACK_EVENT "cpu-clock"
#define WAITS_STUDY    "off-cpu"
#define REFRESH_NS     (2 * NS_PER_SECOND)

struct live_profile {
    struct arena arena;
    struct thread_query group; /* on any CPU, since the scope sees to that */
    struct live_scopes scopes;
    const struct scope *scope; /* the one that is sampled */
    struct collector *collector;
    struct live_stacks *stacks;
    struct buffer records;

    bool waits;
    bool stopped;
    uint64_t refreshed_ns;
    uint64_t lost_at_refresh; /* mappings may be among what is lost */
    struct buffer note;
};

static void add_to_note(struct buffer *note, const char *text)
{
    if (*text)
        buffer_printf(note, "%s%s", note->length ? "; " : "", text);
}

static bool pass_records_on(struct live_profile *profile)
{
    const bool ok = live_stacks_take(profile->stacks, &profile->records);

    buffer_clear(&profile->records);
    return ok;
}

static bool is_one_thread(const struct scope *scope)
{
    return scope->kind == SCOPE_THREADS && scope->id_count == 1 && !scope->some_cpus;
}

/* Primes, so as not to fall in step with a thread's timers. The screen's own thread unwinds every
 * sample, so many CPUs each give fewer. */
static uint64_t frequency_for(const struct scope *scope)
{
    const long cpus =
        scope->some_cpus ? (long)cpuset_count(&scope->cpus) : sysconf(_SC_NPROCESSORS_ONLN);

    if (is_one_thread(scope) || cpus <= 8)
        return 997;
    return cpus <= 32 ? 251 : 97;
}

static bool is_member(struct task_id task, void *context)
{
    const struct live_profile *profile = context;

    return live_stacks_wants(profile->stacks, task.pid, task.tid);
}

static bool open_scope(struct live_profile *profile, const struct selection *selection, bool waits,
                       struct error *err)
{
    const struct scope *scope = profile->scope;
    const struct sampling_request request = {
        .frequency = waits ? 0 : frequency_for(scope),
        .or_slower = true,
        .times_waits = waits,
        .code_only = true,
        .per_task = scope->kind == SCOPE_THREADS || scope->kind == SCOPE_PROCESSES,
    };

    collector_close(profile->collector);
    profile->collector = collector_new(scope, err);
    return profile->collector && collector_choose(profile->collector, selection, &request, err) &&
           collector_open(profile->collector,
                          (struct collector_request){.one_ring = is_one_thread(scope),
                                                     .wants = is_member,
                                                     .context = profile},
                          err);
}

/* With an `event` of NULL, for waits. */
static bool open_event(struct live_profile *profile, struct resolver *resolver, const char *event,
                       const char *filter, struct error *err)
{
    AUTO(selection_free) struct selection selection = {0};
    const bool known = event ? resolver_add_filtered(resolver, event, filter, &selection, err)
                             : study_select(WAITS_STUDY, resolver, &selection, err);
    bool opened = false;

    for (size_t i = 0; known && !opened && i < profile->scopes.count; i++) {
        profile->scope = &profile->scopes.choices[i];
        opened = open_scope(profile, &selection, !event, err);
    }
    return opened;
}

static bool open_collector(struct live_profile *profile, struct resolver *resolver,
                           const struct function_request *request, struct error *err)
{
    profile->waits = request->waits;
    if (request->waits)
        return open_event(profile, resolver, NULL, NULL, err);
    if (request->event && open_event(profile, resolver, request->event, request->filter, err))
        return true;
    if (request->event)
        buffer_printf(&profile->note, "sampling " FALLBACK_EVENT " instead: %s", err->cause);
    return open_event(profile, resolver, FALLBACK_EVENT, NULL, err);
}

static bool copy_group(struct live_profile *profile, const struct thread_query *group)
{
    struct listing_key *within =
        arena_copy(&profile->arena, group->within, group->within_count, sizeof *within);

    for (size_t i = 0; within && i < group->within_count; i++)
        within[i].name = arena_strdup(&profile->arena, within[i].name);
    profile->group = (struct thread_query){
        .order = {.by_id = true, .basis.totals = true, .limit = 1},
        .filter = arena_strdup(&profile->arena, group->filter),
        .within = within,
        .within_count = group->within_count,
    };
    return !profile->arena.failed;
}

static bool judge_threads(struct live_profile *profile, const struct frame *frame,
                          const struct listing *members)
{
    bool ok = true;

    for (const struct thread_row *thread = frame->threads;
         ok && thread && thread < frame->threads + frame->thread_count; thread++)
        ok = live_stacks_judge(profile->stacks, thread->who.tid, false, thread->who.exited);
    for (size_t i = 0; ok && i < members->matched; i++) {
        const struct thread_identity *who = &members->entries[i].thread->who;

        ok = live_stacks_judge(profile->stacks, who->tid, true, who->exited);
    }
    live_stacks_end_round(profile->stacks);
    return ok;
}

static bool start(struct live_profile *profile, struct resolver *resolver,
                  const struct function_request *request, const struct frame *frame,
                  const struct scope *counted, struct error *err)
{
    struct listing members = {0};

    if (!request->tid && (!frame || !copy_group(profile, &request->group) ||
                          !listing_of_threads(frame, &profile->group, &profile->arena, &members)))
        return error_no_memory(err);
    if (!live_scopes_find(request, &members, counted, &profile->scopes, err) ||
        !open_collector(profile, resolver, request, err))
        return false;
    if (profile->scopes.last_leaves_out &&
        profile->scope == &profile->scopes.choices[profile->scopes.count - 1])
        add_to_note(&profile->note, "without root, only your own processes and what they start");

    profile->stacks = live_stacks_open(profile->scopes.pid);
    if (!profile->stacks || (!profile->scopes.pid && !judge_threads(profile, frame, &members)))
        return error_no_memory(err);
    /* From here on, a frame need tell only of the threads that ran. */
    profile->group.order.basis.totals = false;
    collector_describe_events(profile->collector, &profile->records);
    profile->refreshed_ns = collector_start(profile->collector, &profile->records);
    return pass_records_on(profile) || error_no_memory(err);
}

struct live_profile *live_profile_open(struct resolver *resolver,
                                       const struct function_request *request,
                                       const struct frame *frame, const struct scope *counted,
                                       struct error *err)
{
    struct live_profile *profile = allocate_or_fail(sizeof *profile, err);

    if (!profile || start(profile, resolver, request, frame, counted, err))
        return profile;
    live_profile_close(profile);
    return NULL;
}

void live_profile_close(struct live_profile *profile)
{
    if (!profile)
        return;
    collector_close(profile->collector);
    live_stacks_close(profile->stacks);
    arena_free(&profile->scopes.arena);
    buffer_free(&profile->records);
    buffer_free(&profile->note);
    arena_free(&profile->arena);
    free(profile);
}

int live_profile_fd(const struct live_profile *profile)
{
    return profile->stopped || collector_is_deserted(profile->collector)
               ? -1
               : collector_fd(profile->collector);
}

static void refresh(struct live_profile *profile)
{
    const uint64_t now = clock_monotonic_ns();
    const uint64_t lost = collector_counts(profile->collector).lost;
    struct error ignored; /* a CPU that refuses now has no counts either */

    if (now - profile->refreshed_ns < REFRESH_NS)
        return;
    profile->refreshed_ns = now;
    /* The kernel tells only of what a thread maps itself, and another may have loaded code. */
    if (live_stacks_refresh(profile->stacks) &&
        (profile->scope->kind == SCOPE_THREADS || lost != profile->lost_at_refresh)) {
        collector_describe_tasks(profile->collector, &profile->records);
        profile->lost_at_refresh = lost;
    }
    if (!is_one_thread(profile->scope))
        collector_follow_cpus(profile->collector, &(struct cpuset){0}, &profile->records, &ignored);
}

bool live_profile_take_samples(struct live_profile *profile)
{
    if (profile->stopped)
        return true;
    profile->stopped = live_stacks_is_full(profile->stacks);
    if (profile->stopped) {
        add_to_note(&profile->note,
                    "sampling has stopped, with as many different stacks as are kept");
        collector_stop(profile->collector, &profile->records);
    } else {
        struct error err;

        if (!collector_follow_cgroup(profile->collector, &profile->records, &err))
            add_to_note(&profile->note, err.cause);
        refresh(profile);
        collector_drain(profile->collector, &profile->records);
    }
    return pass_records_on(profile);
}

bool live_profile_take_frame(struct live_profile *profile, const struct frame *frame)
{
    AUTO(arena_free) struct arena arena = {0};
    struct listing members;
    return profile->scopes.pid || (live_profile_take_samples(profile) &&
                                   listing_of_threads(frame, &profile->group, &arena, &members) &&
                                   judge_threads(profile, frame, &members));
}

static void write_note(const struct live_profile *profile, const struct live_summary *summary,
                       struct buffer *note)
{
    if (collector_is_deserted(profile->collector))
        buffer_puts(note, is_one_thread(profile->scope) ? "the thread has ended"
                                                        : "all that was sampled has ended");
    add_to_note(note, buffer_text(&profile->note));
    if (collector_gap_ns(profile->collector))
        buffer_printf(note, "%s" GAP_WARNING, note->length ? "; " : "",
                      (double)collector_gap_ns(profile->collector) / NS_PER_MS);
    if (summary->incomplete && summary->incomplete >= summary->weight / 100)
        buffer_printf(note, "%s%.0f%% is in stacks that are [cut] or [unfinished]",
                      note->length ? "; " : "",
                      100 * (double)summary->incomplete / (double)summary->weight);
    add_to_note(note, summary->note);
}

bool live_profile_report(struct live_profile *profile, struct function_report *report)
{
    const struct ring_counts counts = collector_counts(profile->collector);
    struct live_summary summary;
    AUTO(buffer_free) struct buffer note = {0};

    *report = (struct function_report){.event = collector_event(profile->collector, 0),
                                       .is_time = profile->waits,
                                       .lost = counts.lost,
                                       .throttled = counts.throttled};
    if (live_stacks_sum(profile->stacks, &report->arena, &summary)) {
        write_note(profile, &summary, &note);
        report->note = arena_strdup(&report->arena, buffer_text(&note));
        report->samples = summary.samples;
        report->weight = summary.weight;
        report->stacks = summary.stacks;
        report->count = summary.count;
    }
    if (!report->note)
        arena_free(&report->arena);
    return report->note != NULL;
}
