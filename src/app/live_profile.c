#include "countertop/app/live_profile.h"

struct live_profile *live_profile_open(struct resolver *resolver, const char *event, pid_t pid,
                                       pid_t tid, struct error *err)
{
    (void)resolver, (void)event, (void)pid, (void)tid;
    error_fail(err, "this build cannot sample");
    return NULL;
}

void live_profile_close(struct live_profile *profile)
{
    (void)profile;
}

int live_profile_fd(const struct live_profile *profile)
{
    (void)profile;
    return -1;
}

const struct live_summary *live_profile_update(struct live_profile *profile)
{
    (void)profile;
    return NULL;
}
