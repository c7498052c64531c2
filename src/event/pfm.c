#include "event/pfm.h"

#include <errno.h>

#include "config.h"

#if HAVE_LIBPFM

#include <perfmon/pfmlib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "countertop/base/macros.h"
#include "countertop/base/text.h"
#include "event/syntax.h"

/* The library's pfm_perf_encode_arg_t, whose header clashes with the kernel's own. */
struct encode_request {
    struct perf_event_attr *attr;
    char **full_name;
    size_t size;
    int index, cpu, flags, padding;
};

/* Where libpfm4 4.13 contradicts Intel's list for Sapphire Rapids, and would count something else.
 * A release with another code is left alone. */
static const struct erratum {
    const char *name;
    uint16_t its_code;
    uint32_t config, config1;
} errata[] = {
    {"spr::ARITH:IDIV_ACTIVE:", 0x08b0, 0x10008b0, 0},
    {"spr::ARITH:INT_DIVIDER_ACTIVE:", 0x08b0, 0x10008b0, 0},
    {"spr::CPU_CLK_UNHALTED:THREAD:", 0x0200, 0x003c, 0},
    {"spr::EXE:AMX_BUSY:", 0x02b7, 0x02b7, 0},
    {"spr::INST_RETIRED:ANY:", 0x01c0, 0x00c0, 0},
    {"spr::INT_MISC:UNKNOWN_BRANCH_CYCLES:", 0x07ad, 0x40ad, 0x7},
    {"spr::MEM_TRANS_RETIRED:STORE_SAMPLE:", 0x03cd, 0x02cd, 0},
    {"spr::TOPDOWN:BACKEND_BOUND_SLOTS:", 0x0200, 0x02a4, 0},
    {"spr::TOPDOWN:BAD_SPEC_SLOTS:", 0x0400, 0x04a4, 0},
    {"spr::TOPDOWN:BR_MISPREDICT_SLOTS:", 0x0800, 0x08a4, 0},
    {"spr::TOPDOWN:MEMORY_BOUND_SLOTS:", 0x1000, 0x10a4, 0},
    {"spr::UOPS_RETIRED:MS:", 0x08c2, 0x04c2, 0x8},
};

/* The low 16 bits are the event and its unit mask; a counter mask that the user chose stays. */
static void correct(const char *full_name, struct perf_event_attr *attr)
{
    ARRAY_FOR_EACH (known, errata) {
        if (!text_after(full_name, known->name) || (uint16_t)attr->config != known->its_code)
            continue;
        attr->config ^= known->its_code;
        attr->config |= attr->config >> 24 ? (uint16_t)known->config : known->config;
        attr->config1 = known->config1;
    }
}

static bool started(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    /* A second call only repeats the first one's answer. */
    pthread_mutex_lock(&lock);
    const int status = pfm_initialize();
    pthread_mutex_unlock(&lock);
    return status == PFM_SUCCESS;
}

bool pfm_encode(const char *name, struct perf_config *out, struct error *err)
{
    union perf_attr room = {.fields.size = sizeof room.fields};
    const struct perf_event_attr *attr = &room.fields;
    char *full_name = NULL;
    struct encode_request request = {
        .attr = &room.fields, .full_name = &full_name, .size = sizeof request};

    if (!started())
        return error_unknown(err, "unknown event");

    const int status =
        pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &request);
    if (full_name)
        correct(full_name, &room.fields);
    free(full_name);
    if (status == PFM_ERR_NOMEM)
        return error_no_memory(err);
    if (status == PFM_ERR_NOTFOUND || status == PFM_ERR_ATTR || status == PFM_ERR_INVAL)
        return error_unknown(err, "unknown event");
    if (status != PFM_SUCCESS) {
        error_usage(err, "libpfm4 refuses it: %s", pfm_strerror(status));
        err->errnum = status == PFM_ERR_NOTSUPP ? ENODEV : 0;
        return false;
    }

    /* Unasked, the library leaves out guests and the hypervisor, which some PMUs cannot do. */
    *out = (struct perf_config){
        .type = attr->type,
        .config = attr->config,
        .config1 = attr->config1,
        .config2 = attr->config2,
        .period = attr->freq ? 0 : attr->sample_period,
        .frequency = attr->freq ? attr->sample_freq : 0,
        .precise_ip = attr->precise_ip,
        .exclude_user = attr->exclude_user,
        .exclude_kernel = attr->exclude_kernel,
        .exclude_hv = attr->exclude_hv && (attr->exclude_user || attr->exclude_kernel),
        .exclude_host = attr->exclude_host,
        .exclude_guest = attr->exclude_guest && strcasestr(name, ":mh"),
        .pinned = attr->pinned,
        .exclusive = attr->exclusive,
    };
    return true;
}

