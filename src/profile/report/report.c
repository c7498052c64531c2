#include "profile/report/report.h"

#include <errno.h>
#include <inttypes.h>

#include "countertop/base/clock.h"
#include "countertop/profile/sampling.h"
#include "countertop/profile/study.h"
#include "profile/report/unused.h"

enum {
    MAX_SYMBOL_NOTES = 10
};

static bool is_by(const struct report *report, const char *key)
{
    return report->request.by && strcmp(report->request.by, key) == 0;
}

bool report_is_tree(const struct report *report)
{
    return is_by(report, "callers") || is_by(report, "callees");
}

static bool writes_stacks(const struct report *report)
{
    return report->request.format == REPORT_FOLDED || report->request.format == REPORT_SVG;
}

static bool wants_stacks(const struct report *report)
{
    return writes_stacks(report) || report_is_tree(report);
}

/* "cycles" also finds "cycles:u". */
static bool is_wanted(const struct report *report, const struct recorded_event *event)
{
    const char *rest = report->request.event ? text_after(event->name, report->request.event) : "";

    if (!rest || !*rest)
        return rest != NULL;
    return *rest == ':' && !rest[1 + strspn(rest + 1, "ukhHGpP")];
}

/* The recording names its study before its first sample. */
static void choose_tables(struct report *report)
{
    const struct report_request *request = &report->request;
    const char *name = request->study ?: report->session->recording.study;
    struct error err = {0};
    /* A later release may have recorded a study that this one does not know. */
    struct study *study = name && !request->by ? study_open(name, &err) : NULL;

    ranking_init(
        &report->table,
        ranking_kind_find(request->by && !report_is_tree(report) ? request->by : "function"));
    if (study && *study_table(study))
        ranking_init(&report->study_table, ranking_kind_find(study_table(study)));
    report->arena.failed |= err.errnum == ENOMEM;
    study_close(study);
    report->started = true;
}

static bool have_tallies(struct report *report)
{
    while (report->tallies.count < report->session->recording.events.count) {
        struct event_tally tally = {0};

        stack_tree_init(&tally.stacks);
        if (!VECTOR_PUSH(&report->tallies, tally))
            return false;
    }
    return true;
}

static bool take_sample(struct session *session, const struct sample *sample, void *context)
{
    struct report *report = context;

    if (!report->started)
        choose_tables(report);
    if (!is_wanted(report, sample->event))
        return true;
    if (!have_tallies(report))
        return false;

    struct event_tally *tally =
        &report->tallies.items[sample->event - session->recording.events.items];
    tally->samples++;
    report->samples++;
    wholeness_add(&report->wholeness, session, sample);
    if (wants_stacks(report))
        return stack_tree_add(&tally->stacks, session, sample, report->request.filter);
    return ranking_add(&report->table, session, sample) &&
           (!report->study_table.kind || ranking_add(&report->study_table, session, sample));
}

PRINTF_LIKE(2, 3) static void warn(struct report *report, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    const char *warning = arena_vprintf(&report->arena, format, arguments);
    va_end(arguments);
    report->arena.failed |= !warning || !VECTOR_PUSH(&report->warnings, warning);
}

static void warn_of_stacks(struct report *report)
{
    for (enum stack_end end = 0; end < STACK_END_COUNT; end++) {
        AUTO(buffer_free) struct buffer advice = {0};

        wholeness_advise(&report->wholeness, &report->session->recording, end, &advice);
        if (advice.length)
            warn(report, "%s", buffer_text(&advice));
        report->arena.failed |= advice.failed;
    }
}

static void warn_of_unused_parts(struct report *report)
{
    const struct ranking_kind *study = report->study_table.kind;
    AUTO(buffer_free) struct buffer parts = {0};

    unused_describe(
        report->session,
        report->table.kind->walks_branch_stacks || (study && study->walks_branch_stacks), &parts);
    if (parts.length)
        warn(report, "this report does not use %s; perf script shows them", buffer_text(&parts));
    report->arena.failed |= parts.failed;
}

