/* Two recordings side by side. Functions are matched by name, since a new build moves their
 * addresses and may rename its file. They are weighed by events, so the two need not share a
 * period. */
#include <assert.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <math.h>

#include "countertop/base/json_emit.h"
#include "countertop/base/macros.h"
#include "countertop/base/number.h"
#include "countertop/base/table.h"
#include "profile/report/report.h"

/* 99% of a normal distribution lies within so many deviations. */
#define DEVIATIONS 2.576

enum pair_side {
    OLD,
    NEW,
    SIDES
};

enum {
    WIDEST_OBJECT = 28
};

struct function_change {
    const char *name;
    const char *object;
    struct ranking_total sides[SIDES];
};

struct difference {
    const struct report *reports[SIDES];
    size_t events[SIDES];
    struct function_change whole;
    VECTOR(struct function_change) functions;
};

static double step_of(const struct function_change *change)
{
    return (double)change->sides[NEW].weight - (double)change->sides[OLD].weight;
}

static double percent_of(const struct function_change *change)
{
    return step_of(change) == 0 ? 0 : 100 * step_of(change) / (double)change->sides[OLD].weight;
}

/* Samples fall as by Poisson, and one that was missed is worth the recording's mean period. */
static bool is_clear(const struct difference *difference, const struct function_change *change)
{
    double variance = 0;

    for (enum pair_side side = 0; side < SIDES; side++) {
        const struct ranking_total own = change->sides[side];
        const struct ranking_total basis = own.samples ? own : difference->whole.sides[side];
        const double period = (double)basis.weight / (double)basis.samples;

        variance += period * period * (double)(own.samples + 1);
    }
    return fabs(step_of(change)) > DEVIATIONS * sqrt(variance);
}

static const char *event_name(const struct report *report, size_t event)
{
    return report->session->recording.events.items[event].name;
}

/* perf and we may spell one event differently, so its encoding and its modes decide too. */
static bool is_same_event(const struct recorded_event *a, const struct recorded_event *b)
{
    return strcmp(a->name, b->name) == 0 ||
           (a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
            a->type <= PERF_TYPE_SOFTWARE &&
            text_ends_with(a->name, ":u") == text_ends_with(b->name, ":u"));
}

static bool has_samples(const struct report *report, size_t event)
{
    const bool of_stacks = report->request.format == REPORT_SVG;

    return report->tallies.items[event].samples && (!of_stacks || event == report->stacks_event);
}

static bool choose_event(struct difference *difference)
{
    const struct report *old = difference->reports[OLD];
    const struct report *new = difference->reports[NEW];
    size_t *at = difference->events;

    for (at[NEW] = 0; at[NEW] < new->tallies.count; at[NEW]++)
        for (at[OLD] = 0; at[OLD] < old->tallies.count; at[OLD]++)
            if (has_samples(old, at[OLD]) && has_samples(new, at[NEW]) &&
                is_same_event(&old->session->recording.events.items[at[OLD]],
                              &new->session->recording.events.items[at[NEW]]) &&
                old->session->recording.times_waits == new->session->recording.times_waits)
                return true;
    return false;
}

static uint64_t hash_onto(uint64_t earlier, const char *text)
{
    const uint64_t both[] = {earlier, hash_text(text)};

    return hash_bytes(both, sizeof both);
}

/* Code without a name is told apart by its object. */
static uint64_t hash_function(uint64_t earlier, const char *name, const char *object)
{
    return hash_onto(hash_onto(earlier, name), *name == '[' && object ? object : "");
}

static bool add_functions(struct difference *difference, enum pair_side side, struct hashmap *index)
{
    VECTOR_FOR_EACH (row, &difference->reports[side]->table.rows) {
        const uint64_t key = hash_function(0, row->name, row->remark);
        bool added;

        if (row->key.event != difference->events[side])
            continue;

        size_t *at = hashmap_put(index, &key, &added);
        if (!at || (added && !VECTOR_PUSH(&difference->functions,
                                          (struct function_change){.name = row->name,
                                                                   .object = row->remark ?: ""})))
            return false;
        if (added)
            *at = difference->functions.count - 1;
        assert(*at < difference->functions.count);
        difference->functions.items[*at].sides[side].samples += row->samples;
        difference->functions.items[*at].sides[side].weight += row->weight;
    }
    return true;
}

