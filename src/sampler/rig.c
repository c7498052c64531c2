#include "sampler/rig.h"

#include <string.h>

#include "countertop/base/text.h"

/* For the terminal, logs, clients, /proc and the live profile. */
enum {
    LEAST_SPARE_DESCRIPTORS = 32,
    MOST_SPARE_DESCRIPTORS = 512
};

bool rig_init(struct rig *rig, const struct kernel *kernel, const struct scope *scope,
              struct error *err)
{
    struct cpuset possible;

    *rig = (struct rig){.kernel = kernel, .scope = scope, .access = kernel->access()};
    names_init(&rig->names);
    if (!kernel->possible_cpus(&possible, err) || !kernel->online_cpus(&rig->online, err) ||
        !kernel->topology(&rig->topology_arena, &rig->topology, err))
        return false;
    CPUSET_FOR_EACH (cpu, &possible)
        rig->cpu_limit = cpu + 1;
    return true;
}

void rig_free(struct rig *rig)
{
    if (rig->tracer)
        rig->tracer->ops->close(rig->tracer);
    VECTOR_FOR_EACH (pmu, &rig->pmus)
        free(*pmu);
    VECTOR_FREE(&rig->pmus);
    arena_free(&rig->topology_arena);
    names_free(&rig->names);
}

int32_t rig_socket_of(const struct rig *rig, int cpu)
{
    const struct cpu_place *place = topology_find(&rig->topology, cpu);

    return place ? place->socket : PLACE_UNKNOWN;
}

static bool has_cpu_of_socket(const struct rig *rig, const struct cpuset *cpus, int32_t socket)
{
    CPUSET_FOR_EACH (cpu, cpus)
        if (rig_socket_of(rig, cpu) == socket)
            return true;
    return false;
}

/* Keeps those CPUs of a shared PMU's mask whose domains are wanted. */
static void choose_domains(const struct rig *rig, struct pmu_unit *pmu, const struct cpuset *mask)
{
    pmu->cpus = (struct cpuset){0};
    CPUSET_FOR_EACH (cpu, mask) {
        const int32_t socket = rig_socket_of(rig, cpu);

        if ((!pmu->confined || has_cpu_of_socket(rig, &pmu->within, socket)) &&
            !(pmu->per_package && has_cpu_of_socket(rig, &pmu->cpus, socket)))
            cpuset_add(&pmu->cpus, cpu);
    }
}

static bool same_pmu(const struct pmu_unit *a, const struct pmu_unit *b)
{
    return a->role == b->role && strcmp(a->name, b->name) == 0 &&
           a->per_package == b->per_package && cpuset_equal(&a->within, &b->within);
}

struct pmu_unit *rig_pmu(struct rig *rig, const struct encoding *encoding, bool per_package)
{
    struct pmu_unit wanted = {
        .role = encoding->role,
        .everywhere = encoding->role == PMU_SOFTWARE || !encoding->cpus,
    };

    text_copy(wanted.name, sizeof wanted.name,
              encoding->role == PMU_SOFTWARE ? "software" : encoding->pmu);
    if (encoding->role == PMU_SHARED) {
        wanted.everywhere = false;
        wanted.per_package = per_package;
        wanted.confined = encoding->within;
        if (encoding->within)
            wanted.within = *encoding->within;
        choose_domains(rig, &wanted, encoding->cpus ? encoding->cpus : &rig->online);
    } else if (encoding->role == PMU_CORE && encoding->cpus) {
        wanted.cpus = *encoding->cpus;
    }

    VECTOR_FOR_EACH (known, &rig->pmus)
        if (same_pmu(*known, &wanted))
            return *known;

    struct pmu_unit *pmu = malloc(sizeof *pmu);
    if (!pmu || !VECTOR_PUSH(&rig->pmus, pmu)) {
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

static bool knows_every_online_cpu(const struct rig *rig)
{
    CPUSET_FOR_EACH (cpu, &rig->online) {
        const struct cpu_place *place = topology_find(&rig->topology, cpu);

        if (!place || place->core == PLACE_UNKNOWN)
            return false;
    }
    return true;
}

static bool refresh_topology(struct rig *rig)
{
    struct arena arena = {0};
    struct topology fresh;
    struct error ignored;
    bool read = rig->kernel->topology(&arena, &fresh, &ignored);

    /* The kernel no longer says where an offline CPU sits, but we remember. */
    for (size_t i = 0; read && i < fresh.count; i++) {
        const struct cpu_place *old = topology_find(&rig->topology, fresh.cpus[i].cpu);

        if (old && fresh.cpus[i].core == PLACE_UNKNOWN) {
            fresh.cpus[i] = *old;
            fresh.cpus[i].type = arena_strdup(&arena, old->type);
        }
    }
    read &= !arena.failed;
    arena_free(read ? &rig->topology_arena : &arena);
    if (read) {
        rig->topology_arena = arena;
        rig->topology = fresh;
    }
    return read;
}

bool rig_refresh(struct rig *rig)
{
    const bool changed = !knows_every_online_cpu(rig) && refresh_topology(rig);

    VECTOR_FOR_EACH (item, &rig->pmus) {
        struct pmu_unit *pmu = *item;
        struct cpuset cpus;

        if (pmu->everywhere || !rig->kernel->pmu_cpus(pmu->name, pmu->role == PMU_SHARED, &cpus))
            continue;
        if (pmu->role == PMU_SHARED)
            choose_domains(rig, pmu, &cpus);
        else
            cpuset_unite(&pmu->cpus, &cpus);
    }
    return changed;
}

bool rig_counts_on_cpus(const struct rig *rig)
{
    return rig->engine == ENGINE_BPF || rig->engine == ENGINE_NONE ||
           (rig->engine == ENGINE_TASKS && rig->cpus_allowed && rig->scope->kind == SCOPE_SYSTEM);
}

size_t rig_descriptor_budget(const struct rig *rig)
{
    const size_t limit = (size_t)MIN(rig->access.descriptor_limit, INT32_MAX);
    const size_t spare = MIN(MAX(limit / 16, LEAST_SPARE_DESCRIPTORS), MOST_SPARE_DESCRIPTORS);

    return limit > spare ? limit - spare : 0;
}

bool rig_trial_target(const struct rig *rig, const struct pmu_unit *pmu, bool on_cpus,
                      struct perf_target *out)
{
    *out = (struct perf_target){.pid = 0, .cpu = -1, .group_fd = -1};
    if (!on_cpus && pmu->role != PMU_SHARED)
        return true;
    CPUSET_FOR_EACH (cpu, &rig->online) {
        if (pmu_unit_covers(pmu, cpu) &&
            (pmu->role == PMU_SHARED || scope_has_cpu(rig->scope, cpu))) {
            out->pid = -1;
            out->cpu = cpu;
            return true;
        }
    }
    return false;
}
