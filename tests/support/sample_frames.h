/* Frames for the tests of formats, logs and the socket. Failing to make one fails the test. */
#pragma once

#include "countertop/frame/frame.h"
#include "support/unit.h"

/* With every field in use, extreme numbers and awkward text. */
const struct schema *random_schema(struct prng *prng);
const struct frame *random_frame(struct prng *prng, const struct schema *schema, bool key);

/* Fails unless all that a user could see of the two is the same. */
void assert_frames_equal(const struct frame *a, const struct frame *b);

/* From one line of JSON. */
const struct frame *frame_from_json(const char *text);
