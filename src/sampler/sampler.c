#include "countertop/sampler/sampler.h"

#include "countertop/kernel/access.h"

struct sampler *sampler_open(const struct sampler_setup *setup, const struct selection *selection,
                             struct error *err)
{
    (void)setup, (void)selection;
    error_fail(err, "this build cannot count yet");
    return NULL;
}

void sampler_close(struct sampler *sampler)
{
    (void)sampler;
}

int sampler_fd(const struct sampler *sampler)
{
    (void)sampler;
    return -1;
}

void sampler_next(struct sampler *sampler, struct update *out)
{
    (void)sampler;
    *out = (struct update){.kind = UPDATE_END};
}

bool sampler_submit(struct sampler *sampler, const struct command *command,
                    struct selection *selection, struct error *err)
{
    (void)sampler, (void)command, (void)selection;
    return error_fail(err, "this build cannot count yet");
}
