#include "sampler/perf/files.h"

#include <errno.h>
#include <inttypes.h>

/* For the terminal, logs, clients, /proc and the live profile. */
enum {
    MIN_SPARE_FILES = 32,
    MAX_SPARE_FILES = 512
};

size_t perf_files_budget(const struct perf_files *files)
{
    const size_t limit = (size_t)MIN(files->access.descriptor_limit, INT32_MAX);
    const size_t spare = MIN(MAX(limit / 16, MIN_SPARE_FILES), MAX_SPARE_FILES);

    return limit > spare ? limit - spare : 0;
}

bool perf_files_suffice(const struct perf_files *files, struct error *err)
{
    const size_t budget = perf_files_budget(files);
    const size_t spare = (size_t)MIN(files->access.descriptor_limit, INT32_MAX) - budget;

    if (files->needed <= budget)
        return true;
    error_fail(err, "these counters need %zu open files, and the limit is %" PRIu64,
               files->needed + spare, files->access.descriptor_limit);
    err->errnum = EMFILE;
    return error_remedy(err, "raise it with ulimit -n %zu, or count fewer events or CPUs",
                        files->needed + files->needed / 15 + spare);
}

void perf_files_anchor(struct perf_files *files, const struct perf_config *config, int fd)
{
    bool wanted = config->type == PERF_TYPE_TRACEPOINT;

    VECTOR_FOR_EACH (anchor, &files->anchors)
        wanted &= anchor->tracepoint != config->config;
    if (wanted && note_allocation(files->notes, VECTOR_PUSH(&files->anchors,
                                                            (struct anchor){config->config, fd})))
        files->open++;
    else
        files->kernel->close(fd);
}

static bool keep_or_close(struct perf_files *files, const struct anchor *anchor,
                          const counter_list *counters)
{
    VECTOR_FOR_EACH (counter, counters)
        if ((*counter)->event_count && (*counter)->events->config.type == PERF_TYPE_TRACEPOINT &&
            (*counter)->events->config.config == anchor->tracepoint)
            return true;
    files->kernel->close(anchor->fd);
    files->open--;
    return false;
}

void perf_files_keep_anchors(struct perf_files *files, const counter_list *counters)
{
    VECTOR_KEEP(anchor, &files->anchors, keep_or_close(files, anchor, counters));
    if (!files->anchors.count)
        VECTOR_FREE(&files->anchors);
}
