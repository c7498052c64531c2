#include "countertop/kernel/cpu_control.h"

#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>

#include "countertop/base/clock.h"
#include "countertop/base/number.h"
#include "countertop/base/text.h"
#include "countertop/kernel/cgroup.h"
#include "kernel/pseudo_file.h"

void cpu_control_find(struct cpu_control *out)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char line[2 * PATH_MAX];
    struct mntent entry;
    bool found = false;

    while (mounts && !found && getmntent_r(mounts, &entry, line, sizeof line))
        found = strcmp(entry.mnt_type, "cgroup") == 0 && hasmntopt(&entry, "cpu");
    if (mounts)
        endmntent(mounts);
    out->version_1 = found;
    if (found)
        buffer_puts(&out->mount, entry.mnt_dir);
    else
        cgroup_mount_point(&out->mount);
}

static bool scan(const char *text, uint64_t unit, uint64_t *out)
{
    if (!text || !number_scan(&text, out))
        return false;
    *out *= unit;
    return true;
}

/* Without a limit, the quota is "max" or -1. */
bool cpu_control_read(const struct cpu_control *control, const char *cgroup,
                      struct cpu_allowance *out)
{
    const char *mount = buffer_text(&control->mount);
    const bool old = control->version_1;
    struct buffer text = {0};
    const bool found =
        *mount &&
        procfs_read(&text, "%s%s/%s", mount, cgroup, old ? "cpu.cfs_quota_us" : "cpu.max") &&
        scan(text.data, NS_PER_US, &out->quota_ns) &&
        (!old || procfs_read(&text, "%s%s/cpu.cfs_period_us", mount, cgroup)) &&
        scan(strchr(text.data, ' ') ? strchr(text.data, ' ') + 1 : text.data, NS_PER_US,
             &out->period_ns) &&
        procfs_read(&text, "%s%s/cpu.stat", mount, cgroup) &&
        scan(pseudo_file_field(text.data, "nr_throttled "), 1, &out->throttled_periods) &&
        scan(pseudo_file_field(text.data, old ? "throttled_time " : "throttled_usec "),
             old ? 1 : NS_PER_US, &out->throttled_ns);

    buffer_free(&text);
    return found;
}

/* Each line is "NUMBER:CONTROLLER,...:PATH". */
bool cpu_control_cgroup_of(struct task_id task, struct buffer *out)
{
    struct buffer text = {0};

    buffer_clear(out);
    procfs_read(&text, "/proc/%d/task/%d/cgroup", task.pid, task.tid);
    for (char *rest = text.data, *line; !out->length && (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");

        char *controllers = strsep(&line, ":");
        for (const char *name; line && (name = strsep(&controllers, ","));)
            if (strcmp(name, "cpu") == 0)
                buffer_puts(out, line);
    }
    buffer_free(&text);
    return out->length;
}
