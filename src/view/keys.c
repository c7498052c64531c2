#include "countertop/view/keys.h"

#include "countertop/base/macros.h"

#define COUNTERS "Counters"
#define MOVING   "Moving"
#define SHOWING  "What is shown"
#define TIME     "Time"
#define OTHER    "Other"

/* clang-format off */
const struct binding bindings[] = {
    {COUNTERS, "1-9", "Enable or disable the counter with that number", ACTION_TOGGLE_NTH,
     {'1', '2', '3', '4', '5', '6', '7', '8', '9'}},
    {COUNTERS, "Space", "Enable or disable the selected counter", ACTION_TOGGLE, {' '}},
    {COUNTERS, "e", "Enable the selected counter", ACTION_ENABLE, {'e'}},
    {COUNTERS, "d", "Disable it, which frees its place in the PMU", ACTION_DISABLE, {'d'}},
    {COUNTERS, "r", "Reset its totals to zero", ACTION_RESET, {'r'}},
    {COUNTERS, "E", "Enable all counters", ACTION_ENABLE_ALL, {'E'}},
    {COUNTERS, "D", "Disable all counters", ACTION_DISABLE_ALL, {'D'}},
    {COUNTERS, "R", "Reset all totals", ACTION_RESET_ALL, {'R'}},
    {COUNTERS, "a", "Search for an event and add it", ACTION_ADD, {'a'}},
    {COUNTERS, "Delete, X", "Remove the selected counter", ACTION_REMOVE, {PRESS_DELETE, 'X'}},
    {COUNTERS, "m", "Change to another set of counters", ACTION_CHOOSE_SET, {'m'}},

    {MOVING, "Left, <", "Select the previous column and sort by it", ACTION_LEFT,
     {PRESS_LEFT, '<'}},
    {MOVING, "Right, >", "Select the next column and sort by it", ACTION_RIGHT,
     {PRESS_RIGHT, '>'}},
    {MOVING, "I", "Invert the order", ACTION_INVERT, {'I'}},
    {MOVING, "n", "Sort by number or name, or by the column again", ACTION_ORDER_BY_ID, {'n'}},
    {MOVING, "Up", "Select the row above", ACTION_UP, {PRESS_UP}},
    {MOVING, "Down", "Select the row below; the selection follows its row", ACTION_DOWN,
     {PRESS_DOWN}},
    {MOVING, "PgUp", "Move up a page", ACTION_PAGE_UP, {PRESS_PAGE_UP}},
    {MOVING, "PgDn", "Move down a page", ACTION_PAGE_DOWN, {PRESS_PAGE_DOWN}},
    {MOVING, "Home", "Select the first row", ACTION_FIRST, {PRESS_HOME}},
    {MOVING, "End", "Select the last row", ACTION_LAST, {PRESS_END}},
    {MOVING, "Tab", "Switch between CPUs and threads, or callers and callees", ACTION_NEXT_PANE, {PRESS_TAB}},
    {MOVING, "Enter", "Zoom in: a CPU's or group's threads, a thread's functions", ACTION_ZOOM,
     {PRESS_ENTER}},
    {MOVING, "f", "Show the functions of a thread, a group or a CPU", ACTION_FUNCTIONS, {'f'}},
    {MOVING, "T", "Show its top-down tree: why it is slow", ACTION_TOP_DOWN, {'T'}},
    {MOVING, "Esc", "Go back: out of a zoom, a filter or a pause", ACTION_BACK,
     {PRESS_ESCAPE, PRESS_BACKSPACE}},

    {SHOWING, "t", "Rates per second, or totals since the last reset", ACTION_TOTALS, {'t'}},
    {SHOWING, "x", "Counts scaled for multiplexing, or raw", ACTION_RAW, {'x'}},
    {SHOWING, "b", "Show the change from this frame, as a baseline; or drop it", ACTION_BASELINE,
     {'b'}},
    {SHOWING, "g", "Group threads by process, name, user or cgroup", ACTION_GROUP_THREADS, {'g'}},
    {SHOWING, "G", "Group them the other way round: by cgroup first", ACTION_GROUP_THREADS_BACK,
     {'G'}},
    {SHOWING, "o", "Choose any grouping, such as by container or unit", ACTION_CHOOSE_GROUPING,
     {'o'}},
    {SHOWING, "F5", "A tree of processes, or of cgroups when grouped so", ACTION_TREE, {PRESS_F5}},
    {SHOWING, "k, F6", "Fold or unfold the selected branch", ACTION_FOLD, {'k', PRESS_F6}},
    {SHOWING, "K", "Fold all at its depth, or all below the roots; or unfold all",
     ACTION_FOLD_LEVEL, {'K'}},
    {SHOWING, "C", "Names, or whole command lines", ACTION_COMMANDS, {'C'}},
    {SHOWING, "c", "CPUs as a heat map, or by core, socket, node or core type", ACTION_GROUP_CPUS,
     {'c'}},
    {SHOWING, "/", "Filter by name, id, arguments, user, cgroup or container", ACTION_FILTER, {'/'}},
    {SHOWING, "w", "Where each row's time went, on a CPU and off it", ACTION_WAITS, {'w'}},
    {SHOWING, "W", "Who had the selected thread's CPUs", ACTION_RIVALS, {'W'}},
    {SHOWING, "v", "One row for each counter, or one column", ACTION_BY_COUNTER, {'v'}},
    {SHOWING, "z", "Hide or show the counters that are at zero", ACTION_HIDE_ZERO, {'z'}},
    {SHOWING, "y", "The system calls of the selected row, or of all", ACTION_SYSCALLS, {'y'}},

    {TIME, "+", "Lengthen the delay; in a replay, play faster", ACTION_MORE, {'+', '='}},
    {TIME, "-", "Shorten the delay; in a replay, play slower", ACTION_LESS, {'-'}},
    {TIME, "Z", "Pause the display while counting goes on; resume or play", ACTION_PAUSE, {'Z'}},
    {TIME, "[", "Step one frame back", ACTION_EARLIER, {'['}},
    {TIME, "]", "Step one frame on", ACTION_LATER, {']'}},
    {TIME, "{", "Step ten frames back", ACTION_MUCH_EARLIER, {'{'}},
    {TIME, "}", "Step ten frames on", ACTION_MUCH_LATER, {'}'}},
    {TIME, "p", "Go to the peak of the selected column", ACTION_PEAK, {'p'}},
    {TIME, "j", "Jump to a time, such as 14:02:11, -30s or +5m", ACTION_JUMP, {'j'}},
    {TIME, "L", "The timeline of the selected column; + and - zoom it", ACTION_TIMELINE, {'L'}},

    {OTHER, "s", "Save the screen as text, and functions as a flame graph", ACTION_SAVE_TEXT, {'s'}},
    {OTHER, "S", "Save the whole frame as JSON", ACTION_SAVE_JSON, {'S'}},
    {OTHER, "i", "Show all notes, and what works on this machine", ACTION_REPORT, {'i'}},
    {OTHER, "?, h, F1", "Show the keys", ACTION_HELP, {'?', 'h', PRESS_F1}},
    {OTHER, "Ctrl-L", "Redraw the screen", ACTION_REDRAW, {PRESS_CONTROL('L')}},
    {OTHER, "q, F10, Ctrl-C", "Quit", ACTION_QUIT, {'q', PRESS_F10, PRESS_CONTROL('C')}},
};
/* clang-format on */
const size_t binding_count = COUNT_OF(bindings);

