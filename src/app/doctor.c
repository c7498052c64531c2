#include "countertop/app/doctor.h"

#include "countertop/app/subcommand.h"
#include "countertop/kernel/access.h"

void doctor_report(struct buffer *out)
{
    const struct access access = access_read();

    buffer_printf(out, "hardware PMU: %s\nperf_event_paranoid: %d\n",
                  access.has_core_pmu ? "yes" : "no", access.paranoid);
}

int doctor_main(const struct options *options)
{
    struct buffer report = {0};

    (void)options;
    doctor_report(&report);

    const int status = print_output(&report);
    buffer_free(&report);
    return status;
}
