/* The cgroups' CPU limits, and why the threads that waited most did so. It comes after the
 * providers of threads, and asks only about threads that have waited. */
#include "countertop/base/clock.h"
#include "countertop/base/text.h"
#include "countertop/kernel/cgroup.h"
#include "countertop/kernel/cpu_control.h"
#include "sampler/providers/provider.h"

#define RECHECK_NS (2 * NS_PER_SECOND)  /* whether a cgroup has been given a limit */
#define SURVEY_NS  (10 * NS_PER_SECOND) /* for new limits, while their time is counted */
#define FORGET_NS  (60 * NS_PER_SECOND)

enum {
    NOTABLE_PERCENT = 2,  /* of the interval, spent waiting */
    SUSPECT_PERCENT = 20, /* that makes it worth a file to look for a first limit */
};

struct watched_cgroup {
    char *name;
    bool limited;
    bool in_scope; /* a thread of the scope has been seen in or below it */
    struct cpu_allowance allowance;
    uint64_t read_ns;
    uint64_t asked_ns;
    uint64_t
        throttled_until_ns; /* it counts as throttled, since a period can outlast an interval */
    uint64_t throttled_ns;  /* at the last reading */
    uint64_t throttled_total_ns;
};

struct holdups {
    struct provider provider;
    struct cpu_control control;
    struct hashmap cgroups; /* by the hash of the name */
    struct buffer path;
    uint64_t last_ns;
    uint64_t surveyed_ns;
    bool was_counting;
};

static struct holdups *holdups_of(struct provider *provider)
{
    return CONTAINER_OF(provider, struct holdups, provider);
}

static void refresh(const struct holdups *holdups, struct watched_cgroup *cgroup)
{
    const uint64_t now_ns = holdups->provider.with.interval->read_ns;
    const struct cpu_allowance before = cgroup->allowance;
    const bool has_baseline = cgroup->limited && cgroup->read_ns >= holdups->last_ns;
    const struct cpu_allowance *now = &cgroup->allowance;

    if (cgroup->read_ns && now_ns < cgroup->read_ns + (cgroup->limited ? 1 : RECHECK_NS))
        return;
    cgroup->read_ns = now_ns;
    cgroup->limited = cpu_control_read(&holdups->control, cgroup->name, &cgroup->allowance);
    /* If it has fallen, the cgroup has been made again. */
    cgroup->throttled_ns =
        now->throttled_ns - (now->throttled_ns < before.throttled_ns ? 0 : before.throttled_ns);
    if (has_baseline && now->throttled_periods > before.throttled_periods)
        cgroup->throttled_until_ns = now_ns + 2 * now->period_ns;
}

static struct watched_cgroup *watch(struct holdups *holdups, const char *name, size_t length)
{
    const uint64_t key = hash_bytes(name, length);
    struct watched_cgroup *cgroup = hashmap_put(&holdups->cgroups, &key, NULL);

    if (cgroup && !cgroup->name && !(cgroup->name = length ? strndup(name, length) : strdup("/"))) {
        hashmap_remove(&holdups->cgroups, &key);
        cgroup = NULL;
    }
    if (!note_allocation(holdups->provider.with.notes, cgroup))
        return NULL;
    cgroup->asked_ns = holdups->provider.with.interval->read_ns;
    refresh(holdups, cgroup);
    return cgroup;
}

static bool survey_one(const char *directory, void *context)
{
    struct holdups *holdups = context;
    const char *name = directory + holdups->control.mount.length;

    return watch(holdups, name, strlen(name));
}

/* The name of the innermost cgroup that throttles the thread, or "". */
static const char *find_limit(struct holdups *holdups, const struct thread_identity *who)
{
    const char *path = who->cgroup;
    const char *found = "";

    if (holdups->control.version_1)
        path = cpu_control_cgroup_of((struct task_id){who->pid, who->tid}, &holdups->path)
                   ? holdups->path.data
                   : "";
    /* Outside our cgroup namespace, a path starts with "/..". */
    for (const char *end = path; *path && !text_after(path, "/.."); end = strchrnul(end + 1, '/')) {
        struct watched_cgroup *cgroup = watch(holdups, path, (size_t)(end - path));

        if (!cgroup)
            break;
        cgroup->in_scope = true;
        if (cgroup->limited && cgroup->read_ns <= cgroup->throttled_until_ns)
            found = cgroup->name;
        if (!*end || !end[1])
            break;
    }
    return found;
}

