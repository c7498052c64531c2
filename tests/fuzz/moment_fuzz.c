/* Whatever is typed as a time lands between the first frame and the last, or is refused. */
#include <stdlib.h>

#include "countertop/view/moment.h"
#include "support/scene.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint64_t first = SCENE_START_NS + 123;
    const uint64_t last = first + UINT64_C(100000000000000);
    const uint64_t shift = (last - first) / 2;
    struct era eras[] = {{first, first + shift - 1}, {first, last - shift, shift}};
    const struct eras both = {{eras, COUNT_OF(eras)}};
    const struct moment_context context = {&both, size % 2 ? last : 0, size % 3};
    struct range range;
    struct buffer text = {0};
    struct error err;
    uint64_t time_ns;

    buffer_add(&text, data, size);
    if (moment_parse(buffer_text(&text), context, &time_ns, &err) &&
        (time_ns < first || time_ns > last))
        abort();
    if (moment_parse_range(size % 5 ? "+1h" : buffer_text(&text), buffer_text(&text), context,
                           &range, &err) &&
        (range.first_ns < first || range.first_ns > range.last_ns || range.last_ns > last))
        abort();
    buffer_free(&text);
    return 0;
}
