/* countertop report: what a recording holds. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "app/messages.h"
#include "app/progress.h"
#include "app/subcommands/record_file.h"
#include "app/subcommands/subcommands.h"
#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/number.h"
#include "countertop/profile/report.h"

#define PROGRESS_STEP_NS (200 * NS_PER_MS)

enum {
    TERMINAL_ROWS = 20
};

struct paced_progress {
    struct progress line;
    uint64_t next_ns;
};

static void show_progress(uint64_t done, uint64_t size, void *context)
{
    struct paced_progress *progress = context;
    const uint64_t now = clock_monotonic_ns();
    AUTO(buffer_free) struct buffer text = {0};

    if (now < progress->next_ns)
        return;
    buffer_printf(&text, "reading: %sB", number_shorten((double)done).text);
    /* A pipe has no size, and a file that is being recorded outgrows it. */
    if (size && done <= size)
        buffer_printf(&text, " of %sB, %" PRIu64 "%%", number_shorten((double)size).text,
                      done * 100 / size);
    progress_show(&progress->line, buffer_text(&text));
    progress->next_ns = now + PROGRESS_STEP_NS;
}

static bool to_standard_output(const struct options *options)
{
    return !options->output || strcmp(options->output, "-") == 0;
}

static struct report_request make_request(const struct options *options,
                                          struct paced_progress *progress)
{
    const enum report_format format = report_format_for(options->format, options->output);
    const bool on_terminal =
        format == REPORT_TEXT && to_standard_output(options) && isatty(STDOUT_FILENO);

    return (struct report_request){
        .format = format,
        .by = options->by,
        .study = options->study,
        .event = options->only_event,
        .filter = options->filter,
        .top = options->top
                   ?: on_terminal ? TERMINAL_ROWS
                                  : 0,
        .charset = charset_of_locale(),
        .progress = show_progress,
        .context = progress,
    };
}

static int open_input(const char *path, struct error *err)
{
    if (strcmp(path, "-") == 0)
        return STDIN_FILENO;

    const int fd = file_open(path, err);
    if (fd < 0 && err->errnum == ENOENT)
        error_remedy(err, "make one with countertop record, or name another with -i");
    return fd;
}

static bool check_output(const char *input, const struct options *options, struct error *err)
{
    return to_standard_output(options) ||
           !file_is_same(strcmp(input, "-") ? input : "/dev/stdin", options->output) ||
           error_usage(err, "%s is the recording: the report would overwrite it", options->output);
}

static bool read_input(const struct options *options, struct report *report, struct error *err)
{
    const char *path = options->input ?: DEFAULT_RECORDING;
    AUTO(file_close) int fd = open_input(path, err);
    return fd >= 0 && check_output(path, options, err) &&
           report_read(report, fd, strcmp(path, "-") ? path : "standard input", err);
}

static int write_output(const struct options *options, const struct report *report)
{
    struct buffer text = {0};

    report_write(report, &text);
    const int status = save_and_free(&text, options->output);
    for (size_t i = 0; report_warning_at(report, i); i++)
        report_warning("%s", report_warning_at(report, i));
    return status;
}

int report_main(const struct options *options)
{
    struct paced_progress progress = {.next_ns = clock_monotonic_ns() + PROGRESS_STEP_NS};
    const struct report_request request = make_request(options, &progress);
    struct error err;
    struct report *report = report_open(&request, &err);
    const bool ok = report && read_input(options, report, &err);

    progress_clear(&progress.line);

    const int status = ok ? write_output(options, report) : report_error(&err);
    report_close(report);
    return status;
}
