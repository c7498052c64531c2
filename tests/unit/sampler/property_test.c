/* Random work, commands, hotplug and failures, against a model that only adds up what happened. */
#include <inttypes.h>

#include "support/scripted_meter.h"
#include "support/unit.h"

enum {
    CPUS = 4,
    THREADS = 6,
    EVENTS = 7,
    SOFTWARE_EVENTS = 2,
    SLICE = 6000,
    /* The model's rows. */
    ALL = 0,
    FIRST_CPU,
    FIRST_THREAD = FIRST_CPU + CPUS, /* the idle one */
    ROWS = FIRST_THREAD + THREADS,
};

static const char *const names[EVENTS] = {"s1", "s2", "h3", "h4", "h5", "h6", "h7"};

struct model {
    struct scripted_run *run;
    struct prng prng;
    uint64_t seed;
    bool enabled[EVENTS];
    bool switched[CPUS]; /* since the last frame */
    struct truth {
        uint64_t delta;
        uint64_t total;
        uint64_t shown_total;
    } truths[ROWS][EVENTS];
    size_t seen[QUALITY_ESTIMATE + 1];
};

static void work(struct model *model)
{
    for (int cpu = 0; cpu < CPUS; cpu++) {
        const int32_t tid = (int32_t)prng_below(&model->prng, THREADS);
        const size_t rows[] = {ALL, FIRST_CPU + (size_t)cpu, FIRST_THREAD + (size_t)tid};

        if (!script_is_online(cpu))
            continue;
        script_run(cpu, tid, SLICE);
        for (size_t event = 0; event < EVENTS; event++) {
            for (size_t i = 0; model->enabled[event] && i < COUNT_OF(rows); i++) {
                model->truths[rows[i]][event].delta += script_truth(event + 1, tid, SLICE);
                model->truths[rows[i]][event].total += script_truth(event + 1, tid, SLICE);
            }
        }
    }
    script_pass(SLICE);
}

static const struct row *find_row(const struct model *model, size_t row)
{
    const struct frame *frame = model->run->frame;

    if (row < FIRST_THREAD)
        return row == ALL ? &frame->all : &frame->cpus[row - FIRST_CPU].row;
    if (row == FIRST_THREAD)
        return frame->idle.counts ? &frame->idle : NULL;

    const struct thread_row *thread = run_thread(model->run, (int32_t)(row - FIRST_THREAD));
    return thread ? &thread->row : NULL;
}

static const char *find_lie(const struct count *count, const struct truth *truth)
{
    if (count->quality == QUALITY_EXACT && count->delta != truth->delta)
        return "an exact delta is wrong";
    if (count->total_quality == QUALITY_EXACT && count->total != truth->total)
        return "an exact total is wrong";
    if (truth->delta && count->quality != QUALITY_UNKNOWN && !count->delta)
        return "what happened shows as 0 or as nothing";
    if (truth->total && quality_has_value(count->total_quality) && !count->total)
        return "what happened adds up to 0";
    if (!quality_has_value(count->quality) && count->delta)
        return "a number stands without a value";
    /* Threads differ threefold, so scaling may be off by that much and no more. */
    if (count->delta > 3 * truth->delta)
        return "a spike";
    return count->total < truth->shown_total ? "a total fell" : NULL;
}

static void check_frame(struct model *model)
{
    for (size_t index = 0; index < ROWS; index++) {
        const struct row *row = find_row(model, index);

        for (size_t event = 0; event < EVENTS; event++) {
            struct truth *truth = &model->truths[index][event];
            const struct count *count =
                row ? row_count(model->run->frame->schema, row, event) : NULL;

            /* A thread whose every turn found no room has no row, and the frame says so. */
            if (count && index > FIRST_THREAD && row->busy.quality == QUALITY_ABSENT &&
                model->run->frame->threads_missed)
                truth->delta = 0;

            const char *lie = count ? find_lie(count, truth) : NULL;

            if (lie)
                fail_msg("seed %" PRIu64 ", frame %" PRIu64 ", row %zu, %s: %s (%" PRIu64
                         " and %" PRIu64 " for %" PRIu64 " and %" PRIu64 ")",
                         model->seed, model->run->frame->seq, index, names[event], lie,
                         count->delta, count->total, truth->delta, truth->total);
            if (count) {
                truth->shown_total = count->total;
                model->seen[count->quality]++;
            }
            truth->delta = 0;
        }
    }
    if (!run_has_note(model->run, "cannot look for hotplug"))
        memset(model->switched, 0, sizeof model->switched);
}

