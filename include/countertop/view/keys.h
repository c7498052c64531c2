/* The keys and the marks on the screen. These tables drive the keys, the help and the manual. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A key is a Unicode character, or one of these. */
enum {
    PRESS_NONE = 0,
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = 0x1b,
    PRESS_BACKSPACE = 0x7f,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_DELETE,
    PRESS_F1,
    PRESS_F5,
    PRESS_F6,
    PRESS_F10,
    PRESS_CLICK,
    PRESS_WHEEL_UP,
    PRESS_WHEEL_DOWN,
};

#define PRESS_CONTROL(letter) ((letter)&0x1f)

struct input {
    uint32_t key;
    int x, y; /* of the mouse */
};

/* Those that share a handler stand together. */
enum action {
    ACTION_NONE,
    ACTION_TOGGLE_NTH,
    ACTION_TOGGLE,
    ACTION_ENABLE,
    ACTION_DISABLE,
    ACTION_RESET,
    ACTION_ENABLE_ALL,
    ACTION_DISABLE_ALL,
    ACTION_RESET_ALL,
    ACTION_REMOVE,
    ACTION_ADD,
    ACTION_CHOOSE_SET,
    ACTION_LEFT,
    ACTION_RIGHT,
    ACTION_INVERT,
    ACTION_ORDER_BY_ID,
    ACTION_UP,
    ACTION_DOWN,
    ACTION_PAGE_UP,
    ACTION_PAGE_DOWN,
    ACTION_FIRST,
    ACTION_LAST,
    ACTION_NEXT_PANE,
    ACTION_ZOOM,
    ACTION_FUNCTIONS,
    ACTION_TOP_DOWN,
    ACTION_BACK,
    ACTION_TOTALS,
    ACTION_RAW,
    ACTION_BASELINE,
    ACTION_GROUP_THREADS,
    ACTION_GROUP_THREADS_BACK,
    ACTION_CHOOSE_GROUPING,
    ACTION_TREE,
    ACTION_FOLD,
    ACTION_FOLD_LEVEL,
    ACTION_COMMANDS,
    ACTION_GROUP_CPUS,
    ACTION_FILTER,
    ACTION_WAITS,
    ACTION_RIVALS,
    ACTION_BY_COUNTER,
    ACTION_HIDE_ZERO,
    ACTION_SYSCALLS,
    ACTION_MORE,
    ACTION_LESS,
    ACTION_PAUSE,
    ACTION_EARLIER,
    ACTION_LATER,
    ACTION_MUCH_EARLIER,
    ACTION_MUCH_LATER,
    ACTION_PEAK,
    ACTION_JUMP,
    ACTION_TIMELINE,
    ACTION_SAVE_TEXT,
    ACTION_SAVE_JSON,
    ACTION_REPORT,
    ACTION_HELP,
    ACTION_REDRAW,
    ACTION_QUIT,
    ACTION_COUNT,
};

struct binding {
    const char *section; /* its heading; rows of one section stand together */
    const char *label;   /* ASCII */
    const char *help;
    enum action action;
    uint32_t keys[10]; /* ending in PRESS_NONE */
};

extern const struct binding bindings[];
extern const size_t binding_count;

enum action action_of_key(uint32_t key);

/* What stands in a cell or a heading besides a number or a name. */
struct screen_mark {
    const char *label; /* ASCII */
    const char *help;
};

extern const struct screen_mark screen_marks[];
extern const size_t screen_mark_count;
