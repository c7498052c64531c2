/* ncurses never sees the terminal's output side, so its modes and its size are kept here. */
#include "countertop/term/terminal.h"

#include <curses.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

#include "countertop/base/rights.h"
#include "term/keyboard.h"
#include "term/painter.h"
#include "term/spool.h"

enum {
    PARTING_MS = 500,      /* how long a stalled terminal is waited for */
    MAX_EMPTY_READS = 100, /* input that is always ready and never gives a key has ended */
    MAX_SIDE = 4096,
    ANSWER_MS = 500, /* how long the terminal may take to say where its cursor is */
    RIVAL_MS = 150,  /* and another reader to take that answer */
};

struct terminal {
    FILE *input;
    struct spool spool;
    SCREEN *screen;
    struct painter painter;
    const struct glyphs *glyphs;
    struct termios shell_modes;
    bool entered;
    bool lost;
    bool keys_waiting;
    int empty_reads;
};

static bool open_input(struct terminal *terminal, struct error *err)
{
    int fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open("/dev/tty", O_RDONLY | O_NOCTTY | O_CLOEXEC);

    if (fd < 0)
        fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd >= 0 && tcgetattr(fd, &terminal->shell_modes) == 0)
        terminal->input = fdopen(fd, "r");
    if (terminal->input)
        return true;
    error_system(err, errno, "cannot read keys from the terminal");
    if (fd >= 0)
        close(fd);
    return error_remedy(err, "use -b for plain text");
}

static bool check_type(const char *type, struct error *err)
{
    int status;

    if (setupterm(type, STDOUT_FILENO, &status) != OK)
        return error_fail(err, "this machine does not know the terminal type '%s'", type);

    const bool addressable = tigetstr("cup");
    del_curterm(cur_term);
    return addressable || error_fail(err, "a terminal of type '%s' cannot move its cursor", type);
}

static bool start_curses(struct terminal *terminal, const char *type, struct error *err)
{
    /* The environment names the files that describe the terminal. */
    WITH_USER_RIGHTS;

    if (check_type(type, err)) {
        /* ncurses keeps its hands off this signal only if it finds it taken. */
        signal(SIGTSTP, SIG_IGN);
        terminal->screen = newterm(type, terminal->spool.file, terminal->input);
        signal(SIGTSTP, SIG_DFL);
        if (!terminal->screen)
            error_fail(err, "cannot set up a terminal of type '%s'", type);
    }
    return terminal->screen ||
           error_remedy(err, "try TERM=xterm-256color, or use -b for plain text");
}

static const struct glyphs *choose_glyphs(const char *type, bool ascii)
{
    if (ascii || charset_of_locale() != CHARSET_UTF8 ||
        (text_after(type, "vt") && !text_after(type, "vte")))
        return &glyphs_ascii;
    return text_after(type, "linux") ? &glyphs_console : &glyphs_unicode;
}

/* In `ssh host countertop -f json | countertop replay -`, ssh reads the terminal too and would take
 * every other key, until it reads an end of file. So the terminal is asked where its cursor is, in
 * modes that turn the answer, ESC [ ROW ; COLUMN R, into an end of file and a line to wait for. */
static void dismiss_other_readers(struct terminal *terminal)
{
    static const char question[] = "\033[6n";
    const char *known = tigetstr("u7");
    const int fd = fileno(terminal->input);
    struct termios modes = terminal->shell_modes;

    if (!known || strcmp(known, question) != 0)
        return;
    modes.c_lflag = (modes.c_lflag | ICANON) & ~(tcflag_t)ECHO;
    modes.c_cc[VEOF] = '\033';
    modes.c_cc[VEOL] = 'R';
    tcsetattr(fd, TCSANOW, &modes);
    tcflush(fd, TCIFLUSH);
    buffer_puts(&terminal->spool.waiting, question);
    spool_drain(&terminal->spool, ANSWER_MS);
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, ANSWER_MS) > 0)
        poll(NULL, 0, RIVAL_MS);
    tcflush(fd, TCIFLUSH);
}

struct terminal *terminal_open(const struct terminal_settings *settings, struct error *err)
{
    struct terminal *terminal = allocate_or_fail(sizeof *terminal, err);
    const char *type = getenv("TERM");

