/* Any bytes as a recording. The last one also chooses what is reported. */
#include "support/made_recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const keys[] = {"function", "thread", "cpu",     "event",  "page",
                                       "line",     "fetch",  "branch",  "level",  "contention",
                                       "remote",   "wait",   "callers", "callees"};
    const unsigned last = size ? data[size - 1] : 0;
    const unsigned choice = last % 128;
    const struct report_request request = {
        .format = (enum report_format)(choice % 4),
        .study = last == choice ? NULL : "off-cpu",
        .by = choice / 4 < COUNT_OF(keys) && choice % 4 <= REPORT_JSON ? keys[choice / 4] : NULL};
    struct buffer output = {0};
    struct error err;
    struct report *report = report_open(&request, &err);

    if (made_read(data, size, report, &err))
        report_write(report, &output);
    if (output.failed || !utf8_valid(buffer_text(&output)) || strchr(buffer_text(&output), '\033'))
        abort();
    buffer_free(&output);
    report_close(report);
    return 0;
}
