/* What this process may count on this machine, and why the kernel said no. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "countertop/base/error.h"
#include "countertop/kernel/perf.h"

struct access {
    bool has_perf; /* the kernel was built with perf events */
    int paranoid;
    int closed_errno; /* why even our own user-mode events are refused; 0 if they are not */
    bool perfmon;     /* capabilities, where they count: in the first user namespace */
    bool sys_admin;
    bool bpf;
    bool has_core_pmu;
    bool virtual_machine;
    bool nmi_watchdog;
    bool mediated_pmu; /* KVM hands the whole core PMU over to a guest while that runs */
    uint64_t descriptor_limit;
};

struct access access_read(void);

/* If the kernel is locked down for confidentiality, sets `err` to say that this rules `what` out.
 */
bool access_blame_lockdown(struct error *err, const char *what);

/* Raises the descriptor limit as far as it may, and returns it. */
uint64_t access_raise_descriptor_limit(void);

enum refusal {
    REFUSAL_UNSUPPORTED,
    REFUSAL_DENIED,
    REFUSAL_RESOURCES, /* descriptors, memory, breakpoint slots, an exclusive user */
    REFUSAL_GONE,      /* the thread ended, or the CPU is offline */
};

/* Puts the true cause of a failed perf_open(), and the smallest fix, in `err`. */
enum refusal access_explain(const struct access *access, const struct perf_config *config,
                            struct perf_target target, int errnum, struct error *err);

/* Whether the `bpf` engine can load here. Leaves nothing in the kernel. */
bool access_try_bpf(struct error *err);
