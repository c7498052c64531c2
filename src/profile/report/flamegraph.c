/* The picture is complete without its script, which only adds zoom and search. Widths are in
 * percent, so it fills any window, and each frame is an <svg> of its own, which clips its label. */
#include <inttypes.h>
#include <math.h>

#include "countertop/base/clock.h"
#include "countertop/base/embedded.h"
#include "countertop/base/text.h"
#include "profile/report/stacks.h"

enum {
    FRAME_HEIGHT = 17,
    HEADER_HEIGHT = 56,
    FOOTER_HEIGHT = 30,
    DEEPEST_UPRIGHT = 40,   /* a deeper graph hangs from the top, to keep its base in view */
    NARROWEST_PART = 20000, /* a frame below this fraction of the whole is left out */
};

static void add_xml_text(struct buffer *out, const char *text)
{
    static const char *const entities[][2] = {
        {"<", "&lt;"},
        {">", "&gt;"},
        {"&", "&amp;"},
        {"\"", "&quot;"},
        {"'", "&apos;"},
        {"\xef\xbf\xbe", "\\ufffe"}, /* XML has no way to write these two */
        {"\xef\xbf\xbf", "\\uffff"},
    };
    AUTO(buffer_free) struct buffer inert = {0};

    text_escape(&inert, text, CHARSET_UTF8);
    for (const char *at = buffer_text(&inert); *at;) {
        size_t i = 0;

        while (i < COUNT_OF(entities) &&
               (*at != *entities[i][0] || !text_after(at, entities[i][0])))
            i++;
        if (i == COUNT_OF(entities)) {
            buffer_putc(out, *at++);
        } else {
            buffer_puts(out, entities[i][1]);
            at += strlen(entities[i][0]);
        }
    }
    out->failed |= inert.failed;
}

/* The hue tells what kind of code it is, and the name picks a shade, the same in every graph. */
static unsigned colour_of(const struct stack_node *node)
{
    unsigned shade = 0;

    for (const char *at = node->name; *at; at++)
        shade = (shade * 31 + (unsigned char)*at) % 61;
    if (!node->object || node->name[0] == '[')
        return 0xc8c8c8 + shade / 3 * 0x010101;
    if (strcmp(node->object, "jit") == 0)
        return 0x78c878 + shade / 2 * 0x010101;
    if (node->object[0] == '[' && strcmp(node->object, "[vdso]") != 0)
        return 0x78aaf0 + shade * 2 / 3 * 0x010100;
    return 0xf58c50 + shade * 0x000100 + shade / 2;
}

/* Red for more and blue for less. It is deepest for what has doubled or halved. */
static unsigned colour_of_change(uint64_t now, uint64_t before)
{
    const double depth = before ? fmin(fabs(log2((double)now / (double)before)), 1) : 1;
    const unsigned rest = 0xe8 - (unsigned)(0x88 * depth);

    return now > before ? 0xe80000 + rest * 0x000101 : 0x0000e8 + rest * 0x010100;
}

static bool is_drawn(const struct stack_tree *tree, const struct stack_node *node)
{
    return node->weight && node->weight >= tree->nodes.items[0].weight / NARROWEST_PART;
}

static void add_frame(struct buffer *out, const struct stack_tree *tree,
                      const struct stack_node *node, const uint64_t *before, double left,
                      double width, unsigned y)
{
    buffer_printf(out, "<svg class=\"frame\" x=\"%.6f%%\" width=\"%.6f%%\" y=\"%u\" height=\"%d\">",
                  left, width, y, FRAME_HEIGHT - 1);
    buffer_puts(out, "<title>");
    add_xml_text(out, node->name);
    if (tree->is_time)
        buffer_printf(out, " (%.3f ms, %.2f%%)", (double)node->weight / NS_PER_MS, width);
    else
        buffer_printf(out, " (%" PRIu64 " sample%s, %.2f%%)", node->samples,
                      node->samples == 1 ? "" : "s", width);
    if (before && *before)
        buffer_printf(out, " %+.1f%%", 100 * ((double)node->weight / (double)*before - 1));
    else if (before)
        buffer_puts(out, " new");
    if (node->object) {
        buffer_puts(out, " in ");
        add_xml_text(out, node->object);
    }
    buffer_printf(out,
                  "</title><rect width=\"100%%\" height=\"100%%\" fill=\"#%06x\"/>"
                  "<text x=\"3\" y=\"12\">",
                  before ? colour_of_change(node->weight, *before) : colour_of(node));
    add_xml_text(out, node->name);
    buffer_puts(out, "</text></svg>\n");
}

static void add_frames(struct buffer *out, const struct stack_tree *tree, const uint64_t *before,
                       unsigned deepest)
{
    const double percent = 100 / (double)tree->nodes.items[0].weight;
    uint64_t left_at_depth[MAX_STACK_DEPTH + 3] = {0};
    uint32_t at = 0;

    do {
        const struct stack_node *node = &tree->nodes.items[at];
        const uint64_t left = left_at_depth[node->depth];
        const unsigned row = deepest > DEEPEST_UPRIGHT ? node->depth : deepest - node->depth;

        left_at_depth[node->depth] += node->weight;
        left_at_depth[node->depth + 1] = left;
        if (is_drawn(tree, node))
            add_frame(out, tree, node, before ? &before[at] : NULL, (double)left * percent,
                      (double)node->weight * percent, HEADER_HEIGHT + row * FRAME_HEIGHT);
        at = stack_tree_next(tree, at, is_drawn(tree, node));
    } while (at);
}

static void add_embedded(struct buffer *out, const char *element, const char *path)
{
    const struct embedded_file *file = embedded_find(path);

    buffer_printf(out, "<%s><![CDATA[\n%s]]></%s>\n", element, file ? file->data : "", element);
}

void stack_tree_write_svg(const struct stack_tree *tree, const uint64_t *before, const char *title,
                          const char *subtitle, struct buffer *out)
{
    unsigned deepest = 0;

    VECTOR_FOR_EACH (node, &tree->nodes)
        if (is_drawn(tree, node))
            deepest = MAX(deepest, node->depth);

    const unsigned height = HEADER_HEIGHT + (deepest + 1) * FRAME_HEIGHT + FOOTER_HEIGHT;
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n",
                  height);
    add_embedded(out, "style", "flamegraph/style.css");
    buffer_puts(out, "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n"
                     "<svg id=\"frames\" x=\"1%\" width=\"98%\">\n");
    if (tree->nodes.items[0].weight)
        add_frames(out, tree, before, deepest);
    buffer_printf(out,
                  "</svg>\n"
                  "<g id=\"header\"><rect width=\"100%%\" height=\"%d\" fill=\"#fff\"/>\n"
                  "<text id=\"title\" x=\"1%%\" y=\"22\">",
                  HEADER_HEIGHT - 4);
    add_xml_text(out, title);
    buffer_puts(out, "</text>\n<text id=\"subtitle\" x=\"1%\" y=\"42\">");
    add_xml_text(out, subtitle);
    buffer_puts(out, "</text></g>\n");
    add_embedded(out, "script", "flamegraph/script.js");
    buffer_puts(out, "</svg>\n");
}
