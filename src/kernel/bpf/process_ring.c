#include "kernel/bpf/process_ring.h"

#include "config.h"

#if HAVE_BPF

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

static int take_report(void *context, void *report, size_t size)
{
    struct process_ring *ring = context;

    ring->bytes += size;
    ring->visit(ring->context, report);
    /* A storm of forks must not keep us here. */
    return ring->bytes < ring->size ? 0 : -EAGAIN;
}

bool process_ring_open(struct process_ring *ring, const struct bpf_load *load, struct error *err)
{
    const struct bpf_map *map = bpf_object__find_map_by_name(load->object, "process_ring");

    ring->size = bpf_map__max_entries(map);
    ring->control_fd = bpf_load_map_fd(load, "process_control");
    ring->buffer = ring_buffer__new(bpf_map__fd(map), take_report, ring, NULL);
    return ring->buffer || error_system(err, errno, "cannot map the BPF program's ring");
}

void process_ring_close(struct process_ring *ring)
{
    ring_buffer__free(ring->buffer);
}

double process_ring_read(struct process_ring *ring, bool arguments, process_visitor *visit,
                         void *context)
{
    struct trace_process_control control = {true, arguments, 0};
    const uint32_t key = 0;

    if (!ring->started) {
        ring->started = bpf_map_update_elem(ring->control_fd, &key, &control, BPF_ANY) == 0;
        return 0;
    }
    ring->visit = visit;
    ring->context = context;
    ring->bytes = 0;
    ring_buffer__consume(ring->buffer);

    const double fullness = MIN((double)ring->bytes / ring->size, 0.99);
    if (fullness < 0.25 || bpf_map_lookup_elem(ring->control_fd, &key, &control) != 0 ||
        control.lost == ring->lost)
        return fullness;
    ring->lost = control.lost;
    return 1;
}

#endif
