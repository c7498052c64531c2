/* Each CPU's busy time by /proc/stat, where the BPF program does not measure it. */
#include <errno.h>

#include "sampler/providers/provider.h"

struct cpu_ticks {
    struct provider provider;
    struct buffer text;
    uint64_t read_ns;
    struct cpuset known;
    uint64_t *busy_ns; /* by CPU, as far as it has been passed on */
};

static struct cpu_ticks *ticks_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct cpu_ticks, provider);
}

static bool open_provider(struct provider *provider)
{
    return (ticks_of(provider)->busy_ns =
                calloc((size_t)provider->with.hardware->cpu_limit, sizeof(uint64_t)));
}

static void close_provider(struct provider *provider)
{
    free(ticks_of(provider)->busy_ns);
    buffer_free(&ticks_of(provider)->text);
}

static void read_all(struct provider *provider)
{
    const struct provider_setup *with = &provider->with;
    struct cpu_ticks *ticks = ticks_of(provider);
    const uint64_t elapsed_ns = with->kernel->now_ns() - ticks->read_ns;
    uint64_t busy_ns;
    int cpu;

    ticks->read_ns += elapsed_ns;
    if (!with->kernel->cpu_times(&ticks->text)) {
        struct error err;

        error_system(&err, errno, "cannot read /proc/stat");
        note(with->notes, NOTE_READ, "%s", err.cause);
        ticks->known = (struct cpuset){0};
        return;
    }
    for (const char *at = ticks->text.data; procfs_next_cpu_time(&at, &cpu, &busy_ns);) {
        if (cpu >= with->hardware->cpu_limit)
            continue;
        if (cpuset_has(&ticks->known, cpu) && busy_ns >= ticks->busy_ns[cpu]) {
            /* Whole ticks can exceed a short interval. The excess waits for the next. */
            const struct count part =
                count_exact(MIN(busy_ns - ticks->busy_ns[cpu], elapsed_ns), 0);

            count_add(&with->interval->cpus[cpu].busy, &part);
            ticks->busy_ns[cpu] += part.delta;
        } else {
            ticks->busy_ns[cpu] = busy_ns;
        }
        cpuset_add(&ticks->known, cpu);
    }
}

const struct provider_kind cpu_ticks_provider = {
    .size = sizeof(struct cpu_ticks),
    .open = open_provider,
    .close = close_provider,
    .read = read_all,
};
