/* A meter on the scripted kernel, with what its tests keep asking of it. Each helper fails the test
 * if it cannot do its job. */
#pragma once

#include "sampler/meter.h"
#include "support/scripted_kernel.h"

struct trial {
    struct scope scope;
    struct selection selection;
    struct meter *meter;
    const struct frame *frame; /* the latest */
    struct error err;
    int cpus;
    pid_t self;
};

/* Then add events to `selection`, set `scope` if need be, and start. */
struct trial *trial_boot(struct script_machine machine);
/* Narrows the scope to the calling thread, which the real /proc can describe. Returns its id. */
pid_t trial_watch_self(struct trial *trial);
bool trial_try_start(struct trial *trial, enum engine_kind engine);
void trial_start(struct trial *trial, enum engine_kind engine);
/* Also checks that every descriptor was closed. */
void trial_end(struct trial *trial);

/* Runs thread N + 1 on each online CPU N, and lets that time pass. */
void trial_work(struct trial *trial, uint64_t microseconds);
const struct frame *trial_read(struct trial *trial);
/* Passes `selection`. Returns whether the command was carried out in full. */
bool trial_try(struct trial *trial, enum command_kind kind, const char *target);
void trial_command(struct trial *trial, enum command_kind kind, const char *target);

/* From the latest frame. */
const struct event_info *trial_event(const struct trial *trial, const char *name);
const struct count *trial_count(const struct trial *trial, const struct row *row, const char *name);
const struct count *trial_all(const struct trial *trial, const char *name);
const struct count *trial_cpu(const struct trial *trial, int cpu, const char *name);
/* NULL if it is neither among the threads that ran nor the resting ones. */
const struct thread_row *trial_thread(const struct trial *trial, int32_t tid);
bool trial_has_note(const struct trial *trial, const char *part);

/* Threads + idle + unattributed = all = the sum over CPUs, in raw counts. */
void assert_adds_up(const struct frame *frame);
#define assert_count(count, wanted_quality, wanted_delta)                                          \
    do {                                                                                           \
        assert_int_equal((count)->quality, wanted_quality);                                        \
        assert_int_equal((count)->delta, wanted_delta);                                            \
    } while (0)
