#include "sampler/hardware.h"

#include <string.h>

#include "countertop/base/file.h"
#include "countertop/base/text.h"

bool hardware_init(struct hardware *hardware, const struct kernel *kernel, struct error *err)
{
    struct cpuset possible;

    *hardware = (struct hardware){.kernel = kernel, .online_fd = -1};
    if (!kernel->possible_cpus(&possible, err) ||
        !kernel->online_cpus(&hardware->online_fd, &hardware->online, err) ||
        !kernel->topology(&hardware->topology_arena, &hardware->topology, err))
        return false;
    CPUSET_FOR_EACH (cpu, &possible)
        hardware->cpu_limit = cpu + 1;
    hardware->offline_since_ns =
        calloc((size_t)hardware->cpu_limit + 1, sizeof *hardware->offline_since_ns);
    return hardware->offline_since_ns || error_no_memory(err);
}

void hardware_free(struct hardware *hardware)
{
    VECTOR_FOR_EACH (pmu, &hardware->pmus)
        free(*pmu);
    VECTOR_FREE(&hardware->pmus);
    arena_free(&hardware->topology_arena);
    free(hardware->offline_since_ns);
    file_close(&hardware->online_fd);
}

static void choose_domains(const struct hardware *hardware, struct pmu_unit *pmu,
                           const struct cpuset *mask)
{
    pmu->cpus = topology_choose_domains(&hardware->topology, mask,
                                        pmu->confined ? &pmu->within : NULL, pmu->per_package);
}

static bool same_pmu(const struct pmu_unit *a, const struct pmu_unit *b)
{
    return a->role == b->role && strcmp(a->name, b->name) == 0 &&
           a->per_package == b->per_package && cpuset_equal(&a->within, &b->within);
}

struct pmu_unit *hardware_pmu(struct hardware *hardware, const struct encoding *encoding,
                              bool per_package)
{
    struct pmu_unit wanted = {
        .role = encoding->role,
        .coverage = 1,
        .everywhere = !encoding->within && (encoding->role == PMU_SOFTWARE || !encoding->cpus),
        .confined = encoding->within,
    };

    text_copy(wanted.name, sizeof wanted.name,
              encoding->role == PMU_SOFTWARE ? "software" : encoding->pmu);
    if (encoding->within)
        wanted.within = *encoding->within;
    if (encoding->role == PMU_SHARED) {
        wanted.everywhere = false;
        wanted.per_package = per_package;
        choose_domains(hardware, &wanted, encoding->cpus ? encoding->cpus : &hardware->online);
    } else if (!wanted.everywhere) {
        wanted.cpus = encoding->cpus ? *encoding->cpus : wanted.within;
    }

    VECTOR_FOR_EACH (known, &hardware->pmus)
        if (same_pmu(*known, &wanted))
            return *known;

    struct pmu_unit *pmu = malloc(sizeof *pmu);
    if (!pmu || !VECTOR_PUSH(&hardware->pmus, pmu)) {
        free(pmu);
        return NULL;
    }
    *pmu = wanted;
    return pmu;
}

bool pmu_unit_covers(const struct pmu_unit *pmu, int cpu)
{
    return pmu->everywhere || cpuset_has(&pmu->cpus, cpu);
}

static bool knows_every_online_cpu(const struct hardware *hardware)
{
    CPUSET_FOR_EACH (cpu, &hardware->online) {
        const struct cpu_place *place = topology_find(&hardware->topology, cpu);

        if (!place || place->core == PLACE_UNKNOWN)
            return false;
    }
    return true;
}

static bool refresh_topology(struct hardware *hardware)
{
    struct arena arena = {0};
    struct topology fresh;
    bool read = hardware->kernel->topology(&arena, &fresh, IGNORE_ERROR);

    /* The kernel no longer says where an offline CPU sits, but we remember. */
    for (size_t i = 0; read && i < fresh.count; i++) {
        const struct cpu_place *old = topology_find(&hardware->topology, fresh.cpus[i].cpu);

        if (old && fresh.cpus[i].core == PLACE_UNKNOWN) {
            fresh.cpus[i] = *old;
            fresh.cpus[i].type = arena_strdup(&arena, old->type);
        }
    }
    read &= !arena.failed;
    arena_free(read ? &hardware->topology_arena : &arena);
    if (read) {
        hardware->topology_arena = arena;
        hardware->topology = fresh;
    }
    return read;
}

bool hardware_refresh(struct hardware *hardware)
{
    const bool changed = !knows_every_online_cpu(hardware) && refresh_topology(hardware);

    VECTOR_FOR_EACH (item, &hardware->pmus) {
        struct pmu_unit *pmu = *item;
        struct cpuset cpus;

        if (pmu->everywhere || (pmu->confined && pmu->role != PMU_SHARED) ||
            !hardware->kernel->pmu_cpus(pmu->name, pmu->role == PMU_SHARED, &cpus))
            continue;
        if (pmu->role == PMU_SHARED)
            choose_domains(hardware, pmu, &cpus);
        else
            cpuset_unite(&pmu->cpus, &cpus);
    }
    return changed;
}

bool hardware_trial_target(const struct hardware *hardware, const struct scope *scope,
                           const struct pmu_unit *pmu, bool on_cpus, struct perf_target *out)
{
    *out = (struct perf_target){.pid = 0, .cpu = -1, .group_fd = -1};
    if (!on_cpus && pmu->role != PMU_SHARED)
        return true;
    CPUSET_FOR_EACH (cpu, &hardware->online) {
        if (pmu_unit_covers(pmu, cpu) && (pmu->role == PMU_SHARED || scope_has_cpu(scope, cpu))) {
            out->pid = -1;
            out->cpu = cpu;
            return true;
        }
    }
    return false;
}
