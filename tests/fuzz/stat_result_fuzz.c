/* A result of stat, read twice over and compared with itself read once. */
#include "countertop/summary/comparison.h"
#include "countertop/summary/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    struct summary old;
    struct summary new;
    struct comparison comparison = {"old", "new", &old, &new};
    struct buffer out = {0};
    struct error err;

    summary_init(&old);
    summary_init(&new);
    if (summary_is_json(text, size) && summary_read_json(&old, text, size, &err) &&
        summary_read_json(&new, text, size, &err) && summary_read_json(&new, text, size, &err) &&
        comparison_add_all(&comparison)) {
        comparison_write_text(&comparison, &out);
        comparison_write_json(&comparison, &out);
    }
    buffer_free(&out);
    comparison_free(&comparison);
    summary_free(&old);
    summary_free(&new);
    return 0;
}
