#include "support/made_recording.h"

#include <sys/mman.h>
#include <unistd.h>

#include "profile/perf_data/append.h"
#include "profile/record/sampling_plan.h"

static void add_events(struct buffer *file, const struct made_event *events)
{
    for (size_t i = 0; events[i].name; i++) {
        const union perf_attr attr = {
            .fields = {.type = events[i].type,
                       .config = events[i].config,
                       .config1 = events[i].config1,
                       .sample_period = events[i].period ?: 1,
                       .sample_type = TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR |
                                      PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT |
                                      PERF_SAMPLE_DATA_SRC,
                       .sample_id_all = true}};

        append_attr(file, &attr, plan_id_of_event(i));
        append_event_name(file, plan_id_of_event(i), events[i].name);
    }
}

void made_begin(struct buffer *file, const struct made_machine *machine)
{
    const struct mapped_file program = {.path = "/nowhere/program",
                                        .id = build_id_parse("c0ffee"),
                                        .pid = MADE_PID,
                                        .start = MADE_CODE,
                                        .end = MADE_CODE + 0x1000};

    append_file_header(file);
    add_events(file, machine->events);

    size_t start = append_begin_extras(file);
    if (machine->study)
        append_extra(file, EXTRA_STUDY, "%s", machine->study);
    for (unsigned i = 0; machine->functions[i]; i++)
        append_extra(file, EXTRA_SYMBOLS, "c0ffee\n%x 100 %s", 0x100 * i, machine->functions[i]);
    append_end(file, start);

    start = append_begin_feature(file, FEATURE_PMUS);
    append_u32(file, 2);
    append_u32(file, MADE_IBS_FETCH);
    append_string(file, "ibs_fetch");
    append_u32(file, MADE_IBS_OP);
    append_string(file, "ibs_op");
    append_end(file, start);

    append_text_feature(file, FEATURE_CPU_ID, machine->cpu_id ?: "");
    append_thread_name(file, MADE_PID, MADE_PID, machine->thread ?: "program");
    append_mapping(file, &program, 0, PROT_READ | PROT_EXEC);
}

void made_add(struct buffer *file, struct made_sample sample)
{
    const size_t start = append_begin(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    size_t callers = 0;

    while (callers < COUNT_OF(sample.callers) && sample.callers[callers])
        callers++;
    append_u64(file, plan_id_of_event(sample.event));
    append_u64(file, sample.ip);
    append_u32(file, MADE_PID);
    append_u32(file, sample.tid ?: MADE_PID);
    append_u64(file, sample.time ?: 1);
    append_u64(file, sample.address);
    append_u32(file, sample.cpu);
    append_u32(file, 0);
    append_u64(file, 2 + callers);
    append_u64(file, sample.cookie ? CONTEXT_USER_DEFERRED : PERF_CONTEXT_USER);
    append_u64(file, sample.cookie ?: sample.ip);
    buffer_add(file, sample.callers, callers * sizeof *sample.callers);
    append_u32(file, sizeof sample.ibs_caps + sizeof sample.ibs);
    append_u32(file, sample.ibs_caps);
    buffer_add(file, sample.ibs, sizeof sample.ibs);
    append_u64(file, sample.weight);
    append_u64(file, sample.data_source);
    append_end(file, start);
}

void made_rename(struct buffer *file, uint64_t time, const char *name)
{
    append_thread_name(file, MADE_PID, MADE_PID, name);
    memcpy(file->data + file->length - 3 * sizeof time, &time, sizeof time);
}

bool made_read(const void *bytes, size_t size, struct report *report, struct error *err)
{
    const int fd = memfd_create("recording", MFD_CLOEXEC);
    const bool ok = (pwrite(fd, bytes, size, 0) == (ssize_t)size || error_no_memory(err)) &&
                    report_read(report, fd, "made", err);

    close(fd);
    return ok;
}

const char *made_report(const struct buffer *file, struct report_request request)
{
    static struct buffer output;
    struct error err;
    struct report *report = report_open(&request, &err);
    const bool ok = report && made_read(file->data, file->length, report, &err);

    buffer_clear(&output);
    if (ok)
        report_write(report, &output);
    report_close(report);
    return ok && !output.failed ? buffer_text(&output) : NULL;
}
