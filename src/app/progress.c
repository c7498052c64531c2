#include "app/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_TO_END   "\033[K"
#define SAVE_CURSOR    "\0337"
#define RESTORE_CURSOR "\0338"
#define GO_TO_COLUMN   "\033[%dG"

enum {
    USUAL_COLUMNS = 80
};

/* A job in the background would write over the shell's prompt. */
static bool has_terminal(void)
{
    const char *type = secure_getenv("TERM");

    if (!type || !*type || strcmp(type, "dumb") == 0 || !isatty(STDERR_FILENO))
        return false;

    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground < 0 || foreground == getpgrp();
}

/* A line that wrapped could not be covered again. */
static int room(void)
{
    struct winsize size = {0};

    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    return (size.ws_col ?: USUAL_COLUMNS) - 1;
}

/* The cursor goes back, so that whatever is printed next goes where it would have gone. */
void progress_show(struct progress *progress, const char *text)
{
    progress->shown = has_terminal();
    if (!progress->shown)
        return;

    const int width = room();
    const int length = (int)strnlen(text, (size_t)width);
    fprintf(stderr, ERASE_TO_END SAVE_CURSOR GO_TO_COLUMN "%.*s" RESTORE_CURSOR,
            1 + (progress->aside ? width - length : 0), length, text);
}

void progress_clear(struct progress *progress)
{
    if (progress->shown && has_terminal())
        fputs(ERASE_TO_END, stderr);
    progress->shown = false;
}
