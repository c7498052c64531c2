/* A frame's `limits` and `holdups` in JSON. */
#pragma once

#include "countertop/base/buffer.h"
#include "countertop/format/json_input.h"
#include "countertop/frame/frame.h"

void put_holdups(struct buffer *out, const struct frame *frame);
void input_holdups(struct json_input *in, const json_t *root, struct frame *frame);
