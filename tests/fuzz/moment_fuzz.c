/* Whatever is typed as a time lands between the first frame and the last, or is refused. */
#include <stdlib.h>

#include "countertop/view/moment.h"
#include "support/scene.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint64_t first = SCENE_START_NS + 123;
    const uint64_t last = first + UINT64_C(100000000000000);
    struct buffer text = {0};
    struct error err;
    uint64_t time_ns;

    buffer_add(&text, data, size);
    if (moment_parse(buffer_text(&text), first, size % 2 ? last : 0, last, &time_ns, &err) &&
        (time_ns < first || time_ns > last))
        abort();
    buffer_free(&text);
    return 0;
}
