/* The documented limits. Input past one is refused at once, with a message that names it. */
#pragma once

enum {
    MAX_EVENTS = 1024,
    MAX_CPUS = 8192,
    MAX_SPLIT_EVENTS = 32, /* events split by thread at one time */
    MAX_FORMULA_DEPTH = 64,
    MAX_TREE_LEVEL = 9,
    MAX_JSON_BYTES = 64 << 20, /* a JSON file, or one frame */
    MAX_CONFIG_BYTES = 1 << 20,
    MAX_COMMAND_LINE = 4096, /* bytes; a longer one is cut, not refused */
    MIN_DELAY_MS = 10,
    MAX_DELAY_MS = 3600 * 1000,
};
