/* What works on this machine, why not, and the fix. Looking changes nothing. */
#pragma once

#include <stddef.h>

#include "countertop/base/buffer.h"
#include "countertop/kernel/access.h"

/* Appends the report as lines of plain text. */
void doctor_report(struct buffer *out);

enum finding_verdict {
    VERDICT_OK,
    VERDICT_NOTE,    /* worth knowing, and needs no fix */
    VERDICT_LIMITED, /* works in part */
    VERDICT_NO,
};

struct finding {
    enum finding_verdict verdict;
    struct buffer text;
    struct buffer fix; /* may stay empty */
};

/* What was tried once, because several checks depend on it. */
struct examination {
    struct access access;
    bool counts_cpus;
    struct error why_no_cpus;
    bool counts_own_threads;
    bool bpf_loads;
    struct error why_no_bpf;
};

struct examination doctor_examine(void);

struct check {
    const char *subject;
    void (*run)(const struct examination *examination, struct finding *finding);
};

extern const struct check doctor_checks[];
extern const size_t doctor_check_count;

/* The report on an examination, which a test may have made up. */
void doctor_write(const struct examination *examination, struct buffer *out);
