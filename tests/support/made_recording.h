/* Recordings made by hand, for hardware that nobody here has and for cases that are hard to cause.
 * Process MADE_PID maps a program whose functions are 0x100 bytes each, from MADE_CODE on. */
#pragma once

#include <stdint.h>

#include "countertop/base/buffer.h"
#include "profile/report/report.h"

enum {
    MADE_PID = 100,
    MADE_CODE = 0x400000,
    MADE_IBS_FETCH = 11,
    MADE_IBS_OP = 12,
};

struct made_event {
    const char *name; /* NULL ends a list */
    uint32_t type;
    uint64_t config;
    uint64_t config1;
    uint64_t period; /* 1 if not given */
};

struct made_machine {
    const char *cpu_id;
    const char *study;
    const char *thread;
    const char *functions[8];
    struct made_event events[6];
};

/* Addresses of 0 end the lists. */
struct made_sample {
    size_t event;
    uint32_t tid; /* MADE_PID if not given */
    uint32_t cpu;
    uint64_t time;
    uint64_t ip;
    uint64_t callers[4];
    uint64_t cookie; /* if not 0, the chain is deferred */
    uint64_t address;
    uint64_t weight;
    uint64_t data_source;
    uint32_t ibs_caps;
    uint64_t ibs[7]; /* the registers */
};

/* An address inside the Nth function. */
#define MADE_FUNCTION(n) (MADE_CODE + 0x100 * (n) + 0x10)

void made_begin(struct buffer *file, const struct made_machine *machine);
void made_add(struct buffer *file, struct made_sample sample);
/* A thread is renamed at that time. */
void made_rename(struct buffer *file, uint64_t time, const char *name);

/* Reads `size` bytes as a file. */
bool made_read(const void *bytes, size_t size, struct report *report, struct error *err);

/* The report's output, which lasts until the next call; NULL if the file is refused. */
const char *made_report(const struct buffer *file, struct report_request request);