/* Empty if it runs, or is not ours to know. */
static const char *find_function(struct holdups *holdups, const struct thread_identity *who)
{
    struct task_stat stat;

    return procfs_task_stat((struct task_id){who->pid, who->tid}, &stat) && stat.state == 'D' &&
                   procfs_read(&holdups->path, "/proc/%d/task/%d/wchan", who->pid, who->tid) &&
                   strcmp(holdups->path.data, "0") != 0
               ? holdups->path.data
               : "";
}

static int32_t slot_of(const struct interval *interval, enum figure_kind figure)
{
    for (int32_t slot = 0; slot < MAX_SPLIT_EVENTS; slot++)
        if (interval->slots.owners[slot] && interval->slots.owners[slot]->figure == figure)
            return slot;
    return NOT_SPLIT;
}

static uint64_t waited_ns_of(const struct interval *interval, const struct active_thread *thread,
                             int32_t slot)
{
    uint64_t waited_ns = 0;

    for (uint32_t number = thread->first_share; slot != NOT_SPLIT && number;) {
        const struct share *share = activity_share_at(&interval->threads, number);

        waited_ns += share->readings[slot].value;
        number = share->next;
    }
    return waited_ns;
}

static bool knows_a_limit(const struct holdups *holdups)
{
    for (size_t i = 0; i < holdups->cgroups.count; i++)
        if (((const struct watched_cgroup *)hashmap_value_at(&holdups->cgroups, i))->limited)
            return true;
    return false;
}

static void examine_threads(struct holdups *holdups, bool counting)
{
    struct interval *interval = holdups->provider.with.interval;
    const uint64_t percent_ns = (interval->read_ns - holdups->last_ns) / 100;
    const int32_t queue_slot = slot_of(interval, FIGURE_RUNQUEUE_TIME);
    const int32_t block_slot = slot_of(interval, FIGURE_BLOCKED_TIME);
    /* A new limit would otherwise wait for the survey, and all its time would come in one lump. In
     * version 1, asking costs a file for each thread. */
    const bool every_thread = counting && (holdups->provider.with.scope->kind != SCOPE_SYSTEM ||
                                           !holdups->control.version_1);
    const uint64_t queue_percent =
        holdups->control.version_1 && !knows_a_limit(holdups) ? SUSPECT_PERCENT : NOTABLE_PERCENT;
    size_t asked = 0;

    for (size_t i = 0; i < interval->threads.threads.count && asked < MAX_HOLDUPS; i++) {
        const struct active_thread *thread = hashmap_value_at(&interval->threads.threads, i);
        const struct thread_identity *who = &thread->who;
        const bool queued = waited_ns_of(interval, thread, queue_slot) > queue_percent * percent_ns;
        const bool blocked =
            waited_ns_of(interval, thread, block_slot) > NOTABLE_PERCENT * percent_ns;

        if (!who->tid || who->exited || !(queued || blocked || every_thread))
            continue;
        asked += blocked || holdups->control.version_1;

        const char *limit = queued || every_thread ? find_limit(holdups, who) : "";
        const char *function = blocked ? find_function(holdups, who) : "";
        const struct holdup holdup = {who->tid, who->pid, who->cgroup, queued ? limit : "",
                                      function};
        if (*holdup.limit || *holdup.function)
            note_allocation(holdups->provider.with.notes, interval_add_holdup(interval, &holdup));
    }
}

