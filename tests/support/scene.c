#include "support/scene.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "countertop/base/clock.h"

static void require(bool condition)
{
    if (!condition)
        abort();
}

struct schema *scene_schema(size_t cpus, size_t events)
{
    struct schema *schema = schema_new();

    require(schema);
    schema->host = "db7";
    schema->kernel = "6.12.0";
    schema->command_line = "countertop";
    schema->scope = "system";
    schema->engine = ENGINE_BPF;
    schema->delay_ns = NS_PER_SECOND;
    schema->topology = (struct topology){ARENA_NEW(&schema->arena, struct cpu_place, cpus), cpus};
    schema->events = ARENA_NEW(&schema->arena, struct event_info, events);
    schema->event_count = events;
    schema->split_count = MIN(events, MAX_SPLIT_EVENTS);
    require(!schema->arena.failed);

    for (int32_t cpu = 0; cpu < (int32_t)cpus; cpu++) {
        const int32_t socket = cpu >= (int32_t)(cpus + 1) / 2;

        schema->topology.cpus[cpu] = (struct cpu_place){cpu, cpu & ~1, socket, socket, ""};
    }
    for (size_t i = 0; i < events; i++)
        schema->events[i] = (struct event_info){
            .label = {arena_printf(&schema->arena, "e%zu", i), "", "", "", "", .scale = 1},
            .reason = "",
            .remedy = "",
            .thread_slot = i < MAX_SPLIT_EVENTS ? (int32_t)i : NOT_SPLIT,
        };
    require(!schema->arena.failed);
    return schema;
}

static struct count counted(uint64_t value)
{
    struct count count = count_exact(value, NS_PER_SECOND);

    struct balance balance = balance_of(&(struct count){0});
    count_post(&count, &balance);
    return count;
}

static void fill_row(struct frame *frame, struct row *row, enum row_shape shape, uint64_t each)
{
    const struct schema *schema = frame->schema;

    require(row_init(row, shape, schema, &frame->arena));
    row->busy = counted(NS_PER_SECOND / 2);
    for (size_t i = 0; i < (shape == ROW_NARROW ? schema->split_count : schema->event_count); i++)
        row->counts[i] = counted(each);
}

struct frame *scene_frame(const struct schema *schema, uint64_t seq, size_t room, uint64_t each)
{
    struct frame *frame = frame_new(schema);

    require(frame);
    frame->seq = seq;
    frame->time_ns = SCENE_START_NS + seq * NS_PER_SECOND;
    frame->interval_ns = NS_PER_SECOND;
    frame->key = seq % 60 == 1;
    frame->cpu_count = schema->topology.count;
    frame->cpus = ARENA_NEW(&frame->arena, struct cpu_row, frame->cpu_count);
    frame->threads = ARENA_NEW(&frame->arena, struct thread_row, room);
    require(!frame->arena.failed);

    fill_row(frame, &frame->all, ROW_WITH_LIFETIMES, each);
    for (size_t i = 0; i < frame->cpu_count; i++) {
        frame->cpus[i] = (struct cpu_row){.cpu = schema->topology.cpus[i].cpu, .online = true};
        fill_row(frame, &frame->cpus[i].row, ROW_WIDE, each);
        frame->cpus[i].row.socket = schema->topology.cpus[i].socket;
    }
    for (size_t i = 0; i < schema->event_count; i++)
        frame->tallies[i] = (struct tally){seq * NS_PER_SECOND, NS_PER_SECOND, NS_PER_SECOND};
    return frame;
}

struct thread_row *scene_thread(struct frame *frame, int32_t tid, const char *comm, uint64_t each)
{
    struct thread_row *thread = &frame->threads[frame->thread_count++];

    *thread = (struct thread_row){
        .who.tid = tid,
        .who.pid = tid,
        .who.start_ns = 1,
        .who.comm = comm,
        .who.process = comm,
        .who.user = "root",
        .who.cgroup = "/",
    };
    fill_row(frame, &thread->row, ROW_NARROW, each);
    return thread;
}

struct stage stage_open(struct view_settings settings)
{
    require(setlocale(LC_CTYPE, "C.UTF-8") && setenv("TZ", "UTC", 1) == 0);
    tzset();
    settings.label = settings.label ? settings.label : "";
    settings.history_bytes = settings.history_bytes ? settings.history_bytes : 128 << 20;

    struct stage stage = {.view = view_new(&settings), .grid.glyphs = &glyphs_unicode};
    require(stage.view && grid_reset(&stage.grid, 80, 24));
    return stage;
}

void stage_close(struct stage *stage)
{
    view_free(stage->view);
    grid_free(&stage->grid);
    buffer_free(&stage->text);
}

void stage_show(struct stage *stage, struct frame *frame)
{
    struct error err;

    require(view_add_frame(stage->view, frame, &err));
    frame_unref(frame);
}

const char *stage_draw(struct stage *stage, int width, int height)
{
    require(grid_reset(&stage->grid, width, height));
    view_draw(stage->view, &stage->grid);
    buffer_clear(&stage->text);
    grid_to_text(&stage->grid, &stage->text);
    return buffer_text(&stage->text);
}

const char *stage_words(struct stage *stage)
{
    struct buffer *text = &stage->text;
    size_t length = 0;

    stage_draw(stage, stage->grid.width, stage->grid.height);
    for (size_t i = 0; i < text->length; i++)
        if (text->data[i] != ' ' || !length || text->data[length - 1] != ' ')
            text->data[length++] = text->data[i];
    buffer_set_length(text, length);
    return buffer_text(text);
}

void stage_press(struct stage *stage, uint32_t key)
{
    stage_draw(stage, stage->grid.width, stage->grid.height);
    stage->request = view_handle(stage->view, (struct input){.key = key});
}

void stage_type(struct stage *stage, const char *keys)
{
    while (*keys)
        stage_press(stage, (unsigned char)*keys++);
}

bool stage_point(struct stage *stage, uint32_t key, const char *text)
{
    const char *screen = stage_draw(stage, stage->grid.width, stage->grid.height);
    const char *found = strstr(screen, text);
    struct input input = {.key = key};

    for (const char *at = screen; found && at < found; at++) {
        input.y += *at == '\n';
        input.x = *at == '\n' ? 0 : input.x + ((*at & 0xc0) != 0x80);
    }
    if (found)
        stage->request = view_handle(stage->view, input);
    return found;
}
