#include "countertop/base/rights.h"

#include <errno.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "countertop/base/buffer.h"
#include "countertop/base/number.h"

typedef struct __user_cap_data_struct capability_words[_LINUX_CAPABILITY_U32S_3];

/* The raw calls act on one thread, which is the point: the sampler keeps its rights meanwhile. */
static bool capability_call(long number, capability_words words)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    const int errnum = errno;
    const bool done = syscall(number, &header, words) == 0;

    errno = errnum;
    return done;
}

struct saved_rights rights_lower(void)
{
    capability_words words = {0};
    struct saved_rights saved = {0};

    if (!getauxval(AT_SECURE) || !capability_call(SYS_capget, words))
        return saved;
    for (size_t i = 0; i < _LINUX_CAPABILITY_U32S_3; i++) {
        saved.effective[i] = words[i].effective;
        words[i].effective = 0;
    }
    saved.lowered = capability_call(SYS_capset, words);
    return saved;
}

void rights_restore(const struct saved_rights *saved)
{
    capability_words words = {0};

    if (!saved->lowered || !capability_call(SYS_capget, words))
        return;
    for (size_t i = 0; i < _LINUX_CAPABILITY_U32S_3; i++)
        words[i].effective = saved->effective[i];
    capability_call(SYS_capset, words);
}

bool rights_has(unsigned capability)
{
    capability_words words = {0};

    return capability_call(SYS_capget, words) &&
           words[CAP_TO_INDEX(capability)].effective & (1U << capability % 32);
}

bool rights_find_group(const char *name, gid_t *out, struct error *err)
{
    AUTO(buffer_free) struct buffer space = {0};
    struct group entry;
    struct group *found = NULL;
    uint64_t number;

    while (buffer_reserve(&space, space.capacity + 1024) &&
           getgrnam_r(name, &entry, space.data, space.capacity, &found) == ERANGE)
        continue;

    if (found)
        *out = entry.gr_gid;
    else if (space.failed)
        return error_no_memory(err);
    else if (number_parse_decimal(name, &number) && number < NO_GROUP)
        *out = (gid_t)number;
    else
        return error_usage(err, "--group: there is no group '%s'", name) ||
               error_remedy(err, "make it with groupadd, or name another");
    return true;
}
