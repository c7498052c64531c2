/* A vendor's JSON file. Whatever loads must be found again by its name. */
#include <stdlib.h>

#include "event/vendor/vendor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct vendor_list list = {0};
    struct buffer text = {0};
    struct error err;

    buffer_add(&text, data, size);
    vendor_decode(&text, &err);
    for (int standard = 1; standard >= 0; standard--)
        vendor_parse(&list,
                     &(struct vendor_file){.name = "f", .core_pmu = "cpu", .standard = standard},
                     buffer_text(&text), text.length, &err);
    VECTOR_FOR_EACH (event, &list.events)
        if (vendor_find(&list, (*event)->name) != *event || !((*event)->scale > 0))
            abort();
    vendor_free(&list);
    buffer_free(&text);
    return 0;
}
