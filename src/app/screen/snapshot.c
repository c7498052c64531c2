#include "app/screen/snapshot.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "countertop/base/file.h"
#include "countertop/format/json.h"
#include "countertop/profile/live_stacks.h"
#include "countertop/view/functions.h"
#include "countertop/view/readout.h"

enum {
    MAX_HOST = 64,
    MAX_SUFFIX = 10000,
};

/* A log may name any host, so only plain characters of it are taken. */
static void write_stem(struct buffer *path, const char *directory, const struct frame *frame)
{
    const char *host = frame->schema->host;

    if (directory && *directory)
        buffer_printf(path, "%s%s", directory, text_ends_with(directory, "/") ? "" : "/");
    buffer_puts(path, "countertop-");
    for (size_t i = 0; host[i] && i < MAX_HOST; i++) {
        const bool plain =
            isascii(host[i]) && (isalnum(host[i]) || host[i] == '-' || host[i] == '.');

        buffer_putc(path, (char)(plain ? host[i] : '_'));
    }
    buffer_puts(path, readout_time(frame->time_ns, "-%Y%m%d-%H%M%S").text);
}

static int create_unique(struct buffer *path, const char *extension, struct error *err)
{
    const size_t stem = path->length;
    int fd = -1;

    for (int number = 1; fd < 0 && number <= MAX_SUFFIX; number++) {
        if (number > 1) {
            buffer_set_length(path, stem);
            buffer_printf(path, "-%d", number);
        }
        buffer_puts(path, extension);
        if (path->failed) {
            error_no_memory(err);
            break;
        }
        fd = file_create(path->data, FILE_NEW, 0666, err);
        if (fd < 0 && err->errnum != EEXIST)
            break;
    }
    return fd;
}

static bool save(const struct buffer *content, const char *extension, struct buffer *path,
                 struct error *err)
{
    if (content->failed)
        return error_no_memory(err);

    const int fd = create_unique(path, extension, err);
    bool ok = fd >= 0 && file_write(fd, path->data, content->data, content->length, err);

    if (fd >= 0 && close(fd) != 0 && ok)
        ok = error_system(err, errno, "cannot write %s", path->data);
    if (fd >= 0 && !ok)
        file_remove(path->data);
    if (!ok && !*err->remedy)
        error_remedy(err, "--snapshot-dir names another place");
    return ok;
}

bool snapshot_save(struct view *view, const struct grid *grid, const char *directory,
                   struct buffer *path, struct error *err)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (grid) {
        grid_to_text(grid, &text);
        buffer_putc(&text, '\n');
        view_describe(view, grid->glyphs->charset, &text);
        buffer_puts(&text,
                    "\nMarks: ~ estimate, ? not counted, - not counted on this row, * model\n");
    } else if (view_whole_frame(view)) {
        json_write_frame(&text, view_whole_frame(view));
    } else {
        return error_no_memory(err);
    }
    write_stem(path, directory, view_frame(view));

    return save(&text, grid ? ".txt" : ".json", path, err);
}

bool snapshot_save_flame_graph(struct view *view, const char *directory, struct buffer *path,
                               struct error *err)
{
    const struct function_report *report = view_functions(view);
    AUTO(buffer_free) struct buffer title = {0};
    AUTO(buffer_free) struct buffer picture = {0};

    view_title_functions(view, &title);
    if (report->lost)
        buffer_printf(&title, ", %" PRIu64 " lost", report->lost);
    live_stacks_write_svg(report->stacks, report->count, report->is_time, buffer_text(&title),
                          report->note, &picture);
    write_stem(path, directory, view_frame(view));

    return save(&picture, ".svg", path, err);
}