static DEFINE_ORDER(compare_most_changed_first, struct function_change,
                    COMPARE(fabs(step_of(b)), fabs(step_of(a))) ?: strcmp(a->name, b->name));

static bool match_functions(struct difference *difference)
{
    AUTO(hashmap_free) struct hashmap index = HASHMAP_OF(uint64_t, size_t);
    const bool ok =
        add_functions(difference, NEW, &index) && add_functions(difference, OLD, &index);

    VECTOR_SORT(&difference->functions, compare_most_changed_first);
    return ok;
}

static size_t shown_of(const struct difference *difference)
{
    const uint64_t top = difference->reports[NEW]->request.top;

    return top ? (size_t)MIN(top, difference->functions.count) : difference->functions.count;
}

static double percent_of_whole(const struct difference *difference,
                               const struct function_change *change)
{
    return 100 * step_of(change) / (double)difference->whole.sides[OLD].weight;
}

static void add_change(struct table *table, const struct difference *difference,
                       const struct function_change *change)
{
    for (enum pair_side side = 0; side < SIDES; side++)
        table_add(table, number_shorten((double)change->sides[side].weight).text);
    table_add_change(table, "", percent_of(change));
    table_add_change(table, "", percent_of_whole(difference, change));
    table_add(table, is_clear(difference, change) ? "" : "no clear change");
    table_add(table, change->object);
    table_add(table, change->name);
}

static void write_text(const struct report_pair *pair, const struct difference *difference,
                       struct buffer *out)
{
    const enum charset charset = pair->new->request.charset;
    struct table sides = {.columns = 4, .left_aligned = 2, .charset = charset};
    struct table table = {.columns = 7, .remark_width = WIDEST_OBJECT, .charset = charset};
    const size_t shown = shown_of(difference);

    for (enum pair_side side = 0; side < SIDES; side++) {
        const struct report *report = difference->reports[side];

        table_add(&sides, side == OLD ? "old" : "new");
        table_add(&sides, side == OLD ? pair->old_name : pair->new_name);
        table_printf(&sides, "%" PRIu64, difference->whole.sides[side].samples);
        table_printf(&sides, "samples of %s, %" PRIu64 " lost",
                     event_name(report, difference->events[side]),
                     losses_total(&report->session->losses));
    }
    table_finish(&sides, out);
    buffer_putc(out, '\n');
    TABLE_ADD(&table, "OLD", "NEW", "CHANGE", "OF ALL", "", "OBJECT", "FUNCTION");
    add_change(&table, difference, &difference->whole);
    for (size_t i = 0; i < shown; i++)
        add_change(&table, difference, &difference->functions.items[i]);
    table_finish(&table, out);
    if (shown < difference->functions.count)
        buffer_printf(out, "(and %zu more)\n", difference->functions.count - shown);
    buffer_puts(out, "\nOLD and NEW are events, estimated from the samples.\n");
}

static void put_change(struct buffer *out, const char *key, const struct difference *difference,
                       const struct function_change *change)
{
    emit_open(out, key, '{');
    emit_text(out, "name", change->name);
    emit_text_if_any(out, "object", change->object);
    emit_u64(out, "old", change->sides[OLD].weight);
    emit_u64(out, "new", change->sides[NEW].weight);
    emit_u64(out, "old_samples", change->sides[OLD].samples);
    emit_u64(out, "new_samples", change->sides[NEW].samples);
    emit_real(out, "change_percent", percent_of(change));
    emit_real(out, "percent_of_all", percent_of_whole(difference, change));
    emit_text(out, "verdict", is_clear(difference, change) ? "clear" : "unclear");
    buffer_putc(out, '}');
}

static void write_json(const struct report_pair *pair, const struct difference *difference,
                       struct buffer *out)
{
    buffer_putc(out, '{');
    emit_u64(out, "diff_version", 1);
    for (enum pair_side side = 0; side < SIDES; side++) {
        emit_open(out, side == OLD ? "old" : "new", '{');
        emit_text(out, "name", side == OLD ? pair->old_name : pair->new_name);
        emit_u64(out, "lost", losses_total(&difference->reports[side]->session->losses));
        buffer_putc(out, '}');
    }
    emit_text(out, "event", pair->event);
    put_change(out, "all", difference, &difference->whole);
    emit_open(out, "functions", '[');
    for (size_t i = 0; i < shown_of(difference); i++)
        put_change(out, NULL, difference, &difference->functions.items[i]);
    buffer_puts(out, "]}\n");
}

