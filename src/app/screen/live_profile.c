/* The same path as record and report, with a buffer in place of the file. */
#include "app/screen/live_profile.h"

#include <stdlib.h>
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/base/hashmap.h"
#include "countertop/profile/collector.h"
#include "countertop/profile/session.h"

#define FALLBACK_EVENT "cpu-clock"
#define REFRESH_NS     (2 * NS_PER_SECOND)

enum {
    FREQUENCY = 997, /* a prime, so as not to fall in step with the thread's timers */
    MAX_FUNCTIONS = 500,
};

struct call {
    const struct function *function;
    const struct function *caller; /* NULL if there is none */
};

struct counted_call {
    struct call call;
    uint64_t samples;
};

struct live_profile {
    pid_t pid;
    pid_t tid;
    struct scope scope;
    struct collector *collector;
    struct session *session;
    struct buffer records;
    struct hashmap samples_of_call;

    bool met_unknown_code;
    uint64_t refreshed_ns;
    struct buffer fallback_note;
};

static bool take_sample(struct session *session, const struct sample *sample, void *context)
{
    struct live_profile *profile = context;
    const struct function *frames[3] = {NULL};

    session_stack(session, sample, frames, COUNT_OF(frames));
    profile->met_unknown_code |= frames[0]->name[0] == '[';

    uint64_t *samples =
        hashmap_put(&profile->samples_of_call, &(struct call){frames[0], frames[1]}, NULL);
    if (samples)
        ++*samples;
    return samples != NULL;
}

static bool pass_records_on(struct live_profile *profile)
{
    const bool ok = session_take_all(profile->session, &profile->records);

    buffer_clear(&profile->records);
    return ok;
}

static bool open_event(struct live_profile *profile, struct resolver *resolver, const char *event,
                       struct error *err)
{
    const struct sampling_request request = {
        .frequency = FREQUENCY, .or_slower = true, .code_only = true, .per_task = true};
    struct selection selection = {0};

    collector_close(profile->collector);
    profile->collector = collector_new(&profile->scope, err);

    const bool ok =
        profile->collector && resolver_add(resolver, event, &selection, err) &&
        collector_choose(profile->collector, &selection, &request, err) &&
        collector_open(profile->collector, (struct collector_request){.one_ring = true}, err);
    selection_free(&selection);
    return ok;
}

static bool start(struct live_profile *profile, struct resolver *resolver, const char *event,
                  struct error *err)
{
    const bool opened = event && open_event(profile, resolver, event, err);

    if (event && !opened)
        buffer_printf(&profile->fallback_note, "sampling " FALLBACK_EVENT " instead: %s",
                      err->cause);
    if (!opened && !open_event(profile, resolver, FALLBACK_EVENT, err))
        return false;

    profile->session = session_open(take_sample, profile);
    collector_describe_events(profile->collector, &profile->records);
    collector_start(profile->collector, &profile->records);
    profile->refreshed_ns = clock_monotonic_ns();
    return (profile->session && pass_records_on(profile)) || error_no_memory(err);
}

struct live_profile *live_profile_open(struct resolver *resolver, const char *event, pid_t pid,
                                       pid_t tid, struct error *err)
{
    struct live_profile *profile = calloc(1, sizeof *profile);

    if (!profile) {
        error_no_memory(err);
        return NULL;
    }
    profile->pid = pid;
    profile->tid = tid;
    profile->scope = (struct scope){.kind = SCOPE_THREADS, .ids = &profile->tid, .id_count = 1};
    profile->samples_of_call = HASHMAP_OF(struct call, uint64_t);
    if (start(profile, resolver, event, err))
        return profile;
    live_profile_close(profile);
    return NULL;
}

void live_profile_close(struct live_profile *profile)
{
    if (!profile)
        return;
    collector_close(profile->collector);
    session_close(profile->session);
    buffer_free(&profile->records);
    buffer_free(&profile->fallback_note);
    hashmap_free(&profile->samples_of_call);
    free(profile);
}

