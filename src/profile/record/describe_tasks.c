#include <errno.h>
#include <sys/mman.h>

#include "countertop/base/file.h"
#include "countertop/base/hashmap.h"
#include "countertop/kernel/procfs.h"
#include "profile/perf_data/append.h"
#include "profile/record/describe.h"

struct file_key {
    uint64_t device;
    uint64_t inode;
};

struct describer {
    bool data_too;
    struct hashmap build_ids; /* most processes map the same few files */
    struct buffer text;
    struct buffer *out;
};

static struct build_id find_build_id(struct describer *describer, const struct mapped_file *file,
                                     uint64_t device)
{
    bool added;
    struct build_id *id =
        hashmap_put(&describer->build_ids, &(struct file_key){device, file->inode}, &added);

    if (id && added) {
        struct file_root root;
        AUTO(file_close) int fd = locate_in_place(file);

        if (fd < 0)
            fd = locate_through_process(file, &root);
        if (fd >= 0)
            *id = build_id_of_file(fd);
    }
    return id ? *id : (struct build_id){0};
}

/* Reads a number, and steps over the character that ends it. */
static uint64_t scan(char **at, int base)
{
    const uint64_t number = strtoull(*at, at, base);

    *at += **at != '\0';
    return number;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static void describe_mapping(struct describer *describer, pid_t pid, char *at)
{
    struct mapped_file file = {.pid = pid};

    file.start = scan(&at, 16);
    file.end = scan(&at, 16);
    if (strnlen(at, 4) < 4)
        return;

    const uint32_t protection = (at[0] == 'r' ? PROT_READ : 0U) | (at[1] == 'w' ? PROT_WRITE : 0U) |
                                (at[2] == 'x' ? PROT_EXEC : 0U);
    at += 4;
    if (!(protection & PROT_EXEC) && !describer->data_too)
        return;

    const uint64_t offset = scan(&at, 16);
    const uint64_t major = scan(&at, 16);
    const uint64_t device = major << 32 | scan(&at, 16);

    file.inode = scan(&at, 10);
    at += strspn(at, " ");
    file.path = *at ? at : "//anon";
    if (protection & PROT_EXEC && locate_is_file(file.path))
        file.id = find_build_id(describer, &file, device);
    append_mapping(describer->out, &file, offset, protection);
}

/* Through a thread that lives, since the first one may have ended. */
static bool describe_process(struct describer *describer, struct task_id task)
{
    char *rest;

    if (!procfs_read(&describer->text, "/proc/%d/task/%d/maps", task.pid, task.tid) ||
        !describer->text.length)
        return false;
    for (char *line = strtok_r(describer->text.data, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        describe_mapping(describer, task.pid, line);
    return true;
}

void describe_tasks(const struct sampling_plan *plan, const struct scope *scope, struct buffer *out)
{
    struct describer describer = {
        .data_too = plan->sources.items[0].attr.fields.mmap_data,
        .build_ids = HASHMAP_OF(struct file_key, struct build_id),
        .out = out,
    };
    AUTO(vector_free) task_list tasks = {0};
    pid_t described = 0;
    struct error err;

    out->failed |= !scope_list_tasks(scope, &tasks, &err) && err.errnum == ENOMEM;
    VECTOR_FOR_EACH (task, &tasks) {
        struct task_stat stat;

        if (!procfs_task_stat(*task, &stat))
            continue;
        /* A kernel worker's name is longer here than perf allows. */
        stat.comm[15] = '\0';
        append_thread_name(out, task->pid, task->tid, stat.comm);
        if (task->pid != described && describe_process(&describer, *task))
            described = task->pid;
    }
    out->failed |= describer.text.failed;
    hashmap_free(&describer.build_ids);
    buffer_free(&describer.text);
}