/* Moves `pmu`, zeroed at first, to the next one that this processor has. */
static bool next_pmu(pfm_pmu_info_t *pmu)
{
    /* The library may know more PMUs than the header did. */
    for (unsigned id = pmu->pmu + 1; id < 2 * PFM_PMU_MAX; id++) {
        *pmu = (pfm_pmu_info_t){.size = sizeof *pmu};
        if (pfm_get_pmu_info((pfm_pmu_t)id, pmu) == PFM_SUCCESS && pmu->is_present &&
            pmu->type != PFM_PMU_TYPE_OS_GENERIC)
            return true;
    }
    return false;
}

bool pfm_encode_everywhere(const char *name, pfm_encoding_visitor *visit, void *context)
{
    const char *separator = strstr(name, "::");

    for (pfm_pmu_info_t pmu = {0}; started() && next_pmu(&pmu);) {
        char qualified[MAX_EVENT_TEXT + 64];
        struct perf_config config;

        snprintf(qualified, sizeof qualified, "%s::%s", pmu.name, separator ? separator + 2 : name);
        if ((!separator || strcasecmp(qualified, name) == 0) &&
            pfm_encode(qualified, &config, IGNORE_ERROR) &&
            !visit(&config, pmu.pmu == PFM_PMU_INTEL_X86_ARCH, context))
            return false;
    }
    return true;
}

static bool unit_mask(int event, int index, pfm_event_attr_info_t *out)
{
    *out = (pfm_event_attr_info_t){.size = sizeof *out};
    return pfm_get_event_attr_info(event, index, PFM_OS_NONE, out) == PFM_SUCCESS &&
           out->type == PFM_ATTR_UMASK;
}

bool pfm_claims(const char *event, const char *word)
{
    pfm_event_info_t info = {.size = sizeof info};
    pfm_event_attr_info_t mask;
    const int index = started() ? pfm_find_event(event) : -1;

    if (index < 0 || pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
        return false;
    for (int i = 0; i < info.nattrs; i++)
        if (unit_mask(index, i, &mask) && strcasecmp(mask.name, word) == 0)
            return true;
    return strcmp(word, "e") == 0; /* edge detection */
}

struct pfm_listing {
    struct arena *arena;
    event_visitor *visit;
    void *context;
};

static bool visit_event(const struct pfm_listing *walk, const pfm_pmu_info_t *pmu, int index)
{
    pfm_event_info_t info = {.size = sizeof info};
    pfm_event_attr_info_t mask;
    struct event_entry entry = {.source = "libpfm4", .alias = ""};

    if (pfm_get_event_info(index, PFM_OS_NONE, &info) != PFM_SUCCESS)
        return true;

    const char *name = pfm_find_event(info.name) == index
                           ? info.name
                           : arena_printf(walk->arena, "%s::%s", pmu->name, info.name);
    for (int i = 0; name && i < info.nattrs; i++) {
        if (!unit_mask(index, i, &mask))
            continue;
        entry.name = arena_printf(walk->arena, "%s:%s", name, mask.name);
        entry.description = mask.desc ? mask.desc : "";
        if (!entry.name || !walk->visit(&entry, walk->context))
            return false;
    }
    if (entry.name)
        return true;
    entry.name = name;
    entry.description = info.desc ? info.desc : "";
    return name && walk->visit(&entry, walk->context);
}

bool pfm_each(struct arena *arena, event_visitor *visit, void *context)
{
    const struct pfm_listing walk = {arena, visit, context};

    if (!started())
        return true;

    for (pfm_pmu_info_t pmu = {0}; next_pmu(&pmu);)
        for (int index = pmu.first_event; index >= 0; index = pfm_get_event_next(index))
            if (!visit_event(&walk, &pmu, index))
                return false;
    return true;
}

#else

bool pfm_encode(UNUSED const char *name, UNUSED struct perf_config *out, struct error *err)
{
    return error_unknown(err, "unknown event");
}

bool pfm_encode_everywhere(UNUSED const char *name, UNUSED pfm_encoding_visitor *visit,
                           UNUSED void *context)
{
    return true;
}

bool pfm_claims(UNUSED const char *event, UNUSED const char *word)
{
    return false;
}

bool pfm_each(UNUSED struct arena *arena, UNUSED event_visitor *visit, UNUSED void *context)
{
    return true;
}

#endif
