#include "countertop/options/options.h"

/* clang-format off */
const struct subcommand subcommands[SUBCOMMAND_COUNT] = {
    [SUBCOMMAND_MONITOR] = {"", "[OPTIONS] [-- COMMAND...]",
        "Show the live screen, or print frames if standard output is no terminal",
        .takes_command = true},
    [SUBCOMMAND_LIST] = {"list", "[PATTERN]",
        "List events, sets and studies, and whether each works here", .max_operands = 1},
    [SUBCOMMAND_ENCODE] = {"encode", "[-e LIST | --set NAME | --study NAME]",
        "Print what would be opened, and open nothing", .max_operands = 0},
    [SUBCOMMAND_DOCTOR] = {"doctor", "",
        "Say what works on this machine, why not, and the fix", .max_operands = 0},
    [SUBCOMMAND_REPLAY] = {"replay", "FILE|- [OPTIONS]",
        "Show logged frames on the screen or in any format",
        .min_operands = 1, .max_operands = 1, .needs = "a log, or - for standard input"},
    [SUBCOMMAND_RECORD] = {"record", "[OPTIONS] [-- COMMAND...]",
        "Sample events into a perf.data file", .takes_command = true},
    [SUBCOMMAND_REPORT] = {"report", "[-i FILE] [--by KEY] [-f FORMAT] [-o FILE]",
        "Summarise a recording, or draw its flame graph", .max_operands = 0},
    [SUBCOMMAND_SERVE] = {"serve", "[--socket PATH] [--group NAME] [OPTIONS]",
        "Count without a screen, for clients on a Unix socket", .takes_command = true},
    [SUBCOMMAND_ATTACH] = {"attach", "[--socket PATH] [OPTIONS]",
        "Show a server's frames on the screen or in any format", .max_operands = 0},
    [SUBCOMMAND_CTL] = {"ctl", "[--socket PATH] enable|disable|reset|read [EVENT|all]",
        "Switch, reset or read a server's counters", .min_operands = 1, .max_operands = 2,
        .needs = "to be told what to do"},
};
/* clang-format on */
