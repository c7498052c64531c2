#include "term/keyboard.h"

#include <curses.h>

#include "countertop/base/macros.h"

enum {
    ESCAPE_DELAY_MS = 15 /* a key's sequence comes in one piece, even over a network */
};

static const struct {
    int code;
    uint32_t key;
    const char *spellings[5]; /* what terminals send whatever TERM says, ending in NULL */
} named_keys[] = {
    {KEY_UP, PRESS_UP, {"\033[A", "\033OA"}},
    {KEY_DOWN, PRESS_DOWN, {"\033[B", "\033OB"}},
    {KEY_RIGHT, PRESS_RIGHT, {"\033[C", "\033OC"}},
    {KEY_LEFT, PRESS_LEFT, {"\033[D", "\033OD"}},
    {KEY_PPAGE, PRESS_PAGE_UP, {"\033[5~"}},
    {KEY_NPAGE, PRESS_PAGE_DOWN, {"\033[6~"}},
    {KEY_HOME, PRESS_HOME, {"\033[H", "\033OH", "\033[1~", "\033[7~"}},
    {KEY_END, PRESS_END, {"\033[F", "\033OF", "\033[4~", "\033[8~"}},
    {KEY_DC, PRESS_DELETE, {"\033[3~"}},
    {KEY_F(1), PRESS_F1, {"\033OP", "\033[11~", "\033[[A"}},
    {KEY_F(5), PRESS_F5, {"\033[15~", "\033[[E"}},
    {KEY_F(6), PRESS_F6, {"\033[17~"}},
    {KEY_F(10), PRESS_F10, {"\033[21~"}},
    {KEY_ENTER, PRESS_ENTER, {"\033OM"}},
    {KEY_BACKSPACE, PRESS_BACKSPACE, {NULL}},
    {KEY_BTAB, PRESS_TAB, {"\033[Z"}},
};

void keyboard_start(bool mouse)
{
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    for (size_t i = 0; i < COUNT_OF(named_keys); i++)
        for (const char *const *spelling = named_keys[i].spellings; *spelling; spelling++)
            if (!key_defined(*spelling))
                define_key(*spelling, named_keys[i].code);
    if (mouse) {
        mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
        mouseinterval(0);
    }
}

static bool read_mouse(struct input *out)
{
    MEVENT event;

    if (getmouse(&event) != OK)
        return false;
    *out = (struct input){
        .key = event.bstate & BUTTON1_PRESSED   ? PRESS_CLICK
               : event.bstate & BUTTON4_PRESSED ? PRESS_WHEEL_UP
               : event.bstate & BUTTON5_PRESSED ? PRESS_WHEEL_DOWN
                                                : PRESS_NONE,
        .x = event.x,
        .y = event.y,
    };
    return true;
}

/* Taken as keys, the rest of an unknown sequence would do harm: Ctrl-Left ends in "1;5D". */
static uint32_t after_escape(void)
{
    int next = getch();

    if (next != '[' && next != 'O') {
        if (next != ERR)
            ungetch(next);
        return PRESS_ESCAPE;
    }
    do
        next = getch();
    while (next == '[' || (next >= ' ' && next < '@'));
    return PRESS_NONE;
}

static uint32_t key_of_character(wint_t character)
{
    if (character == PRESS_ESCAPE)
        return after_escape();
    return character == '\r' ? PRESS_ENTER : character == '\b' ? PRESS_BACKSPACE : character;
}

bool keyboard_read(struct input *out)
{
    wint_t code;

    /* One KEY_MOUSE may stand for several events. */
    if (read_mouse(out))
        return true;

    const int kind = get_wch(&code);

    *out = (struct input){.key = kind == OK ? key_of_character(code) : PRESS_NONE};
    if (kind != KEY_CODE_YES)
        return kind == OK;

    for (size_t i = 0; i < COUNT_OF(named_keys); i++)
        if ((int)code == named_keys[i].code)
            out->key = named_keys[i].key;
    return true;
}
