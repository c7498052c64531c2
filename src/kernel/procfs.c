#include "countertop/kernel/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/limits.h"
#include "countertop/base/number.h"
#include "countertop/base/text.h"
#include "kernel/pseudo_file.h"

bool procfs_read(struct buffer *out, const char *format, ...)
{
    char path[PATH_MAX];

    FORWARD_FORMAT(format, vsnprintf, path, sizeof path);
    return pseudo_file_read(path, out);
}

long procfs_setting(const char *name, long otherwise)
{
    AUTO(buffer_free) struct buffer text = {0};

    return procfs_read(&text, "/proc/sys/%s", name) ? strtol(text.data, NULL, 10) : otherwise;
}

static uint64_t ticks_to_ns(uint64_t ticks)
{
    return ticks * (NS_PER_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

/* Reads the next word as a number; one that is not, or is negative, reads as 0. */
static bool next_number(const char **at, uint64_t *out)
{
    *at += strspn(*at, " \t");
    if (!**at || **at == '\n')
        return false;
    if (!number_scan(at, out))
        *out = 0;
    *at += strcspn(*at, " \t\n");
    return true;
}

/* From the kernel's include/linux/sched.h. */
#define PF_EXITING 0x4
#define PF_KTHREAD 0x200000

bool procfs_parse_stat(const char *text, struct task_stat *out)
{
    /* Field numbers as in proc(5). */
    enum {
        STATE = 3,
        PARENT,
        FLAGS = 9,
        MINOR,
        MAJOR = 12,
        USER = 14,
        SYSTEM,
        START = 22,
        CPU = 39
    };
    /* The name may itself hold parentheses, spaces and digits. */
    const char *open = strchr(text, '(');
    const char *at = strrchr(text, ')');
    uint64_t field[CPU + 1];

    if (!open || !at || at < open || at[1] != ' ' || !at[2])
        return false;
    *out = (struct task_stat){.state = at[2]};
    memcpy(out->comm, open + 1, MIN((size_t)(at - open - 1), sizeof out->comm - 1));
    at++;
    for (size_t i = STATE; i <= CPU; i++)
        if (!next_number(&at, &field[i]))
            return false;
    out->exiting = field[FLAGS] & PF_EXITING;
    out->of_kernel = field[FLAGS] & PF_KTHREAD;
    out->parent = (pid_t)MIN(field[PARENT], INT32_MAX);
    out->minor_faults = field[MINOR];
    out->major_faults = field[MAJOR];
    out->busy_ns = ticks_to_ns(field[USER] + field[SYSTEM]);
    out->user_ns = ticks_to_ns(field[USER]);
    out->start_ns = ticks_to_ns(field[START]);
    out->cpu = (int32_t)MIN(field[CPU], MAX_CPUS - 1);
    return true;
}

bool procfs_task_stat(struct task_id task, struct task_stat *out)
{
    AUTO(buffer_free) struct buffer text = {0};
    return procfs_read(&text, "/proc/%d/task/%d/stat", task.pid, task.tid) &&
           procfs_parse_stat(text.data, out);
}

/* The number in `column`, from 0, of the line with that key. */
static bool status_number(const char *text, const char *key, int column, uint64_t *out)
{
    const char *at = pseudo_file_field(text, key);

    for (; at && column >= 0; column--)
        if (!next_number(&at, out))
            return false;
    return at;
}

bool procfs_parse_status(const char *text, struct task_status *out)
{
    uint64_t pid;
    uint64_t uid;
    uint64_t voluntary;
    uint64_t forced;

    if (!status_number(text, "Tgid:", 0, &pid) || !status_number(text, "Uid:", 1, &uid) ||
        !status_number(text, "voluntary_ctxt_switches:", 0, &voluntary) ||
        !status_number(text, "nonvoluntary_ctxt_switches:", 0, &forced))
        return false;
    *out =
        (struct task_status){(pid_t)MIN(pid, INT32_MAX), (uid_t)uid, voluntary + forced, voluntary};
    return true;
}

bool procfs_task_status(pid_t tid, struct task_status *out)
{
    AUTO(buffer_free) struct buffer text = {0};
    return procfs_read(&text, "/proc/%d/status", tid) && procfs_parse_status(text.data, out);
}

bool procfs_task_schedule(struct task_id task, struct task_schedule *out)
{
    AUTO(buffer_free) struct buffer text = {0};
    const bool found = procfs_read(&text, "/proc/%d/task/%d/schedstat", task.pid, task.tid);
    const char *at = buffer_text(&text);

    /* A kernel that does not keep the figures prints zeros. */
    return found && next_number(&at, &out->busy_ns) && next_number(&at, &out->waited_ns) &&
           next_number(&at, &out->turns) && out->turns;
}

bool procfs_is_ours(struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};
    const bool found = procfs_read(&text, "/proc/self/status");
    /* Our id in its namespace, and then in each one below. */
    const char *ids = found ? pseudo_file_field(text.data, "NSpid:") : NULL;
    const bool foreign = found
                             ? ids && (ids += strspn(ids, "\t "), ids[strcspn(ids, "\t\n")] == '\t')
                             : errno == ENOENT;

    if (!foreign)
        return true;
    error_fail(err, "/proc does not show this PID namespace, so its threads cannot be found");
    return error_remedy(err, "mount it anew, as unshare --mount-proc does");
}

bool procfs_task_cgroup(struct task_id task, struct buffer *out)
{
    const char *path = procfs_read(out, "/proc/%d/task/%d/cgroup", task.pid, task.tid)
                           ? pseudo_file_field(out->data, "0::")
                           : NULL;

    if (!path)
        return false;
    buffer_consume(out, (size_t)(path - out->data));
    buffer_set_length(out, strcspn(out->data, "\n"));
    return true;
}

size_t procfs_arguments(pid_t pid, char *out, size_t size)
{
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/cmdline", pid);

    AUTO(file_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = fd < 0 ? 0 : read(fd, out, size);

    return (size_t)MAX(length, 0);
}

/* In doubt, yes. The kernel shows the option only when it is on, and the last mount is on top. */
bool procfs_hides_processes(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    char line[2 * PATH_MAX];
    struct mntent entry;
    bool hides = true;

    if (!mounts)
        return true;
    while (getmntent_r(mounts, &entry, line, sizeof line))
        if (strcmp(entry.mnt_dir, "/proc") == 0)
            hides = hasmntopt(&entry, "hidepid");
    endmntent(mounts);
    return hides;
}

bool procfs_next_cpu_time(const char **cursor, int *cpu, uint64_t *busy_ns)
{
    /* Guest time is already part of user time, and stolen time was not ours. */
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IOWAIT,
        IRQ,
        SOFTIRQ,
        FIELDS
    };

    for (const char *at; (at = text_after(*cursor, "cpu"));) {
        uint64_t field[FIELDS];
        uint64_t number;
        bool whole = number_scan(&at, &number) && number < MAX_CPUS;

        for (size_t i = 0; whole && i < FIELDS; i++)
            whole = next_number(&at, &field[i]);
        at = strchrnul(at, '\n');
        *cursor = at + (*at == '\n');
        if (whole) {
            *cpu = (int)number;
            *busy_ns = ticks_to_ns(field[USER] + field[NICE] + field[SYSTEM] + field[IRQ] +
                                   field[SOFTIRQ]);
            return true;
        }
    }
    return false;
}
