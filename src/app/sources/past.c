#include "app/sources/past.h"

#include "app/messages.h"
#include "countertop/base/file.h"
#include "countertop/frame/sum.h"

struct moment_context past_context(const struct archive *archive, int fd)
{
    return (struct moment_context){
        .eras = archive_eras(archive),
        .latest = file_is_directory(fd),
    };
}

static bool has_a_frame(struct archive *archive, struct error *err)
{
    struct update update;

    do
        archive_next(archive, &update);
    while (update.kind != UPDATE_FRAME && update.kind != UPDATE_END);
    frame_unref(update.frame);
    if (update.kind == UPDATE_FRAME)
        return archive_seek(archive, 0, err);
    if (!update.failed)
        return error_usage(err, "there are no frames in that range");
    *err = update.message;
    return false;
}

bool past_confine(struct archive *archive, int fd, const char *from, const char *to,
                  struct error *err)
{
    struct range range;

    return (!from && !to) ||
           (moment_parse_range(from, to, past_context(archive, fd), &range, err) &&
            archive_confine(archive, range, err) && has_a_frame(archive, err));
}

const struct frame *past_sum(struct archive *archive, const struct frame_watcher *watcher,
                             struct error *err)
{
    struct sum *sum = sum_new();
    struct update update = {0};
    bool ok = sum || error_no_memory(err);

    while (ok && update.kind != UPDATE_END) {
        archive_next(archive, &update);
        if (update.failed)
            *err = update.message;
        else if (*update.message.cause)
            report_warning("%s", update.message.cause);
        ok = !update.failed && (!update.frame || sum_add(sum, update.frame, err));
        if (ok && update.frame && watcher)
            ok = watcher->see(watcher->context, update.frame, err);
        frame_unref(update.frame);
    }

    const struct frame *frame = ok ? sum_frame(sum, err) : NULL;
    sum_free(sum);
    return frame;
}
