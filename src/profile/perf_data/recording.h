/* What a recording says about itself: its events and its machine. It is filled in from untrusted
 * bytes as they are read. When memory runs out, `arena.failed` is set. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/base/arena.h"
#include "countertop/base/hashmap.h"
#include "countertop/base/vector.h"
#include "profile/perf_data/cursor.h"
#include "profile/symbols/build_id.h"

struct recorded_event {
    const char *name;
    uint64_t first_id;
    uint32_t type;
    uint64_t config;
    uint64_t config1;
    uint64_t period; /* or the frequency */
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t user_registers;
    uint32_t stack_copy; /* the bytes of the user stack in each sample */
    uint16_t max_frames; /* in a chain of the kernel's making */
    bool by_frequency;
    bool has_trailers; /* sample_id_all */
    bool has_build_ids;
};

/* Symbols that were stored because their file could not be expected to stay within reach. */
struct kept_symbols {
    struct build_id id;
    const char *lines;
};

/* A text that the recording lacks is NULL. */
struct recording {
    struct arena arena;
    bool swap; /* it comes from a machine of the other byte order */
    VECTOR(struct recorded_event) events;
    struct hashmap event_of_id;
    struct hashmap build_id_of_path;
    VECTOR(struct kept_symbols) kept;
    uint32_t ibs_fetch_type; /* 0 where there is no such PMU */
    uint32_t ibs_op_type;

    const char *host;
    const char *release;
    const char *version;
    const char *arch;
    const char *cpu_model;
    const char *cpu_id;
    const char *command_line;
    const char *study;
    const char *scope;
    VECTOR(const char *) cpuid_leaves;
    struct build_id kernel_build_id;
    uint64_t page_size;
    uint64_t line_size;
    uint64_t duration_ns;
    uint64_t gap_ns;
    uint64_t stack_copy; /* what the recorder unwound its chains from; 0 if it did not */

    bool times_waits;
    bool ours;  /* countertop wrote it, so it must have an end mark */
    bool ended; /* the end mark has been read */
};

void recording_init(struct recording *recording);
void recording_free(struct recording *recording);

/* These take what is stored for one thing, and return false if it is malformed. */
bool recording_add_event(struct recording *recording, struct cursor attr, struct cursor ids);
bool recording_add_feature(struct recording *recording, uint64_t feature, struct cursor payload);
/* A record of a type from RECORD_ATTR up. One that does not describe the recording is ignored. */
bool recording_add_record(struct recording *recording, uint32_t type, uint16_t misc,
                          struct cursor body);

/* NULL if no event has this id. */
struct recorded_event *recording_find_event(const struct recording *recording, uint64_t id);

/* From the table that perf stores; none if the path is not in it. */
struct build_id recording_build_id(const struct recording *recording, const char *path);

/* False for the dummy event that only carries names and mappings. */
bool recorded_event_is_sampled(const struct recorded_event *event);

/* Whether each of its samples stands for the nanoseconds that a thread then spent off its CPU. */
bool recorded_event_is_wait(const struct recording *recording, const struct recorded_event *event);
