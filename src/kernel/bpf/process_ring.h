/* The user-space half of processes.bpf.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/kernel/trace_process.h"
#include "kernel/bpf/bpf_loader.h"

/* A zeroed one is closed. It must not move while it is open. */
struct process_ring {
    struct ring_buffer *buffer;
    int control_fd;
    uint32_t size;
    bool started;
    uint64_t lost;

    process_visitor *visit; /* these three are for one reading */
    void *context;
    uint64_t bytes;
};

bool process_ring_open(struct process_ring *ring, const struct bpf_load *load, struct error *err);
void process_ring_close(struct process_ring *ring);
/* As a tracer's processes(). */
double process_ring_read(struct process_ring *ring, bool arguments, process_visitor *visit,
                         void *context);
