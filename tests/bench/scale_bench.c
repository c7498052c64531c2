/* How long a frame takes to build and draw on a very large machine, and how that grows.
 * The scripted kernel stands in for the machine. Its own work in running the threads is left out;
 * its work in answering our calls is not. */
#include <stdio.h>

#include "countertop/base/clock.h"
#include "countertop/view/view.h"
#include "support/scripted_meter.h"

enum {
    EVENTS = 16,
    WARM_UP = 4,
    ROUNDS = 15,
    HISTORY_BYTES = 64 << 20
};

static int compare_times(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double time_one_frame(struct scripted_run *run, struct view *view, struct grid *grid,
                             int threads)
{
    struct error err;

    for (int thread = 0; thread < threads; thread++)
        script_run(thread % run->cpus, thread + 1, 1000 + (uint64_t)thread * 7919 % 9000);
    script_pass(1000000);

    const uint64_t start_ns = clock_own_cpu_ns();
    const struct frame *frame = meter_read(run->meter, false);

    if (!frame || frame->thread_count != (size_t)threads || !view_add_frame(view, frame, &err) ||
        !grid_reset(grid, 120, 40))
        exit(1);
    view_draw(view, grid);
    frame_unref(frame);
    return (double)(clock_own_cpu_ns() - start_ns) / (double)NS_PER_MS;
}

static double median_ms(int cpus, int threads)
{
    struct scripted_run *run = run_boot((struct script_machine){.cpus = cpus, .counters = EVENTS});
    struct view *view = view_new(&(struct view_settings){"", .history_bytes = HISTORY_BYTES});
    struct grid grid = {.glyphs = &glyphs_unicode};
    double times[ROUNDS];

    for (unsigned event = 1; event <= EVENTS; event++) {
        char name[16];

        snprintf(name, sizeof name, "e%u", event);
        script_add_event(&run->selection, name, SCRIPT_CORE, event);
    }
    run_start(run, ENGINE_BPF);
    for (int round = -WARM_UP; round < ROUNDS; round++)
        times[MAX(round, 0)] = time_one_frame(run, view, &grid, threads);
    qsort(times, ROUNDS, sizeof *times, compare_times);
    printf("%5d CPUs, %d events, %6d active threads: %6.1f ms a frame (%.1f to %.1f)\n", cpus,
           EVENTS, threads, times[ROUNDS / 2], times[0], times[ROUNDS - 1]);
    grid_free(&grid);
    view_free(view);
    run_end(run);
    return times[ROUNDS / 2];
}

int main(void)
{
    const double tenth = median_ms(102, 10000);
    const double whole = median_ms(1024, 100000);

    printf("ten times the work takes %.1f times as long\n", whole / tenth);
    return 0;
}
