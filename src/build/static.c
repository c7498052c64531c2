/* What the static binary has in place of things that a C library loads from the machine it runs on.
 * That machine's modules belong to another C library, and may crash ours. The linker sends each
 * call of NAME to __wrap_NAME, from the libraries too; the Makefile finds the names here. */
#include <errno.h>
#include <grp.h>
#include <iconv.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "countertop/base/macros.h"

/* Generated: each terminal type, and a search path that ends in its whole description. */
extern const char *const static_terminals[][2];

__typeof__(getpwuid_r) __wrap_getpwuid_r;
__typeof__(getgrnam_r) __wrap_getgrnam_r;
__typeof__(iconv_open) __wrap_iconv_open;
void *__wrap_dlopen(const char *file, int mode);
char *__wrap_getenv(const char *name);
char *__real_getenv(const char *name);

int __wrap_getpwuid_r(uid_t uid, struct passwd *entry, char *texts, size_t size,
                      struct passwd **found)
{
    FILE *file = fopen("/etc/passwd", "re");
    int result = 0;

    *found = NULL;
    while (file && !(result = fgetpwent_r(file, entry, texts, size, found)) && entry->pw_uid != uid)
        continue;
    if (file)
        fclose(file);
    return result == ENOENT ? 0 : result;
}

int __wrap_getgrnam_r(const char *name, struct group *entry, char *texts, size_t size,
                      struct group **found)
{
    FILE *file = fopen("/etc/group", "re");
    int result = 0;

    *found = NULL;
    while (file && !(result = fgetgrent_r(file, entry, texts, size, found)) &&
           strcmp(entry->gr_name, name) != 0)
        continue;
    if (file)
        fclose(file);
    return result == ENOENT ? 0 : result;
}

iconv_t __wrap_iconv_open(const char *to, const char *from)
{
    (void)to, (void)from;
    errno = ENOTSUP;
    return (iconv_t)-1; /* NOLINT(performance-no-int-to-ptr) */
}

/* libdw would load the debuginfod client. */
void *__wrap_dlopen(const char *file, int mode)
{
    (void)file, (void)mode;
    return NULL;
}

/* ncurses takes descriptions only from files and the environment. Setting the variable would pass
 * it on to the command that is counted. */
char *__wrap_getenv(const char *name)
{
    char *value = __real_getenv(name);
    const char *type = !value && strcmp(name, "TERMINFO_DIRS") == 0 ? __real_getenv("TERM") : NULL;

    for (size_t i = 0; type && static_terminals[i][0]; i++)
        if (strcmp(type, static_terminals[i][0]) == 0)
            return UNCONST(char, static_terminals[i][1]);
    return value;
}
