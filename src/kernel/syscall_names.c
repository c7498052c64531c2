#include "countertop/kernel/syscall_names.h"

#include "config.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if HAVE_BPF
#include <seccomp.h>
#endif

#include "countertop/base/macros.h"
#include "countertop/kernel/syscall_format.h"

enum {
    NAME_SIZE = 32,
    X32_BIT = 1 << 30,
    /* A number that a later kernel may have is shown. Others would only fill the memory. */
    PLAUSIBLE_NUMBERS = 1024,
};

#if HAVE_BPF

static uint32_t table_of(uint32_t number)
{
    const uint32_t native = seccomp_arch_native();

    if (!(number & SYSCALL_COMPAT))
        return native == SCMP_ARCH_X86_64 && number & X32_BIT ? SCMP_ARCH_X32 : native;
    return native == SCMP_ARCH_X86_64    ? SCMP_ARCH_X86
           : native == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM
                                         : SCMP_ARCH_S390;
}

/* The caller frees it. */
static char *look_up(uint32_t number, uint32_t in_table)
{
    /* libseccomp has negative numbers of its own. */
    return in_table <= INT32_MAX ? seccomp_syscall_resolve_num_arch(table_of(number), (int)in_table)
                                 : NULL;
}

#else

static char *look_up(UNUSED uint32_t number, UNUSED uint32_t in_table)
{
    return NULL;
}

#endif

const char *syscall_name(struct syscall_names *names, uint32_t number)
{
    const uint32_t in_table = number & ~(uint32_t)SYSCALL_COMPAT;
    char numbered[NAME_SIZE];

    if (!names->known.key_size)
        names->known = HASHMAP_OF(uint32_t, const char *);

    const char **known = (const char **)hashmap_get(&names->known, &number);
    if (known)
        return *known;

    char *found = look_up(number, in_table);
    if (!found && in_table >= PLAUSIBLE_NUMBERS)
        return "unknown";
    snprintf(numbered, sizeof numbered, "syscall_%" PRIu32, in_table);

    const char *name = string_pool_intern(&names->texts, found ?: numbered);
    known = name ? (const char **)hashmap_put(&names->known, &number, NULL) : NULL;
    free(found);
    return known ? *known = name : NULL;
}

const char *syscall_error_name(struct syscall_names *names, uint32_t error)
{
    const char *name = error ? strerrorname_np((int)error) : "";
    char numbered[NAME_SIZE];

    if (name)
        return name;
    snprintf(numbered, sizeof numbered, "E%" PRIu32, error);
    return string_pool_intern(&names->texts, numbered);
}

void syscall_names_free(struct syscall_names *names)
{
    hashmap_free(&names->known);
    string_pool_free(&names->texts);
}
