#include "countertop/kernel/scope.h"

#include <inttypes.h>
#include <string.h>

#include "countertop/base/macros.h"
#include "countertop/base/number.h"
#include "countertop/kernel/cgroup.h"
#include "countertop/kernel/machine.h"
#include "countertop/kernel/procfs.h"

static bool check_cpus(const char *text, const struct cpuset *present, struct cpuset *out,
                       struct error *err)
{
    if (!cpuset_parse(text, out, err))
        return false;
    if (!cpuset_count(out))
        return error_usage(err, "the list is empty");
    CPUSET_FOR_EACH (cpu, out)
        if (!cpuset_has(present, cpu))
            return error_usage(err, "there is no CPU %d", cpu);
    return true;
}

static bool resolve_cpus(const char *text, struct scope *scope, struct error *err)
{
    AUTO(buffer_free) struct buffer list = {0};
    struct cpuset present;

    if (!machine_present_cpus(&present, err))
        return false;
    scope->some_cpus = true;
    if (check_cpus(text, &present, &scope->cpus, err))
        return true;
    cpuset_format(&present, &list);
    error_context(err, "-C '%s'", text);
    return error_remedy(err, "this machine has CPUs %s", buffer_text(&list));
}

static bool add_id(struct scope *scope, uint64_t number, struct error *err)
{
    const char *what = scope->kind == SCOPE_THREADS ? "thread" : "process";
    struct task_status status;

    if (!number || number > INT32_MAX || !procfs_task_status((pid_t)number, &status)) {
        error_fail(err, "there is no %s %" PRIu64, what, number);
        return error_remedy(err, "ps -eLf lists those that are running");
    }
    if (scope->kind == SCOPE_PROCESSES && status.pid != (pid_t)number) {
        error_usage(err, "%" PRIu64 " is a thread of process %d", number, status.pid);
        return error_remedy(err, "use -t %" PRIu64 " or -p %d", number, status.pid);
    }
    if (!scope_has_id(scope, (pid_t)number))
        scope->ids[scope->id_count++] = (pid_t)number;
    return true;
}

/* A program's path stands for its name. A kernel thread's name may hold a slash too. */
static bool add_name(struct scope *scope, const char *word, size_t length, struct error *err)
{
    const char *base = *word == '/' || *word == '.' ? memrchr(word, '/', length) : NULL;
    const char *start = base ? base + 1 : word;
    const char *name = arena_strndup(
        &scope->arena, start, MIN(length - (size_t)(start - word), (size_t)MAX_PROCESS_NAME));

    if (!name)
        return error_no_memory(err);
    if (!*name)
        return error_usage(err, "-p '%.*s' names a directory, not a program", (int)length, word);
    if (scope_has_name(scope, name))
        return true;
    if (scope->name_count == MAX_SCOPE_NAMES) {
        error_usage(err, "-p takes at most %d names", MAX_SCOPE_NAMES);
        return error_remedy(err, "name a common ancestor, or use -G");
    }
    scope->names[scope->name_count++] = name;
    return true;
}

/* What has no letter, such as 12-15, is more likely a slip than a name. */
static bool is_name(const char *word, size_t length)
{
    return *word != '-' && strspn(word, "0123456789+-.:;") < length;
}

static bool resolve_ids(const char *text, struct scope *scope, struct error *err)
{
    /* Commas, or the white space that pidof and pgrep print. */
    static const char separators[] = ", \t\n";
    const char option = scope->kind == SCOPE_THREADS ? 't' : 'p';
    const char *at = text + strspn(text, separators);

    scope->ids = ARENA_NEW(&scope->arena, pid_t, strlen(text) / 2 + 1);
    if (!scope->ids)
        return error_no_memory(err);
    do {
        const char *word = at;
        const size_t length = strcspn(word, separators);
        const bool named = scope->kind == SCOPE_PROCESSES && is_name(word, length);
        uint64_t number = 0;

        if (!named && (!number_scan(&at, &number) || !strchr(separators, *at))) {
            error_usage(err, "-%c '%s' is not a list of ids%s", option, text,
                        option == 'p' ? " and names" : "");
            return error_remedy(err, "write them with commas between, as in -%c 812,%s", option,
                                option == 'p' ? "nginx" : "840");
        }
        if (!(named ? add_name(scope, word, length, err) : add_id(scope, number, err)))
            return false;
        at = word + length + strspn(word + length, separators);
    } while (*at);
    return true;
}

bool scope_resolve(const struct scope_request *request, struct scope *out, struct error *err)
{
    const int choices = !!request->pids + !!request->tids + !!request->cgroup + request->all;

    *out = (struct scope){.command = request->command};
    if (choices > 1) {
        error_usage(err, "-p, -t, -G and -a exclude each other");
        return error_remedy(err, "give one of them; only -C combines with the others");
    }
    if (request->cpus && !resolve_cpus(request->cpus, out, err))
        return false;
    if (request->pids || request->tids) {
        out->kind = request->pids ? SCOPE_PROCESSES : SCOPE_THREADS;
        return resolve_ids(request->pids ? request->pids : request->tids, out, err);
    }
    if (request->cgroup) {
        out->kind = SCOPE_CGROUP;
        return cgroup_find(request->cgroup, &out->arena, &out->cgroup, &out->cgroup_directory, err);
    }
    if (request->command && !request->all) {
        out->kind = SCOPE_COMMAND;
        out->ids = ARENA_NEW(&out->arena, pid_t, 1);
        out->id_count = 1;
        return out->ids || error_no_memory(err);
    }
    return true;
}

void scope_free(struct scope *scope)
{
    arena_free(&scope->arena);
}

bool scope_has_cpu(const struct scope *scope, int cpu)
{
    return !scope->some_cpus || cpuset_has(&scope->cpus, cpu);
}

bool scope_has_id(const struct scope *scope, pid_t id)
{
    return FIND(known, scope->ids, scope->id_count, *known == id);
}

bool scope_has_name(const struct scope *scope, const char *name)
{
    return FIND(known, scope->names, scope->name_count,
                strncmp(*known, name, MAX_PROCESS_NAME) == 0);
}

static void describe_ids(const struct scope *scope, const char *one, const char *several,
                         struct buffer *out)
{
    buffer_puts(out, scope->id_count == 1 && !scope->name_count ? one : several);
    for (size_t i = 0; i < scope->id_count; i++)
        buffer_printf(out, "%c%d", i ? ',' : ' ', scope->ids[i]);
    for (size_t i = 0; i < scope->name_count; i++)
        buffer_printf(out, "%c%s", i || scope->id_count ? ',' : ' ', scope->names[i]);
}

void scope_describe(const struct scope *scope, struct buffer *out)
{
    switch (scope->kind) {
    case SCOPE_SYSTEM:
        buffer_puts(out, scope->some_cpus ? "" : "system");
        break;
    case SCOPE_PROCESSES:
        describe_ids(scope, "process", "processes", out);
        break;
    case SCOPE_THREADS:
        describe_ids(scope, "thread", "threads", out);
        break;
    case SCOPE_CGROUP:
        buffer_printf(out, "cgroup %s", scope->cgroup);
        break;
    case SCOPE_COMMAND:
        buffer_printf(out, "command %s", scope->command[0]);
        break;
    }
    if (scope->some_cpus) {
        buffer_printf(out, "%sCPU%s ", scope->kind == SCOPE_SYSTEM ? "" : " on ",
                      cpuset_count(&scope->cpus) == 1 ? "" : "s");
        cpuset_format(&scope->cpus, out);
    }
}
