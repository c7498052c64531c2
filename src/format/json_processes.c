#include "format/json_processes.h"

static void read_process(struct json_input *in, const json_t *object, struct registry *known,
                         struct arena *scratch)
{
    const struct process process = {
        .pid = (int32_t)input_id(in, object, "pid", INT32_MAX),
        .ppid = (int32_t)input_id(in, object, "ppid", INT32_MAX),
        .start_ns = input_u64(in, object, "start", 0),
        .name = input_text(in, object, "name", scratch),
        .command_line = input_text(in, object, "command_line", scratch),
        .exited = input_bool(in, object, "exited", false),
        .news = true,
    };

    if (process.pid == NO_ID)
        input_fail(in, "pid", "is missing");
    else if (scratch->failed || !registry_put(known, &process))
        input_no_memory(in);
}

static void read_container(struct json_input *in, const json_t *object, struct registry *known,
                           struct arena *scratch)
{
    const struct container container = {input_text(in, object, "id", scratch),
                                        input_text(in, object, "name", scratch)};

    if (scratch->failed || !registry_name_container(known, &container))
        input_no_memory(in);
}

bool input_processes(const struct json_document *document, struct registry *known,
                     struct frame *frame, struct error *err)
{
    struct json_input in = {.err = err};
    struct json_list processes = document_list(&in, document, LIST_PROCESSES, SIZE_MAX);
    const json_t *containers = input_objects(&in, document->root, "containers", SIZE_MAX);
    AUTO(arena_free) struct arena scratch = {0};

    if (frame->key)
        registry_clear(known);
    else if (registry_is_crowded(known))
        registry_sweep(known, false);
    for (const json_t *process; (process = list_next(&in, &processes));)
        read_process(&in, process, known, &scratch);
    for (size_t i = 0; !in.failed && i < json_array_size(containers); i++)
        read_container(&in, json_array_get(containers, i), known, &scratch);
    return !in.failed &&
           ((registry_annotate(known, frame) && (!frame->key || registry_list_all(known, frame))) ||
            error_no_memory(err));
}
