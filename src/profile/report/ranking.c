#include "profile/report/ranking.h"

#include "countertop/base/clock.h"
#include <math.h>

struct sharer {
    uint64_t row;
    int32_t id;
    uint32_t is_thread;
};

void ranking_init(struct ranking *table, const struct ranking_kind *kind)
{
    *table = (struct ranking){
        .kind = kind,
        .index = HASHMAP_OF(struct ranking_key, size_t),
        .sharers = HASHMAP_OF(struct sharer, char),
    };
}

void ranking_free(struct ranking *table)
{
    hashmap_free(&table->index);
    hashmap_free(&table->sharers);
    VECTOR_FREE(&table->rows);
    VECTOR_FREE(&table->totals);
    arena_free(&table->arena);
}

static struct ranking_row *find_or_add_row(struct ranking *table, const struct ranking_key *key)
{
    bool added;
    size_t *index = hashmap_put(&table->index, key, &added);

    if (!index)
        return NULL;
    if (!added)
        return &table->rows.items[*index];

    *index = table->rows.count;
    while (table->totals.count <= key->event)
        if (!VECTOR_PUSH(&table->totals, (struct ranking_total){0}))
            return NULL;

    struct ranking_row row = {.key = *key};
    if (table->kind->has_sums && !(row.sums = ARENA_NEW(&table->arena, struct ranking_sums, 1)))
        return NULL;
    return VECTOR_PUSH(&table->rows, row) ? &table->rows.items[*index] : NULL;
}

static struct ranking_row *find_row(struct ranking *table, const struct ranking_key *key)
{
    const uint64_t bits = key->function / sizeof(struct function) + key->number + key->event;
    uint32_t *guess = &table->recent[bits % COUNT_OF(table->recent)];

    if (*guess < table->rows.count && memcmp(&table->rows.items[*guess].key, key, sizeof *key) == 0)
        return &table->rows.items[*guess];

    struct ranking_row *row = find_or_add_row(table, key);
    *guess = row ? (uint32_t)(row - table->rows.items) : 0;
    return row;
}

static void add_sums(struct ranking_sums *sums, const struct observation *seen)
{
    const struct detail *detail = &seen->detail;

    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        sums->samples[trait] += detail->traits >> trait & 1;
    if (detail->traits & TRAIT_BIT(TRAIT_BRANCH))
        sums->branch_events += seen->sample->period;
    sums->timed += detail->latency != 0;
    sums->latency += detail->latency;
    sums->longest = MAX(sums->longest, detail->latency);
    sums->longest_period = MAX(sums->longest_period, seen->sample->period);
    sums->words |= UINT64_C(1) << (detail->address % seen->session->recording.line_size / 8 % 64);
}

static bool count_sharer(struct ranking *table, struct sharer sharer, uint64_t *count)
{
    bool added = false;

    if (sharer.id != UNKNOWN_ID && !hashmap_put(&table->sharers, &sharer, &added))
        return false;
    *count += added;
    return true;
}

static bool observe(struct ranking *table, const struct observation *seen)
{
    const struct ranking_kind *kind = table->kind;
    const struct sample *sample = seen->sample;
    struct ranking_key key = {0};

    table->known |= seen->detail.known;
    if (kind->by_event)
        key.event = (uint32_t)(sample->event - seen->session->recording.events.items);
    if (!kind->place(seen, &key))
        return true;

    struct ranking_row *row = find_row(table, &key);
    if (!row)
        return false;
    if (!row->samples || kind->relabels)
        kind->label(seen, row);

    const bool weighs = !kind->ranks_by || seen->detail.traits & kind->ranks_by;
    row->samples++;
    row->weight += weighs ? sample->period : 0;
    table->totals.items[key.event].samples++;
    table->totals.items[key.event].weight += weighs ? sample->period : 0;
    if (!row->sums)
        return !table->arena.failed;

    const uint64_t index = (uint64_t)(row - table->rows.items);
    add_sums(row->sums, seen);
    return !table->arena.failed &&
           (!kind->counts_sharers ||
            (count_sharer(table, (struct sharer){index, sample->cpu, false}, &row->sums->cpus) &&
             count_sharer(table, (struct sharer){index, sample->tid, true}, &row->sums->threads)));
}