const struct screen_mark screen_marks[] = {
    {"0", "Counted, and none happened"},
    {"~", "An estimate: counted for only part of the time"},
    {"?", "Should have been counted, and was not"},
    {"-", "Not counted on this row"},
    {"off", "Disabled; its totals stay"},
    {"n/a", "Not supported by this machine"},
    {"denied", "Needs more privilege"},
    {"unauth", "Not authorized for this partition"},
    {"none", "A ratio with no activity to divide by"},
    {":u", "Leaves out the kernel, for lack of privilege"},
    {"*", "After a heading: a model"},
    {"many", "As a CPU, process, user or cgroup: the row has several"},
    {"50%", "Beside a counter: the share of the time that it was counted, if not all"},
    {"!", "A top-down share that is out of range, or does not add up"},
    {"throttled", "Held back by a cgroup's CPU limit; thr for short"},
    {"self", "countertop's own share of one CPU, with ~ what it adds to context switches"},
};
const size_t screen_mark_count = COUNT_OF(screen_marks);

enum action action_of_key(uint32_t key)
{
    for (size_t i = 0; i < binding_count; i++)
        for (const uint32_t *bound = bindings[i].keys; *bound != PRESS_NONE; bound++)
            if (*bound == key)
                return bindings[i].action;
    return ACTION_NONE;
}
