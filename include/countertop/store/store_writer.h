/* Keeps frames in a store: a directory of compressed segments, of which the oldest are dropped.
 * Each frame is in its file when the call returns. One thread uses a writer. */
#pragma once

#include "countertop/base/error.h"
#include "countertop/frame/frame.h"
#include "countertop/store/store_setup.h"

struct store_writer;

/* Refuses, with EWOULDBLOCK, a store that another run is writing. */
struct store_writer *store_writer_open(const struct store_setup *setup, struct error *err);

/* A failure loses this frame. The next that can be written is a key frame, and tells of the gap. */
bool store_writer_add(struct store_writer *writer, const struct frame *frame, struct error *err);

/* Ends the segment. Frames may follow. */
bool store_writer_finish(struct store_writer *writer, struct error *err);

/* Accepts NULL. */
void store_writer_close(struct store_writer *writer);
