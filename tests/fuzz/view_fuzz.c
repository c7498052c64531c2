/* Any keys, clicks and resizes, among frames whose threads and counters come and go. */
#include "support/scene.h"

enum {
    MAX_STEPS = 200,
    FIRST_FRAME = 0xa0,
    FIRST_RESIZE = 0xd0,
    FIRST_REPLY = 0xfc,
};

static void show_frame(struct stage *stage, uint64_t seq, unsigned shape)
{
    static const char *const names[] = {"a", "b", "数据", ""};
    struct schema *schema = scene_schema(shape % 7 * (shape % 5), shape % 4 * (shape % 13));
    struct frame *frame = scene_frame(schema, seq, 8, shape);

    frame->key = true;
    schema->engine = shape == 1 ? ENGINE_NONE : ENGINE_BPF;
    for (size_t i = 1; shape % 5 == 4 && i < schema->event_count; i++)
        schema->events[i].label.family = names[i % 4];
    for (unsigned i = 0; i < shape % 9; i++)
        scene_thread(frame, (int32_t)(i + shape % 3), names[i % 4], i * shape % 5)->who.exited =
            i > 4;
    stage_show(stage, frame);
    schema_unref(schema);
}

static void press(struct stage *stage, uint8_t byte, size_t at)
{
    const struct input input = {
        .key = byte < 0x80 ? byte : PRESS_UP + byte % (PRESS_WHEEL_DOWN + 1U - PRESS_UP),
        .x = (int)(at * 37) % stage->grid.width,
        .y = (int)(at * 11) % stage->grid.height,
    };

    if (view_handle(stage->view, input).kind == REQUEST_EVENTS)
        view_offer(stage->view, &(struct choice){"cs", "software", "switches", ""});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct stage stage = stage_open((struct view_settings){.local = true, .history_bytes = 100000});

    show_frame(&stage, 1, 17);
    for (size_t i = 0; i < MIN(size, MAX_STEPS); i++) {
        if (data[i] >= FIRST_REPLY)
            view_take_reply(stage.view, NULL);
        else if (data[i] >= FIRST_RESIZE)
            stage_draw(&stage, 1 + (data[i] - FIRST_RESIZE) * 3, 1 + (int)i % 30);
        else if (data[i] >= FIRST_FRAME)
            show_frame(&stage, 2 + i, data[i] - (unsigned)FIRST_FRAME);
        else
            press(&stage, data[i], i);
        if (i % 3)
            stage_draw(&stage, stage.grid.width, stage.grid.height);
    }
    stage_close(&stage);
    return 0;
}
