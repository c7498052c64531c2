/* The processes and containers that are known, kept from frame to frame. Whoever makes frames puts
 * them in and has them listed; whoever reads frames follows them. One thread uses a registry.
 * What returns bool is false when memory runs out. */
#pragma once

#include <stdbool.h>

#include "countertop/frame/process.h"

struct registry;

/* NULL when memory runs out. */
struct registry *registry_new(void);
/* Accepts NULL. */
void registry_free(struct registry *registry);
void registry_clear(struct registry *registry);

/* As frame_find_process(). The result lasts until the next sweep, and its texts until a change. */
const struct process *registry_find(const struct registry *registry, int32_t pid, uint64_t at_ns);
/* Adds the process or changes it. That is news if anything is different, or if it says so. */
bool registry_put(struct registry *registry, const struct process *process);
bool registry_name_container(struct registry *registry, const struct container *container);

/* Takes in what a frame lists. */
bool registry_follow(struct registry *registry, const struct frame *frame);

/* Lists in the draft what its threads need, and the news, which then is news no more. */
bool registry_annotate(struct registry *registry, struct frame *draft);
/* Lists all instead, for a key frame. */
bool registry_list_all(const struct registry *registry, struct frame *draft);

/* To bound its memory, call registry_keep() for each row that is still held, and then sweep. */
bool registry_is_crowded(const struct registry *registry);
void registry_keep(struct registry *registry, const struct thread_identity *thread);
/* Drops the processes that have exited, unless they are kept, recent, or ancestors of one that
 * stays. Only the maker of a key frame may drop the others too: no reader will miss them. */
void registry_sweep(struct registry *registry, bool others_too);
