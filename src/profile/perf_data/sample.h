/* The kernel's records, decoded. What is decoded points into the record's bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "profile/perf_data/cursor.h"
#include "profile/perf_data/layout.h"
#include "profile/perf_data/recording.h"
#include "profile/symbols/locate.h"

struct perf_record {
    uint32_t type;
    uint16_t misc;
    struct cursor body;
};

/* Steps over the next record. False, with `bytes` as it was, if no whole record is there; then
 * `out->body.overrun` tells one that goes on past the end from one whose header is nonsense. */
bool record_next(struct cursor *bytes, struct perf_record *out);

/* The event that a kernel record belongs to, or NULL. */
const struct recorded_event *record_event(const struct recording *recording,
                                          const struct perf_record *record);

/* 0 if it has none, as with records that describe what was there before the start. */
uint64_t record_time(const struct recording *recording, const struct perf_record *record);

/* The thread that was running, for a record that is no sample; UNKNOWN_ID if it does not say. */
pid_t record_thread(const struct recording *recording, const struct perf_record *record);

enum cpu_mode {
    MODE_USER,
    MODE_KERNEL,
    MODE_OTHER, /* a hypervisor or a guest */
};

enum {
    UNKNOWN_ID = -1
};

/* The thread in user mode, as it is stored for unwinding. */
struct user_state {
    uint64_t abi;           /* 0 for a thread of the kernel */
    uint64_t register_mask; /* those that are stored, as in sample_regs_user */
    struct cursor registers;
    struct cursor stack;
    bool stack_goes_on;   /* the copy is as long as was asked for */
    struct cursor stored; /* all of this, in the record; empty if the event has none of it */
};

/* What the event does not record is 0, empty or UNKNOWN_ID. */
struct sample {
    const struct recorded_event *event;
    enum cpu_mode mode;
    pid_t pid;
    pid_t tid;
    int32_t cpu;
    uint64_t ip;
    uint64_t address;
    uint64_t period; /* how many events it stands for */
    uint64_t latency;
    uint64_t data_source;
    struct cursor chain;    /* addresses, the innermost first, and context marks */
    struct cursor raw;      /* in a layout of the PMU's */
    struct cursor branches; /* from, to and flags for each */
    struct user_state user;
    enum stack_end stack_end; /* a session fills it in */
};

/* False if it is malformed, or of no known event. */
bool sample_decode(const struct recording *recording, const struct perf_record *record,
                   struct sample *out);

/* The same, for a record whose id the recording does not know. */
bool sample_decode_as(const struct recorded_event *event, const struct perf_record *record,
                      struct sample *out);

struct mapping_record {
    struct mapped_file file;
    uint64_t offset; /* of the mapping's start in the file */
};

/* Of MMAP or MMAP2. False if it is malformed. */
bool mapping_decode(const struct perf_record *record, struct mapping_record *out);
