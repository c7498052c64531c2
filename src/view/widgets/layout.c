#include "view/widgets/layout.h"

struct allotment {
    const int *wished;
    int lines[PART_COUNT];
    int left;
};

struct pane_parts {
    enum part title, heading, rows;
};

static void grant(struct allotment *allotment, enum part part, int up_to)
{
    const int more =
        MIN(MIN(up_to, allotment->wished[part]) - allotment->lines[part], allotment->left);

    allotment->lines[part] += MAX(more, 0);
    allotment->left -= MAX(more, 0);
}

/* In order of importance, so that a shrinking window loses them from the end. */
static void grant_all(struct allotment *allotment, int height, struct pane_parts first,
                      struct pane_parts second)
{
    grant(allotment, first.rows, 1);
    grant(allotment, first.heading, 1);
    grant(allotment, PART_FOOTER, 1);
    grant(allotment, PART_HEADER, 1);
    grant(allotment, first.rows, 3);
    grant(allotment, first.title, 1);
    grant(allotment, PART_NOTES, 1);
    grant(allotment, PART_LEGEND, 1);
    grant(allotment, first.rows, 4);
    grant(allotment, PART_FOOTER, 3);
    if (allotment->left < 4 && allotment->wished[second.rows])
        return;
    grant(allotment, second.title, 1);
    grant(allotment, second.heading, 1);
    grant(allotment, second.rows, 3);
    grant(allotment, PART_NOTES, 2);
    grant(allotment, PART_LOWER_ROWS, 5);
    grant(allotment, PART_DETAIL, 2);
    grant(allotment, PART_GRAPH, 1);
    grant(allotment, PART_LEGEND, 2);
    grant(allotment, PART_NOTES, height / 8);
    grant(allotment, PART_UPPER_ROWS, height / 4);
    grant(allotment, PART_LOWER_ROWS, height / 3);
    grant(allotment, PART_GRAPH, height / 13);
    grant(allotment, PART_UPPER_ROWS, height / 3 + 1);
}

struct layout layout_plan(int height, const struct layout_wishes *wishes)
{
    const struct pane_parts upper = {PART_UPPER_TITLE, PART_UPPER_HEADING, PART_UPPER_ROWS};
    const struct pane_parts lower = {PART_LOWER_TITLE, PART_LOWER_HEADING, PART_LOWER_ROWS};
    struct allotment allotment = {.wished = wishes->lines, .left = height};
    struct layout layout;
    int y = 0;

    if (wishes->upper_first)
        grant_all(&allotment, height, upper, lower);
    else
        grant_all(&allotment, height, lower, upper);
    allotment.lines[allotment.lines[PART_LOWER_ROWS] ? PART_LOWER_ROWS : PART_UPPER_ROWS] +=
        allotment.left;

    for (enum part part = 0; part < PART_COUNT; part++) {
        layout.parts[part] = (struct band){y, allotment.lines[part]};
        y += allotment.lines[part];
    }
    return layout;
}
