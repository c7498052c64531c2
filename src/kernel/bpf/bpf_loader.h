/* Loads and attaches the BPF program, and says why when that fails. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "countertop/base/error.h"
#include "countertop/kernel/trace_format.h"

enum {
    BPF_HOOK_COUNT = 9
};

struct bpf_load {
    struct bpf_object *object;
    struct bpf_link *links[BPF_HOOK_COUNT];
    char refusal[160];  /* the verifier's reason for `values_only` */
    uint32_t cpu_limit; /* the possible CPUs */
    struct trace_settings settings;
};

/* `out` is zeroed but for the scope and namespace settings. Call bpf_unload() whatever happens. */
bool bpf_load(struct bpf_load *load, struct error *err);
bool bpf_attach_hooks(struct bpf_load *load, struct error *err);
void bpf_unload(struct bpf_load *load);

/* What it costs the kernel to call a program from a tracepoint, which no program can time. 0 if
 * that cannot be measured. */
uint64_t bpf_time_a_call(const struct bpf_load *load);

int bpf_load_map_fd(const struct bpf_load *load, const char *name);
int bpf_load_program_fd(const struct bpf_load *load, const char *name);

/* How often the kernel has skipped the program; 0 if it is not loaded. From Linux 7.0 on it does
 * that while an earlier run on the same CPU is preempted. */
uint64_t bpf_skipped_runs(int program_fd);
/* Of all programs that keep the scope's members. */
uint64_t bpf_load_misses(const struct bpf_load *load);