static const struct stack_tree *tree_of(const struct difference *difference, enum pair_side side)
{
    return &difference->reports[side]->tallies.items[difference->events[side]].stacks;
}

static bool has_one_thread(const struct stack_tree *tree)
{
    return !tree->nodes.items[tree->nodes.items[0].first_child].next_sibling;
}

/* A hash of each node's path from the root, or NULL. A child comes after its parent. */
static uint64_t *hash_paths(const struct stack_tree *tree, bool with_threads)
{
    uint64_t *paths = calloc(tree->nodes.count, sizeof *paths);

    for (size_t i = 1; paths && i < tree->nodes.count; i++) {
        const struct stack_node *node = &tree->nodes.items[i];

        paths[i] = hash_function(paths[node->parent],
                                 node->parent || with_threads ? node->name : "", node->object);
    }
    return paths;
}

/* For each node of the new tree, or NULL. Two programs of one thread may have two names. */
static uint64_t *find_old_weights(const struct stack_tree *old, const struct stack_tree *new)
{
    const bool with_threads = !has_one_thread(old) || !has_one_thread(new);
    AUTO(hashmap_free) struct hashmap weights = HASHMAP_OF(uint64_t, uint64_t);
    uint64_t *old_paths = hash_paths(old, with_threads);
    bool ok = old_paths;

    for (size_t i = 0; ok && i < old->nodes.count; i++) {
        uint64_t *weight = hashmap_put(&weights, &old_paths[i], NULL);

        if ((ok = weight))
            *weight += old->nodes.items[i].weight;
    }

    uint64_t *found = ok ? hash_paths(new, with_threads) : NULL;
    for (size_t i = 0; found && i < new->nodes.count; i++) {
        const uint64_t *weight = hashmap_get(&weights, &found[i]);

        found[i] = weight ? *weight : 0;
    }
    free(old_paths);
    return found;
}

static void write_flame_graph(const struct report_pair *pair, const struct difference *difference,
                              struct buffer *out)
{
    uint64_t *before = find_old_weights(tree_of(difference, OLD), tree_of(difference, NEW));
    AUTO(buffer_free) struct buffer title = {0};

    buffer_printf(&title, "%s: %+.1f%% from %s to %s", pair->event, percent_of(&difference->whole),
                  pair->old_name, pair->new_name);
    stack_tree_write_svg(tree_of(difference, NEW), before, buffer_text(&title),
                         "Widths are the new recording's. Red grew and blue shrank; swap the two "
                         "to see what vanished.",
                         out);
    out->failed |= !before || title.failed;
    free(before);
}

static struct ranking_total total_of(const struct difference *difference, enum pair_side side)
{
    const struct report *report = difference->reports[side];

    if (report->request.format != REPORT_SVG)
        return report->table.totals.items[difference->events[side]];

    const struct stack_node *root = tree_of(difference, side)->nodes.items;
    return (struct ranking_total){root->samples, root->weight};
}

bool report_write_difference(struct report_pair *pair, struct buffer *out, struct error *err)
{
    const enum report_format format = pair->new->request.format;
    struct difference difference = {.reports = {pair->old, pair->new}};

    if (!choose_event(&difference)) {
        error_fail(err, "%s and %s have no samples of the same event", pair->old_name,
                   pair->new_name);
        return error_remedy(err, "record both in the same way, or choose the event with -e");
    }
    difference.whole = (struct function_change){
        "(all)", "", {total_of(&difference, OLD), total_of(&difference, NEW)}};
    pair->event = event_name(pair->new, difference.events[NEW]);
    pair->clear_percent =
        is_clear(&difference, &difference.whole) ? percent_of(&difference.whole) : 0;
    if (format == REPORT_SVG)
        write_flame_graph(pair, &difference, out);
    else if (match_functions(&difference))
        (format == REPORT_JSON ? write_json : write_text)(pair, &difference, out);
    else
        out->failed = true;
    VECTOR_FREE(&difference.functions);
    return !out->failed || error_no_memory(err);
}
