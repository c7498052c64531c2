/* libpfm4's names, if the program was built with it. The library starts on first use.
 * Any thread may call these. */
#pragma once

#include <stdbool.h>

#include "countertop/base/arena.h"
#include "countertop/base/error.h"
#include "countertop/event/listed.h"
#include "countertop/kernel/perf.h"

/* Fails with errnum ENOENT for an event or unit mask that the library does not know, and
 * with ENODEV for one whose PMU the kernel lacks. */
bool pfm_encode(const char *name, struct perf_config *out, struct error *err);

/* Takes an encoding. With `any_core` it is one of x86's architectural events, which has the same
 * code on every core type. */
typedef bool pfm_encoding_visitor(const struct perf_config *config, bool any_core, void *context);

/* Visits the name's encoding on each PMU that the library and the kernel both have: on every box
 * and core type, unless the name says which, as in skx_unc_cha0::UNC_C_CLOCKTICKS. Stops at false.
 */
bool pfm_encode_everywhere(const char *name, pfm_encoding_visitor *visit, void *context);

/* Whether the library reads `word`, the last of `event`, as its own: L2_LINES_IN:S names a unit
 * mask, and not perf's modifier. */
bool pfm_claims(const char *event, const char *word);

/* Visits the events of this processor. Their names go into `arena`. */
bool pfm_each(struct arena *arena, event_visitor *visit, void *context);
