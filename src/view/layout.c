#include "view/layout.h"

struct plan {
    const int *wished;
    int lines[PART_COUNT];
    int left;
};

struct pane_parts {
    enum part title, heading, rows;
};

static void grant(struct plan *plan, enum part part, int up_to)
{
    const int more = MIN(MIN(up_to, plan->wished[part]) - plan->lines[part], plan->left);

    plan->lines[part] += MAX(more, 0);
    plan->left -= MAX(more, 0);
}

/* In order of importance, so that a shrinking window loses them from the end. */
static void grant_all(struct plan *plan, int height, struct pane_parts first,
                      struct pane_parts second)
{
    grant(plan, first.rows, 1);
    grant(plan, first.heading, 1);
    grant(plan, PART_FOOTER, 1);
    grant(plan, PART_HEADER, 1);
    grant(plan, first.rows, 3);
    grant(plan, first.title, 1);
    grant(plan, PART_NOTES, 1);
    grant(plan, PART_LEGEND, 1);
    grant(plan, first.rows, 4);
    grant(plan, PART_FOOTER, 3);
    if (plan->left < 4 && plan->wished[second.rows])
        return;
    grant(plan, second.title, 1);
    grant(plan, second.heading, 1);
    grant(plan, second.rows, 3);
    grant(plan, PART_NOTES, 2);
    grant(plan, PART_LOWER_ROWS, 5);
    grant(plan, PART_DETAIL, 1);
    grant(plan, PART_GRAPH, 1);
    grant(plan, PART_LEGEND, 2);
    grant(plan, PART_NOTES, height / 8);
    grant(plan, PART_UPPER_ROWS, height / 4);
    grant(plan, PART_LOWER_ROWS, height / 3);
    grant(plan, PART_GRAPH, height / 13);
    grant(plan, PART_UPPER_ROWS, height / 3 + 1);
}

struct layout layout_plan(int height, const struct layout_wishes *wishes)
{
    const struct pane_parts upper = {PART_UPPER_TITLE, PART_UPPER_HEADING, PART_UPPER_ROWS};
    const struct pane_parts lower = {PART_LOWER_TITLE, PART_LOWER_HEADING, PART_LOWER_ROWS};
    struct plan plan = {.wished = wishes->lines, .left = height};
    struct layout layout;
    int y = 0;

    if (wishes->upper_first)
        grant_all(&plan, height, upper, lower);
    else
        grant_all(&plan, height, lower, upper);
    plan.lines[plan.lines[PART_LOWER_ROWS] ? PART_LOWER_ROWS : PART_UPPER_ROWS] += plan.left;

    for (enum part part = 0; part < PART_COUNT; part++) {
        layout.parts[part] = (struct band){y, plan.lines[part]};
        y += plan.lines[part];
    }
    return layout;
}
