/* Finds the threads of a scope by walking /proc or the cgroup file system. */
#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "countertop/base/file.h"
#include "countertop/base/hashmap.h"
#include "countertop/base/macros.h"
#include "countertop/base/number.h"
#include "countertop/kernel/cgroup.h"
#include "countertop/kernel/scope.h"

typedef VECTOR(pid_t) id_list;

static bool parse_id(const char *text, pid_t *id)
{
    uint64_t number;

    if (!number_parse_decimal(text, &number) || !number || number > INT32_MAX)
        return false;
    *id = (pid_t)number;
    return true;
}

/* Appends the numbered entries of a directory, which may have vanished. */
static bool list_directory(const char *path, id_list *out)
{
    DIR *directory = opendir(path);
    bool ok = true;
    pid_t id;

    if (!directory)
        return !is_shortage(errno);
    for (const struct dirent *entry; ok && (errno = 0, entry = readdir(directory));)
        if (parse_id(entry->d_name, &id))
            ok = VECTOR_PUSH(out, id);
    ok &= !is_shortage(errno);
    closedir(directory);
    return ok;
}

static bool add_process(pid_t pid, task_list *out)
{
    AUTO(vector_free) id_list tids = {0};

    bool ok = list_directory(path_printf("/proc/%d/task", pid).text, &tids);
    VECTOR_FOR_EACH (tid, &tids)
        ok = ok && VECTOR_PUSH(out, (struct task_id){pid, *tid});
    return ok;
}

static bool add_thread(pid_t tid, task_list *out)
{
    struct task_status status;

    if (!procfs_task_status(tid, &status))
        return !is_shortage(errno);
    return VECTOR_PUSH(out, (struct task_id){status.pid, tid});
}

struct kin {
    pid_t parent;
    enum {
        KIN_UNDECIDED,
        KIN_INSIDE,
        KIN_OUTSIDE
    } verdict;
};

static bool descends_from_scope(struct hashmap *family, pid_t pid)
{
    struct kin *kin = hashmap_get(family, &pid);

    if (kin && kin->verdict == KIN_UNDECIDED) {
        /* Decided before asking, in case reused ids have made a loop. */
        kin->verdict = KIN_OUTSIDE;
        if (descends_from_scope(family, kin->parent))
            kin->verdict = KIN_INSIDE;
    }
    return kin && kin->verdict == KIN_INSIDE;
}

static bool read_family(const struct scope *scope, const id_list *pids, struct hashmap *family)
{
    VECTOR_FOR_EACH (pid, pids) {
        struct kin *kin = hashmap_put(family, pid, NULL);
        struct task_stat stat;

        if (!kin)
            return false;
        if (procfs_task_stat((struct task_id){*pid, *pid}, &stat))
            *kin = (struct kin){stat.parent,
                                scope_has_name(scope, stat.comm) ? KIN_INSIDE : KIN_UNDECIDED};
        else if (is_shortage(errno))
            return false;
    }
    for (size_t i = 0; i < scope->id_count; i++) {
        struct kin *kin = hashmap_get(family, &scope->ids[i]);

        if (kin)
            kin->verdict = KIN_INSIDE;
    }
    return true;
}

static bool add_processes(const struct scope *scope, task_list *out)
{
    const bool everyone = scope->kind == SCOPE_SYSTEM;
    AUTO(hashmap_free) struct hashmap family = HASHMAP_OF(pid_t, struct kin);
    AUTO(vector_free) id_list pids = {0};
    bool ok = list_directory("/proc", &pids) && (everyone || read_family(scope, &pids, &family));

    VECTOR_FOR_EACH (pid, &pids)
        if (ok && (everyone || descends_from_scope(&family, *pid)))
            ok = add_process(*pid, out);
    return ok;
}

static bool add_cgroup_members(const char *directory, void *out)
{
    AUTO(buffer_free) struct buffer text = {0};
    bool ok = procfs_read(&text, "%s/cgroup.threads", directory) || !is_shortage(errno);
    pid_t tid;

    for (char *rest = text.data, *line; ok && (line = strsep(&rest, "\n"));)
        if (parse_id(line, &tid))
            ok = add_thread(tid, out);
    return ok;
}

static DEFINE_ORDER(compare_tasks, struct task_id, a->pid - b->pid ?: a->tid - b->tid);

static bool add_scope(const struct scope *scope, task_list *out)
{
    bool ok = true;

    if (scope->kind == SCOPE_CGROUP)
        ok = cgroup_walk(scope->cgroup_directory, add_cgroup_members, out);
    else if (scope->kind == SCOPE_THREADS)
        for (size_t i = 0; ok && i < scope->id_count; i++)
            ok = add_thread(scope->ids[i], out);
    else
        return add_processes(scope, out);
    VECTOR_SORT(out, compare_tasks);
    return ok;
}

bool scope_list_tasks(const struct scope *scope, task_list *out, struct error *err)
{
    out->count = 0;
    return add_scope(scope, out) || error_system(err, errno, "cannot list the threads");
}
