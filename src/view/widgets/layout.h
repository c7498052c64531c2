/* Shares the lines of a terminal among the parts of the screen. */
#pragma once

#include <stdbool.h>

#include "countertop/view/grid.h"

/* From top to bottom. */
enum part {
    PART_HEADER,
    PART_LEGEND,
    PART_NOTES,
    PART_UPPER_TITLE, /* the CPUs */
    PART_UPPER_HEADING,
    PART_UPPER_ROWS,
    PART_LOWER_TITLE, /* the threads, or whatever fills the screen */
    PART_LOWER_HEADING,
    PART_LOWER_ROWS,
    PART_DETAIL,
    PART_GRAPH,
    PART_FOOTER,
    PART_COUNT,
};

struct layout_wishes {
    int lines[PART_COUNT]; /* the most that each part has use for */
    bool upper_first;      /* the upper pane is the one to keep */
};

struct layout {
    struct band parts[PART_COUNT];
};

/* The parts cover all lines and never overlap. What is left over goes to the lowest pane. */
struct layout layout_plan(int height, const struct layout_wishes *wishes);
