/* The top-down tree in a frame's JSON. */
#pragma once

#include "countertop/format/json_input.h"
#include "countertop/frame/frame.h"

/* The keys that a formula has for its threshold and its place in the tree. */
void json_put_node_label(struct buffer *out, const struct schema *schema, size_t metric);
void json_read_node_label(struct json_input *in, const json_t *formula, struct arena *arena,
                          struct metric_label *out);

/* A row's "tree", if there are nodes. */
void json_put_tree(struct buffer *out, const struct frame *frame, const struct row *row);