static void post(struct holdups *holdups, bool counting)
{
    const struct provider_setup *with = &holdups->provider.with;
    struct interval *interval = with->interval;
    const bool keeps = holdups->provider.counters.count || holdups->provider.dormant.count;
    uint64_t sum_ns = 0;

    for (size_t i = holdups->cgroups.count; i--;) {
        struct watched_cgroup *cgroup = hashmap_value_at(&holdups->cgroups, i);

        if (cgroup->limited && (holdups->provider.counters.count || counting))
            refresh(holdups, cgroup);
        if (!(keeps && cgroup->limited) && interval->read_ns > cgroup->asked_ns + FORGET_NS) {
            const uint64_t key = *(const uint64_t *)hashmap_key_at(&holdups->cgroups, i);

            free(cgroup->name);
            hashmap_remove(&holdups->cgroups, &key);
        }
    }
    for (size_t i = 0; i < holdups->cgroups.count; i++) {
        struct watched_cgroup *cgroup = hashmap_value_at(&holdups->cgroups, i);
        const struct cpu_limit limit = {cgroup->name, cgroup->allowance.quota_ns,
                                        cgroup->allowance.period_ns,
                                        .throttled_ns = counting ? cgroup->throttled_ns : 0};

        if (!cgroup->limited || !(cgroup->in_scope || with->scope->kind == SCOPE_SYSTEM) ||
            !(keeps || counting || interval->read_ns <= cgroup->throttled_until_ns))
            continue;
        sum_ns += limit.throttled_ns;
        cgroup->throttled_total_ns = keeps ? cgroup->throttled_total_ns + limit.throttled_ns : 0;
        note_allocation(with->notes,
                        interval_add_limit(interval, &limit, &cgroup->throttled_total_ns));
    }
    for (size_t i = 0; i < interval->counters.count; i++) {
        const struct counter *const *counter = hashmap_key_at(&interval->counters, i);
        struct counter_counts *counts = hashmap_value_at(&interval->counters, i);

        if ((*counter)->figure != FIGURE_THROTTLED_TIME)
            continue;
        counts->whole = count_exact(sum_ns, interval->read_ns - holdups->last_ns);
        /* The kernel's figure is of all CPUs. */
        if (with->scope->some_cpus)
            count_mark_partial(&counts->whole, 0);
    }
}

static bool wants_waits(const struct slots *slots)
{
    for (size_t slot = 0; slot < MAX_SPLIT_EVENTS; slot++)
        if (slots->owners[slot] && (slots->owners[slot]->figure == FIGURE_RUNQUEUE_TIME ||
                                    slots->owners[slot]->figure == FIGURE_BLOCKED_TIME))
            return true;
    return false;
}

/* The survey gives baselines, so that the very first interval shows who is throttled. */
static void read_all(struct provider *provider)
{
    struct holdups *holdups = holdups_of(provider);
    const bool counting = holdups->was_counting;
    const bool will_count = provider->counters.count > 0;

    if (counting || will_count || provider->dormant.count || wants_waits(provider->with.slots)) {
        if (!holdups->surveyed_ns)
            cpu_control_find(&holdups->control);
        if (holdups->control.mount.length &&
            (!holdups->surveyed_ns || (will_count && !counting) ||
             (counting && provider->with.interval->read_ns > holdups->surveyed_ns + SURVEY_NS))) {
            cgroup_walk(holdups->control.mount.data, survey_one, holdups);
            holdups->surveyed_ns = provider->with.interval->read_ns;
        }
        examine_threads(holdups, counting);
        post(holdups, counting);
    }
    holdups->was_counting = will_count;
    holdups->last_ns = provider->with.interval->read_ns;
}

static enum count_rows offer(const struct provider *provider, const struct counter *counter,
                             bool split)
{
    (void)provider;
    (void)split;
    return counter->figure == FIGURE_THROTTLED_TIME ? ROWS_SCOPE : ROWS_NONE;
}

static bool open_provider(struct provider *provider)
{
    holdups_of(provider)->cgroups = HASHMAP_OF(uint64_t, struct watched_cgroup);
    return true;
}

static void close_provider(struct provider *provider)
{
    struct holdups *holdups = holdups_of(provider);

    for (size_t i = 0; i < holdups->cgroups.count; i++)
        free(((struct watched_cgroup *)hashmap_value_at(&holdups->cgroups, i))->name);
    hashmap_free(&holdups->cgroups);
    buffer_free(&holdups->control.mount);
    buffer_free(&holdups->path);
}

const struct provider_kind holdups_provider = {
    .source = SOURCE_CGROUP,
    .size = sizeof(struct holdups),
    .open = open_provider,
    .close = close_provider,
    .offer = offer,
    .read = read_all,
};