int live_profile_fd(const struct live_profile *profile)
{
    return collector_is_deserted(profile->collector) ? -1 : collector_fd(profile->collector);
}

/* The kernel tells only of what this thread maps, and another may have loaded or compiled code. */
static void refresh_if_lost(struct live_profile *profile)
{
    const uint64_t now = clock_monotonic_ns();

    if (!profile->met_unknown_code || now - profile->refreshed_ns < REFRESH_NS)
        return;
    collector_describe_tasks(profile->collector, &profile->records);
    session_refresh(profile->session, profile->pid);
    profile->met_unknown_code = false;
    profile->refreshed_ns = now;
}

bool live_profile_take_samples(struct live_profile *profile)
{
    refresh_if_lost(profile);
    collector_drain(profile->collector, &profile->records);
    return pass_records_on(profile);
}

static int most_first(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_calls(const void *left, const void *right)
{
    const struct counted_call *a = left;
    const struct counted_call *b = right;

    return most_first((uintptr_t)a->call.function, (uintptr_t)b->call.function)
               ?: most_first(a->samples, b->samples)
                      ?: most_first((uintptr_t)a->call.caller, (uintptr_t)b->call.caller);
}

static int compare_functions(const void *left, const void *right)
{
    const struct function_row *a = left;
    const struct function_row *b = right;

    return most_first(a->samples, b->samples) ?: strcmp(a->name, b->name);
}

static void list_functions(const struct hashmap *counted, struct function_report *report)
{
    struct counted_call *calls = ARENA_NEW(&report->arena, struct counted_call, counted->count);
    struct caller_row *next_caller = ARENA_NEW(&report->arena, struct caller_row, counted->count);
    struct function_row *row = NULL;

    report->functions = ARENA_NEW(&report->arena, struct function_row, counted->count);
    if (!calls || !next_caller || !report->functions)
        return;
    for (size_t i = 0; i < counted->count; i++)
        calls[i] = (struct counted_call){*(const struct call *)hashmap_key_at(counted, i),
                                         *(const uint64_t *)hashmap_value_at(counted, i)};
    qsort(calls, counted->count, sizeof *calls, compare_calls);
    for (const struct counted_call *entry = calls; entry < calls + counted->count; entry++) {
        const struct function *function = entry->call.function;

        if (!row || function != entry[-1].call.function) {
            row = &report->functions[report->count++];
            *row = (struct function_row){function->name, function->object, 0, next_caller, 0};
        }
        row->samples += entry->samples;
        if (entry->call.caller) {
            *next_caller++ = (struct caller_row){entry->call.caller->name, entry->samples};
            row->caller_count++;
        }
    }
    qsort(report->functions, report->count, sizeof *row, compare_functions);
}

static void add_to_note(struct buffer *note, const char *text)
{
    if (*text)
        buffer_printf(note, "%s%s", note->length ? "; " : "", text);
}

bool live_profile_report(const struct live_profile *profile, struct function_report *report)
{
    const struct ring_counts counts = collector_counts(profile->collector);
    struct buffer note = {0};

    *report = (struct function_report){
        .samples = counts.samples, .lost = counts.lost, .throttled = counts.throttled};
    report->event = collector_event(profile->collector, 0);
    add_to_note(&note, collector_is_deserted(profile->collector) ? "the thread has ended" : "");
    add_to_note(&note, buffer_text(&profile->fallback_note));
    add_to_note(&note, session_note(profile->session));
    report->note = arena_strdup(&report->arena, buffer_text(&note));
    buffer_free(&note);

    list_functions(&profile->samples_of_call, report);
    report->count = MIN(report->count, MAX_FUNCTIONS);

    const bool ok = !report->arena.failed;
    if (!ok)
        arena_free(&report->arena);
    return ok;
}