static void command(struct model *model, enum command_kind kind)
{
    const size_t target = prng_below(&model->prng, EVENTS + 1);

    /* A failed control call is reported, but the state changes all the same. */
    run_try(model->run, kind, target == EVENTS ? "all" : names[target]);
    for (size_t event = 0; event < EVENTS; event++) {
        if (event != target && target != EVENTS)
            continue;
        if (kind != COMMAND_RESET)
            model->enabled[event] = kind == COMMAND_ENABLE;
        for (size_t row = 0; kind == COMMAND_RESET && row < ROWS; row++)
            model->truths[row][event].total = model->truths[row][event].shown_total = 0;
    }
    check_frame(model);
}

/* A CPU that comes and goes again unannounced leaves no trace in any counter, so that is left out.
 */
static void hotplug(struct model *model)
{
    const int cpu = 1 + (int)prng_below(&model->prng, CPUS - 1);
    const bool online = !script_is_online(cpu);
    struct cpuset changed = {0};

    if (!online && model->switched[cpu])
        return;
    if (online && prng_below(&model->prng, 3) == 0) {
        script_begin_arrival(cpu);
        run_read(model->run);
        check_frame(model);
    }
    script_set_online(cpu, online);
    model->switched[cpu] = true;
    cpuset_add(&changed, cpu);
    if (prng_below(&model->prng, 2))
        meter_hotplug(model->run->meter, &changed);
}

static void step(struct model *model)
{
    static const enum command_kind commands[] = {COMMAND_ENABLE, COMMAND_ENABLE, COMMAND_DISABLE,
                                                 COMMAND_RESET};
    const uint64_t choice = prng_below(&model->prng, 21);

    if (choice < COUNT_OF(commands)) {
        command(model, commands[choice]);
    } else if (choice < 6) {
        hotplug(model);
    } else if (choice < 8) {
        /* A counter that falls and climbs past its last reading again cannot be told from a slow
         * one. */
        script_fail_after((long)prng_below(&model->prng, 30),
                          (enum script_fault)prng_below(&model->prng, FAULT_BACKWARDS));
    } else if (choice < 12) {
        run_read(model->run);
        check_frame(model);
    } else if (choice < 13) {
        meter_upkeep(model->run->meter);
    } else if (choice < 14) {
        script_limit_entries(prng_below(&model->prng, 4) ? SIZE_MAX
                                                         : 1 + prng_below(&model->prng, 8));
    } else {
        work(model);
    }
}

static void run_sequences(enum engine_kind engine)
{
    size_t seen[QUALITY_ESTIMATE + 1] = {0};

    for (uint64_t seed = 1; seed <= 60; seed++) {
        struct model model = {
            .run = run_boot((struct script_machine){.cpus = CPUS, .counters = 2 + seed % 4}),
            .prng = prng_seeded(seed),
            .seed = seed,
        };

        for (size_t event = 0; event < EVENTS; event++) {
            script_add_event(&model.run->selection, names[event],
                             event < SOFTWARE_EVENTS ? SCRIPT_SOFTWARE : SCRIPT_CORE, event + 1);
            model.enabled[event] = true;
        }
        run_start(model.run, engine);
        for (int i = 0; i < 400; i++)
            step(&model);
        run_end(model.run);
        for (size_t quality = 0; quality < COUNT_OF(seen); quality++)
            seen[quality] += model.seen[quality];
    }
    /* Calling everything unknown would pass all of the above. */
    assert_true(seen[QUALITY_UNKNOWN] > 0 && seen[QUALITY_ESTIMATE] > 0);
    assert_true(seen[QUALITY_EXACT] > 5 * seen[QUALITY_UNKNOWN]);
}

static void numbers_stay_true_with_the_tracer(void **state)
{
    (void)state;
    run_sequences(ENGINE_BPF);
}

static void numbers_stay_true_with_group_reads(void **state)
{
    (void)state;
    run_sequences(ENGINE_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_stay_true_with_the_tracer),
        cmocka_unit_test(numbers_stay_true_with_group_reads),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
