/* A meter on the scripted kernel, with what its tests keep asking of it. Each helper fails the test
 * if it cannot do its job. */
#pragma once

#include "sampler/meter.h"
#include "support/scripted_kernel.h"

struct scripted_run {
    struct scope scope;
    struct selection selection;
    struct meter *meter;
    const struct frame *frame; /* the latest */
    struct error err;
    int cpus;
    pid_t self;
};

/* Then add events to `selection`, set `scope` if need be, and start. */
struct scripted_run *run_boot(struct script_machine machine);
/* Narrows the scope to the calling thread, which the real /proc can describe. Returns its id. */
pid_t run_watch_self(struct scripted_run *run);
bool run_try_start(struct scripted_run *run, enum engine_kind engine);
void run_start(struct scripted_run *run, enum engine_kind engine);
/* Also checks that every descriptor was closed. */
void run_end(struct scripted_run *run);

/* Runs thread N + 1 on each online CPU N, and lets that time pass. */
void run_work(struct scripted_run *run, uint64_t microseconds);
const struct frame *run_read(struct scripted_run *run);
/* Passes `selection`. Returns whether the command was carried out in full. */
bool run_try(struct scripted_run *run, enum command_kind kind, const char *target);
void run_command(struct scripted_run *run, enum command_kind kind, const char *target);

/* From the latest frame. */
const struct event_info *run_event(const struct scripted_run *run, const char *name);
const struct count *run_count(const struct scripted_run *run, const struct row *row,
                              const char *name);
const struct count *run_all(const struct scripted_run *run, const char *name);
const struct count *run_cpu(const struct scripted_run *run, int cpu, const char *name);
/* NULL if it is neither among the threads that ran nor the resting ones. */
const struct thread_row *run_thread(const struct scripted_run *run, int32_t tid);
bool run_has_note(const struct scripted_run *run, const char *part);

/* Threads + idle + unattributed = all = the sum over CPUs, in raw counts. */
void assert_adds_up(const struct frame *frame);
#define assert_count(count, wanted_quality, wanted_delta)                                          \
    do {                                                                                           \
        assert_int_equal((count)->quality, wanted_quality);                                        \
        assert_int_equal((count)->delta, wanted_delta);                                            \
    } while (0)
