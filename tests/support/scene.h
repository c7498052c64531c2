/* Made-up frames, and a view to show them in. Running out of memory here aborts. */
#pragma once

#include "countertop/view/view.h"

#define SCENE_START_NS UINT64_C(1772373600000000000) /* 2026-03-01 14:00:00 UTC */

/* Events "e0", "e1"..., enabled, of which the first 32 are split by thread. Two CPUs make a core,
 * and each half of them a socket. */
struct schema *scene_schema(size_t cpus, size_t events);

/* One second long and ending `seq` seconds after the start, with room for so many threads. Every
 * count of `all` and of the CPUs is `each`. The first frame and every 60th are key frames. */
struct frame *scene_frame(const struct schema *schema, uint64_t seq, size_t room, uint64_t each);

/* Adds a process of one thread on CPU 0, owned by root, whose counts and totals are all `each`. */
struct thread_row *scene_thread(struct frame *frame, int32_t tid, const char *comm, uint64_t each);

struct stage {
    struct view *view;
    struct grid grid;
    struct buffer text;
    struct request request; /* from the last key */
};

/* 80 by 24, in UTF-8 and UTC. */
struct stage stage_open(struct view_settings settings);
void stage_close(struct stage *stage);

/* Takes the frame over. */
void stage_show(struct stage *stage, struct frame *frame);

/* Draws before each key, as the program does. */
void stage_press(struct stage *stage, uint32_t key);
void stage_type(struct stage *stage, const char *keys);
/* Sends a mouse key to where that text first is; false if it is not on the screen. */
bool stage_point(struct stage *stage, uint32_t key, const char *text);

/* Both draw, and return the screen as text until the next call. The second makes each run of
 * spaces one. */
const char *stage_draw(struct stage *stage, int width, int height);
const char *stage_words(struct stage *stage);
