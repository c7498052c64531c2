/* What is on the screen, as pure state: frames and keys go in, a grid of cells and requests come
 * out. It touches no terminal, file or clock. One thread uses a view. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "countertop/frame/command.h"
#include "countertop/frame/listing.h"
#include "countertop/frame/survey.h"
#include "countertop/view/grid.h"
#include "countertop/view/history.h"
#include "countertop/view/keys.h"

struct function_request;
struct view;

/* Its texts are borrowed for the life of the view. */
struct view_settings {
    const char *label;       /* where the frames come from; "" for this machine */
    bool local;              /* the threads are on this machine, and counters can be added */
    bool recording;          /* frames come when they are asked for */
    const struct eras *eras; /* of a recording */
    double speed;            /* likewise */
    size_t history_bytes;

    enum thread_grouping thread_grouping;
    enum cpu_grouping cpu_grouping;
    struct basis basis;
    const char *sort;   /* a column, or NULL */
    const char *filter; /* or NULL */
    bool inverted;
    bool sort_may_be_missing; /* it is a standing preference, not asked of this run */
    bool tree;
    bool show_commands;
    bool by_counter;
    bool hide_zero;
};

/* What a key asks of the world outside the view. */
enum request_kind {
    REQUEST_NONE,
    REQUEST_QUIT,
    REQUEST_REDRAW,
    REQUEST_COMMAND, /* answer with view_take_reply() */
    REQUEST_SAVE_TEXT,
    REQUEST_SAVE_JSON,
    REQUEST_SAVE_FLAME_GRAPH, /* and the text */
    REQUEST_EVENTS,           /* answer with view_offer() */
    REQUEST_SETS,             /* likewise */
    REQUEST_REPORT,           /* append to view_report() */
    REQUEST_SAMPLE,           /* sample for as long as view_functions() is not NULL */
    REQUEST_STEP,             /* these two reach for frames of a recording that the history lacks */
    REQUEST_SEEK,
};

/* Its texts last until the next call on the view. */
struct request {
    enum request_kind kind;
    struct command command;
    const struct function_request *sample;
    int steps;
    uint64_t moment_ns;
};

/* NULL when memory runs out. */
struct view *view_new(const struct view_settings *settings);
/* Accepts NULL. */
void view_free(struct view *view);

/* Takes a reference of its own. Fails if memory runs out, or the first frame lacks the column to
 * sort by. */
bool view_add_frame(struct view *view, const struct frame *frame, struct error *err);

/* `failure` is NULL if the command was carried out. */
void view_take_reply(struct view *view, const struct error *failure);
/* No more frames will come. */
void view_end(struct view *view, bool show_totals);

/* A notice stays among the notes. A message or an error goes with the next key, and a message also
 * with view_expire_message(). */
void view_notice(struct view *view, const struct error *notice);
/* Returns NO_REQUEST, for a key that does nothing else. */
struct request view_message(struct view *view, const char *format, ...) PRINTF_LIKE(2, 3);
void view_error(struct view *view, const struct error *err);
bool view_has_message(const struct view *view);
void view_expire_message(struct view *view);
/* Changes with the notes that are shown; 0 for none. At a key, or with the second, they give way to
 * a mark. */
uint64_t view_shown_notes(const struct view *view);
void view_dismiss_notes(struct view *view);

struct request view_handle(struct view *view, struct input input);

/* Draws on a blank grid. */
void view_draw(struct view *view, struct grid *grid);

/* The frame on the screen, or NULL before the first; the second gives it as a key frame, or NULL if
 * memory runs out. Both are borrowed until the view changes. */
const struct frame *view_frame(const struct view *view);
const struct frame *view_whole_frame(struct view *view);

/* Appends what a reader needs to make sense of the screen without the machine. */
void view_describe(const struct view *view, enum charset charset, struct buffer *out);

/* An event or a set to choose from. All but the name may be empty. */
struct choice {
    const char *name, *source, *description;
    const char *alias; /* another name to find it by */
};

/* Copies the choice. False when memory runs out. */
bool view_offer(struct view *view, const struct choice *choice);
struct buffer *view_report(struct view *view);
/* System calls should be held for as long as this is true. */
bool view_wants_syscalls(const struct view *view);
void view_take_syscalls_reply(struct view *view, const struct error *failure);
/* Leaves the innermost zoom. */
void view_zoom_out(struct view *view);

/* For whoever plays a recording. */
struct history *view_history(struct view *view);
uint64_t view_position(const struct view *view);
void view_go_to(struct view *view, uint64_t position);
bool view_paused(const struct view *view);
void view_set_paused(struct view *view, bool paused);
double view_speed(const struct view *view);
/* A survey that the view waits for, or NULL. Fill in some or all of it, and call the second, with
 * NULL if that worked. */
struct survey *view_survey(struct view *view);
struct request view_take_survey(struct view *view, const struct error *failure);
/* Whether that survey is of another row than `all`. If so, fill it in by passing every frame. */
bool view_surveys_frames(struct view *view);
void view_survey_frame(struct view *view, const struct frame *frame);