    if (!terminal)
        return NULL;
    type = type ? type : "";
    if (!open_input(terminal, err) || !spool_open(&terminal->spool, STDOUT_FILENO, err) ||
        !start_curses(terminal, type, err)) {
        terminal_close(terminal);
        return NULL;
    }
    terminal->glyphs = choose_glyphs(type, settings->ascii);
    noecho();
    typeahead(-1);
    curs_set(0);
    leaveok(stdscr, TRUE);
    idcok(stdscr, FALSE); /* columns never shift, so it would search each line in vain */
    painter_start(&terminal->painter, settings->color);
    /* The console's mouse comes through a daemon, not through the terminal. */
    keyboard_start(settings->mouse && !text_after(type, "linux"));

    /* Until it has resumed once, ncurses makes a system call for each move of the cursor. */
    endwin();
    spool_discard(&terminal->spool);
    if (settings->in_pipeline)
        dismiss_other_readers(terminal);
    terminal_enter(terminal);
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    if (!terminal)
        return;
    terminal_leave(terminal);
    if (terminal->screen)
        delscreen(terminal->screen);
    if (terminal->input)
        fclose(terminal->input);
    spool_close(&terminal->spool);
    painter_forget(&terminal->painter);
    free(terminal);
}

void terminal_enter(struct terminal *terminal)
{
    struct termios modes = terminal->shell_modes;

    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO | IEXTEN);
    modes.c_lflag |= NOFLSH; /* or Ctrl-C and Ctrl-Z could drop half of an escape sequence */
    modes.c_iflag &= ~(tcflag_t)(ICRNL | INLCR | IGNCR);
    modes.c_oflag &= ~(tcflag_t)OPOST;
    modes.c_cc[VMIN] = 0; /* another reader that loses the race for a key must not hang */
    modes.c_cc[VTIME] = 0;
    tcsetattr(fileno(terminal->input), TCSANOW, &modes);
    if (!terminal->entered) {
        /* Resuming guesses at the size, so it comes before that is set. */
        erase();
        refresh();
        keypad(stdscr, TRUE);
    }
    terminal->entered = true;
    terminal_refresh(terminal);
}

void terminal_leave(struct terminal *terminal)
{
    if (!terminal->entered)
        return;
    terminal->entered = false;
    endwin();
    spool_drain(&terminal->spool, PARTING_MS);
    tcsetattr(fileno(terminal->input), TCSANOW, &terminal->shell_modes);
}

void terminal_refresh(struct terminal *terminal)
{
    struct winsize size;

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(MIN(size.ws_row, MAX_SIDE), MIN(size.ws_col, MAX_SIDE));
    clearok(curscr, TRUE);
    painter_forget(&terminal->painter);
}

void terminal_watch(const struct terminal *terminal, bool for_keys,
                    struct pollfd fds[TERMINAL_POLL_COUNT])
{
    fds[0] = (struct pollfd){.fd = fileno(terminal->input), .events = for_keys ? POLLIN : 0};
    fds[1] = (struct pollfd){.fd = terminal_busy(terminal) || terminal->lost ? STDOUT_FILENO : -1,
                             .events = POLLOUT};
}

bool terminal_serve(struct terminal *terminal, const struct pollfd fds[TERMINAL_POLL_COUNT])
{
    if (fds[0].revents & POLLIN) {
        terminal->keys_waiting = true;
        terminal->empty_reads++;
    }
    terminal->lost |= ((fds[0].revents | fds[1].revents) & (POLLHUP | POLLERR | POLLNVAL)) ||
                      terminal->empty_reads > MAX_EMPTY_READS ||
                      (fds[1].revents && !spool_send(&terminal->spool));
    return !terminal->lost;
}

bool terminal_read(struct terminal *terminal, struct input *out)
{
    while (terminal->keys_waiting && keyboard_read(out)) {
        terminal->empty_reads = 0;
        if (out->key != PRESS_NONE)
            return true;
    }
    terminal->keys_waiting = false;
    return false;
}

bool terminal_busy(const struct terminal *terminal)
{
    return terminal->spool.waiting.length;
}

bool terminal_blank(const struct terminal *terminal, struct grid *grid)
{
    grid->glyphs = terminal->glyphs;
    return grid_reset(grid, COLS, LINES);
}

void terminal_paint(struct terminal *terminal, const struct grid *grid)
{
    painter_paint(&terminal->painter, grid);
    terminal->lost |= !spool_send(&terminal->spool);
}