static void collect_warnings(struct report *report, const char *name)
{
    const struct session *session = report->session;
    const struct losses *losses = &session->losses;

    if (report->reading.ending != ENDING_WHOLE)
        warn(report, "%s is %s; the report covers its first %" PRIu64 " bytes", name,
             report->reading.ending == ENDING_CUT ? "cut short" : "damaged",
             report->reading.end_offset);
    if (session->malformed)
        warn(report, "%" PRIu64 " malformed record%s left out", session->malformed,
             session->malformed == 1 ? " was" : "s were");
    if (losses_total(losses) && writes_stacks(report))
        warn(report, "%" PRIu64 " samples were lost while recording", losses_total(losses));
    if (losses->descriptions)
        warn(report,
             "%" PRIu64 " records of threads and mappings were lost, so names may be missing",
             losses->descriptions);
    if (session->recording.gap_ns)
        warn(report, GAP_WARNING, (double)session->recording.gap_ns / NS_PER_MS);
    if (session->recording.times_waits && (losses_total(losses) || losses->descriptions))
        warn(report, "with records lost, waits are missing, and some may be taken for too long");
    warn_of_unused_parts(report);
    warn_of_stacks(report);

    const size_t notes = session->symbols.notes.count;
    for (size_t i = 0; i < MIN(notes, MAX_SYMBOL_NOTES); i++)
        warn(report, "%s", session->symbols.notes.items[i]);
    if (notes > MAX_SYMBOL_NOTES)
        warn(report, "likewise for %zu more files", notes - MAX_SYMBOL_NOTES);
}

static void collect_facts(struct report *report)
{
    const struct recording *recording = &report->session->recording;
    const struct build_id_text id = build_id_format(&recording->kernel_build_id);
    const struct report_fact facts[] = {
        {"command_line", "command", recording->command_line},
        {"recorder", "recorder", recording->version},
        {"host", "host", recording->host},
        {"kernel", "kernel", recording->release},
        {"kernel_build_id", "build id", *id.text ? arena_strdup(&report->arena, id.text) : NULL},
        {"arch", "arch", recording->arch},
        {"cpu_model", "CPU", recording->cpu_model},
        {"cpu_id", "CPU id", recording->cpu_id},
        {"scope", "scope", recording->scope},
        {"study", "study", recording->study},
        {0},
    };

    report->facts = arena_copy(&report->arena, facts, COUNT_OF(facts), sizeof *facts);
}

static bool check_event(const struct report *report, const char *name, struct error *err)
{
    AUTO(buffer_free) struct buffer names = {0};
    bool found = !report->request.event;

    VECTOR_FOR_EACH (event, &report->session->recording.events) {
        found |= is_wanted(report, event);
        if (recorded_event_is_sampled(event))
            buffer_printf(&names, "%s%s", names.length ? ", " : "", event->name);
    }
    if (found)
        return true;
    error_usage(err, "%s has no event named '%s'", name, report->request.event);
    return error_remedy(err, "it has %s", buffer_text(&names));
}

double report_tree_percent(const struct report *report, uint64_t weight)
{
    return 100 * (double)weight / (double)report->tallies.items[report->stacks_event].stacks.weight;
}

struct tree_judge {
    const struct report *report;
    uint64_t tops; /* rows so far that have no parent */
};

/* By callers, opening each function that only passes time on would list every path many times. */
static enum call_verdict judge_call(const struct call_row *row, void *context)
{
    struct tree_judge *judge = context;
    const struct report *report = judge->report;

    if (report_tree_percent(report, row->total) < LEAST_TREE_PERCENT ||
        (!row->depth && judge->tops++ >= (report->request.top ?: UINT64_MAX)))
        return CALL_HIDDEN;
    return is_by(report, "callees") || report_tree_percent(report, row->self) >= LEAST_TREE_PERCENT
               ? CALL_OPEN
               : CALL_CLOSED;
}