/* Each entry counts as a sample of its own. */
static bool observe_branches(struct ranking *table, struct session *session, struct sample sample)
{
    sample.period = 1;
    while (sample.branches.left) {
        const struct detail detail = detail_of_branch(&sample.branches, &sample.ip);

        sample.mode = sample.ip >> 63 ? MODE_KERNEL : MODE_USER;
        if (sample.ip &&
            !observe(table, &(struct observation){session, &table->arena, &sample, detail}))
            return false;
    }
    return true;
}

bool ranking_add(struct ranking *table, struct session *session, const struct sample *sample)
{
    struct observation seen = {session, &table->arena, sample, {.address = sample->address}};

    if (table->kind->walks_branch_stacks && sample->branches.left)
        return observe_branches(table, session, *sample);
    if (table->kind->has_sums || sample->raw.left)
        seen.detail = detail_of_sample(&session->recording, sample);
    return observe(table, &seen);
}

static int compare_rows(const void *left, const void *right)
{
    const struct ranking_row *a = left;
    const struct ranking_row *b = right;
    const int by_rank = COMPARE(a->key.event, b->key.event) ?: COMPARE(b->weight, a->weight) ?: COMPARE(b->samples, a->samples);
    const int by_key = COMPARE(a->key.number, b->key.number) ?: COMPARE(a->key.pid, b->key.pid);

    return by_rank ?: by_key ?: strcmp(a->name, b->name) ?: strcmp(a->remark ?: "", b->remark ?: "");
}

static bool matches(const struct ranking_row *row, const char *filter)
{
    return !filter || strcasestr(row->name, filter) ||
           (row->remark && strcasestr(row->remark, filter));
}

void ranking_finish(struct ranking *table, const char *filter)
{
    VECTOR_KEEP(row, &table->rows,
                matches(row, filter) && (!table->kind->keep || table->kind->keep(row)));
    VECTOR_SORT(&table->rows, compare_rows);
}

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : NAN;
}

double ranking_share(const struct ranking *table, const struct ranking_row *row)
{
    if (table->kind->has_no_share)
        return NAN;
    return 100 * ratio(row->weight, table->totals.items[row->key.event].weight);
}

static double value_if(bool known, uint64_t value)
{
    return known ? (double)value : NAN;
}

double ranking_cell(const struct ranking *table, const struct ranking_row *row,
                    const struct ranking_column *column)
{
    const struct ranking_sums *sums = row->sums;
    const bool trait_known = table->known & TRAIT_BIT(column->trait);

    switch (column->measure) {
    case MEASURE_PID:
        return value_if(row->key.pid != UNKNOWN_ID, (uint32_t)row->key.pid);
    case MEASURE_TID:
        return value_if(row->key.pid != UNKNOWN_ID, row->key.number);
    case MEASURE_TRAIT:
        return value_if(trait_known, sums->samples[column->trait]);
    case MEASURE_MISPREDICTION_RATE:
        return trait_known ? 100 * ratio(row->weight, sums->branch_events) : NAN;
    case MEASURE_MEAN_LATENCY:
        return ratio(sums->latency, sums->timed);
    case MEASURE_LONGEST_LATENCY:
        return value_if(sums->timed != 0, sums->longest);
    case MEASURE_CPUS:
        return value_if(sums->cpus != 0, sums->cpus);
    case MEASURE_THREADS:
        return value_if(sums->threads != 0, sums->threads);
    case MEASURE_WORDS:
        return __builtin_popcountll(sums->words);
    case MEASURE_TOTAL_MS:
        return ratio(row->weight, NS_PER_MS);
    case MEASURE_MEAN_MS:
        return ratio(row->weight, row->samples) / NS_PER_MS;
    case MEASURE_LONGEST_MS:
        return ratio(sums->longest_period, NS_PER_MS);
    }
    return NAN;
}
