/* Copies a template from stdin to stdout, replacing each @NAME@ with what the program's own tables
 * say. That makes the manual page and the completions, which therefore cannot go stale. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "countertop/options/completion.h"
#include "countertop/options/manual.h"

static void write_version(struct buffer *out)
{
    buffer_puts(out, COUNTERTOP_VERSION);
}

static const struct {
    const char *marker;
    void (*write)(struct buffer *out);
} parts[] = {
    {"@VERSION@", write_version},
    {"@SYNOPSIS@\n", manual_write_synopsis},
    {"@COMMANDS@\n", manual_write_commands},
    {"@OPTIONS@\n", manual_write_options},
    {"@KEYS@\n", manual_write_keys},
    {"@MARKS@\n", manual_write_marks},
    {"@BASH_COMMANDS@\n", completion_write_bash_commands},
    {"@BASH_OPTIONS@\n", completion_write_bash_options},
    {"@ZSH_COMMANDS@\n", completion_write_zsh_commands},
    {"@ZSH_OPTIONS@\n", completion_write_zsh_options},
};

static void expand(struct buffer *out, const char *line)
{
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *marker = strstr(line, parts[i].marker);

        if (marker) {
            buffer_add(out, line, (size_t)(marker - line));
            parts[i].write(out);
            line = marker + strlen(parts[i].marker);
        }
    }
    buffer_puts(out, line);
}

int main(void)
{
    struct buffer out = {0};
    char *line = NULL;
    size_t size = 0;

    while (getline(&line, &size, stdin) > 0)
        expand(&out, line);

    bool done =
        feof(stdin) && !out.failed && fputs(buffer_text(&out), stdout) >= 0 && fflush(stdout) == 0;

    if (!done)
        perror("generate");
    free(line);
    buffer_free(&out);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