static bool list_calls(struct report *report, const struct stack_tree *tree)
{
    const struct call_query query = {tree->stacks.items, tree->stacks.count,
                                     is_by(report, "callers") ? BY_CALLERS : BY_CALLEES, judge_call,
                                     &(struct tree_judge){report, 0}};

    if (report->samples && !report->wholeness.stacks)
        warn(report, "the recording has no call chains: record with -g");
    return call_tree_list(&query, &report->calls);
}

/* Counts of different events do not add up, so stacks are those of one. */
static bool finish_stacks(struct report *report)
{
    struct event_tally *tallies = report->tallies.items;
    size_t chosen = 0;

    while (report->samples && !tallies[chosen].samples)
        chosen++;
    if (tallies[chosen].samples < report->samples)
        warn(report, "these are the stacks of %s; --event chooses another",
             report->session->recording.events.items[chosen].name);
    report->stacks_event = chosen;
    return report_is_tree(report) ? list_calls(report, &tallies[chosen].stacks)
                                  : stack_tree_finish(&tallies[chosen].stacks);
}

static bool finish_tables(struct report *report, const char *name, struct error *err)
{
    const struct ranking_kind *kind = report->table.kind;

    if (report->samples && !report->table.rows.count) {
        error_fail(err, "%s cannot be reported by %s", name, kind->name);
        return error_remedy(err, "that needs %s", kind->needs);
    }
    ranking_finish(&report->table, report->request.filter);
    if (report->study_table.kind)
        ranking_finish(&report->study_table, report->request.filter);
    return true;
}

static bool check_request(const struct report *report, struct error *err)
{
    const char *by = report->request.by;

    if (by && !report_is_tree(report) && !ranking_kind_find(by)) {
        error_usage(err, "cannot report by '%s'", by);
        return error_remedy(
            err, "--by takes function, callers, callees, thread, cpu, event, page or line");
    }
    return !by || !writes_stacks(report) || is_by(report, "function") ||
           error_usage(err, "--by %s is for text and json: stacks are by function", by);
}

struct report *report_open(const struct report_request *request, struct error *err)
{
    struct report *report = allocate_or_fail(sizeof *report, err);

    if (!report)
        return NULL;
    report->request = *request;
    report->reading =
        (struct read_state){.progress = request->progress, .context = request->context};
    if (check_request(report, err))
        return report;
    free(report);
    return NULL;
}

bool report_read(struct report *report, int fd, const char *name, struct error *err)
{
    struct study *study = report->request.study ? study_open(report->request.study, err) : NULL;

    if (report->request.study && !study)
        return false;
    report->session = session_open(take_sample, report);
    if (report->session && study)
        report->session->recording.times_waits = study_times_waits(study);
    study_close(study);
    if (!report->session)
        return error_no_memory(err);
    report->session->symbols.may_download = true;
    if (!reader_run(fd, name, report->session, &report->reading, err) ||
        !check_event(report, name, err))
        return false;
    if (!report->started)
        choose_tables(report);
    if (!have_tallies(report) || (wants_stacks(report) && !finish_stacks(report)))
        return error_no_memory(err);
    if (!wants_stacks(report) && !finish_tables(report, name, err))
        return false;
    collect_facts(report);
    collect_warnings(report, name);
    return !report->arena.failed || error_no_memory(err);
}

void report_close(struct report *report)
{
    if (!report)
        return;
    VECTOR_FOR_EACH (tally, &report->tallies)
        stack_tree_free(&tally->stacks);
    VECTOR_FREE(&report->tallies);
    VECTOR_FREE(&report->warnings);
    VECTOR_FREE(&report->calls);
    ranking_free(&report->table);
    ranking_free(&report->study_table);
    session_close(report->session);
    arena_free(&report->arena);
    free(report);
}

const char *report_warning_at(const struct report *report, size_t index)
{
    return index < report->warnings.count ? report->warnings.items[index] : NULL;
}

size_t report_rows_of_event(const struct ranking *table, size_t first)
{
    size_t end = first;

    while (end < table->rows.count &&
           table->rows.items[end].key.event == table->rows.items[first].key.event)
        end++;
    return end - first;
}
