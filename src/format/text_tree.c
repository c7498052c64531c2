#include "format/text_tree.h"

#include <inttypes.h>
#include <math.h>

#include "countertop/base/table.h"
#include "countertop/frame/top_down.h"

enum {
    MAX_THREAD_TREES = 4,
    MAX_NAME_BYTES = 16,
};

static void add_heading(struct table *table, const struct listing_entry *entry)
{
    char name[MAX_NAME_BYTES];

    text_copy(name, sizeof name, entry->name);
    if (entry->id == NO_ID)
        table_printf(table, "%s  ", name);
    else
        table_printf(table, "%s/%" PRId64 "  ", name, entry->id);
}

static void add_share(struct table *table, const struct tree_node *node)
{
    table_printf(table, "%s%c%c", tree_share_text(node).text, node->doubt ? '!' : ' ',
                 node->on_path ? '<' : ' ');
}

static void add_coverage(struct table *table, double coverage)
{
    if (isnan(coverage))
        table_add(table, "-");
    else
        table_printf(table, "%.0f%%", floor(100 * coverage));
}

void text_put_tree(const struct printout *printout, struct buffer *out)
{
    const struct frame *frame = printout->frame;
    const size_t count = 1 + MIN(printout->threads.count, MAX_THREAD_TREES);
    const struct tree_node *trees[1 + MAX_THREAD_TREES] = {0};
    struct table table = {
        .columns = count + 3, .left_aligned = 1, .charset = printout->settings->charset};
    bool doubted = false;

    if (!frame->schema->node_count)
        return;
    for (size_t i = 0; i < count; i++) {
        trees[i] = top_down_of(frame, i ? printout->threads.entries[i - 1].row : &frame->all,
                               printout->settings->basis.totals, printout->scratch);
        if (!trees[i]) {
            out->failed = true;
            return;
        }
    }

    table_add(&table, "TOP-DOWN[%]");
    table_add(&table, "all  ");
    for (size_t i = 1; i < count; i++)
        add_heading(&table, &printout->threads.entries[i - 1]);
    table_add(&table, "COUNTED");
    table_add(&table, "MEANING");
    for (size_t place = 0; place < frame->schema->node_count; place++) {
        const struct metric_label *label = trees[0][place].label;

        table_printf(&table, "%*s%s%s", 2 * (int)(label->node.level - 1), "", label->name,
                     label->model ? "(model)" : "");
        for (size_t i = 0; i < count; i++) {
            add_share(&table, &trees[i][place]);
            doubted |= trees[i][place].doubt;
        }
        add_coverage(&table, trees[0][place].coverage);
        table_add(&table, label->node.meaning);
    }
    buffer_putc(out, '\n');
    table_finish(&table, out);
    buffer_printf(out, "(< leads to the bottleneck%s)\n",
                  doubted ? "; ! is out of range, or does not add up with its siblings" : "");
}
