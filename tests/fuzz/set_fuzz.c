/* A set file, from its text to a selection whose formulas must all parse. */
#include "event/sets/builder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void apply(const struct ini_file *set, struct resolver *resolver)
{
    struct selection selection = {0};
    struct scope scope = {.some_cpus = true, .cpus.words = {1}};
    struct error err;
    struct builder *builder = builder_open(resolver, &selection, &scope, &err);

    builder_apply_set(builder, "fuzz", set, false, &err);
    VECTOR_FOR_EACH (metric, &selection.metrics) {
        step_list steps = {0};

        if (!formula_parse(metric->label.formula, NULL, &builder->arena, &steps, &err))
            abort();
        VECTOR_FREE(&steps);
    }
    builder_close(builder);
    selection_free(&selection);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct resolver *resolver;
    struct ini_file set = {0};
    struct error err;

    if (!resolver) {
        setenv("COUNTERTOP_ROOT", "/nonexistent", 1);
        resolver = resolver_open(NULL, &err);
    }
    if (resolver && ini_add_text(&set, "fuzz.ini", (const char *)data, size, &err) &&
        set_check(&set, &err))
        apply(&set, resolver);
    ini_free(&set);
    return 0;
}
