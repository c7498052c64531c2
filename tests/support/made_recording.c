#include "support/made_recording.h"

#include <sys/mman.h>
#include <unistd.h>

#include "countertop/profile/plan.h"
#include "countertop/profile/store.h"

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

        store_attr(file, &attr, plan_id_of_event(i));
        store_event_name(file, plan_id_of_event(i), events[i].name);
    }
}

void made_begin(struct buffer *file, const struct made_machine *machine)
{
    const struct mapped_file program = {.path = "/nowhere/program",
                                        .id = build_id_parse("c0ffee"),
                                        .pid = MADE_PID,
                                        .start = MADE_CODE,
                                        .end = MADE_CODE + 0x1000};

    store_file_header(file);
    add_events(file, machine->events);

    size_t start = store_begin_extras(file);
    if (machine->study)
        store_extra(file, EXTRA_STUDY, "%s", machine->study);
    for (unsigned i = 0; machine->functions[i]; i++)
        store_extra(file, EXTRA_SYMBOLS, "c0ffee\n%x 100 %s", 0x100 * i, machine->functions[i]);
    store_end(file, start);

    start = store_begin_feature(file, FEATURE_PMUS);
    store_u32(file, 2);
    store_u32(file, MADE_IBS_FETCH);
    store_string(file, "ibs_fetch");
    store_u32(file, MADE_IBS_OP);
    store_string(file, "ibs_op");
    store_end(file, start);

    store_text_feature(file, FEATURE_CPU_ID, machine->cpu_id ?: "");
    store_thread_name(file, MADE_PID, MADE_PID, machine->thread ?: "program");
    store_mapping(file, &program, 0, PROT_READ | PROT_EXEC);
}

void made_add(struct buffer *file, struct made_sample sample)
{
    const size_t start = store_begin(file, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
    size_t callers = 0;

    while (callers < COUNT_OF(sample.callers) && sample.callers[callers])
        callers++;
    store_u64(file, plan_id_of_event(sample.event));
    store_u64(file, sample.ip);
    store_u32(file, MADE_PID);
    store_u32(file, sample.tid ?: MADE_PID);
    store_u64(file, sample.time ?: 1);
    store_u64(file, sample.address);
    store_u32(file, sample.cpu);
    store_u32(file, 0);
    store_u64(file, 2 + callers);
    store_u64(file, PERF_CONTEXT_USER);
    store_u64(file, sample.ip);
    buffer_add(file, sample.callers, callers * sizeof *sample.callers);
    store_u32(file, sizeof sample.ibs_caps + sizeof sample.ibs);
    store_u32(file, sample.ibs_caps);
    buffer_add(file, sample.ibs, sizeof sample.ibs);
    store_u64(file, sample.weight);
    store_u64(file, sample.data_source);
    store_end(file, start);
}

void made_rename(struct buffer *file, uint64_t time, const char *name)
{
    store_thread_name(file, MADE_PID, MADE_PID, name);
    memcpy(file->data + file->length - 3 * sizeof time, &time, sizeof time);
}

bool made_read(const void *bytes, size_t size, struct report *report, struct error *err)
{
    const int fd = memfd_create("recording", MFD_CLOEXEC);
    const bool fine = (pwrite(fd, bytes, size, 0) == (ssize_t)size || error_no_memory(err)) &&
                      report_read(report, fd, "made", err);

    close(fd);
    return fine;
}

const char *made_report(const struct buffer *file, struct report_request request)
{
    static struct buffer output;
    struct report report = {.request = request};
    struct error err;
    const bool fine = made_read(file->data, file->length, &report, &err);

    buffer_clear(&output);
    if (fine)
        report_write(&report, &output);
    report_free(&report);
    return fine && !output.failed ? buffer_text(&output) : NULL;
}
