/* A formula from a log must bind and evaluate safely, and print as text that prints the same. */
#include "countertop/frame/formula.h"
#include "countertop/frame/metric.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool reprint(const char *text, struct buffer *out)
{
    struct arena names = {0};
    step_list steps = {0};
    struct error err;
    const bool parsed = formula_parse(text, NULL, &names, &steps, &err);

    if (parsed)
        formula_print(&steps, out);
    VECTOR_FREE(&steps);
    arena_free(&names);
    return parsed;
}

static void evaluate(const char *text)
{
    struct event_info event = {.label.name = "a"};
    struct metric_info metric = {.label = {.name = "m", .formula = text, .scale = 1}};
    struct schema schema = {
        .events = &event, .event_count = 1, .metrics = &metric, .metric_count = 1};
    struct count count = count_exact(3, 1);
    struct tally tally = {0};
    const struct frame frame = {.schema = &schema, .tallies = &tally, .all.counts = &count};
    struct error err;

    if (!metrics_bind(&schema, &err))
        abort();
    for (int totals = 0; totals < 2; totals++)
        if (!__builtin_isfinite(metric_value(&frame, &frame.all, 0, totals).number))
            abort();
    arena_free(&schema.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer text = {0};
    struct buffer once = {0};
    struct buffer twice = {0};

    buffer_add(&text, data, size);
    if (reprint(buffer_text(&text), &once)) {
        if (!reprint(once.data, &twice) || strcmp(once.data, twice.data) != 0)
            abort();
        evaluate(text.data);
    }
    buffer_free(&text);
    buffer_free(&once);
    buffer_free(&twice);
    return 0;
}
