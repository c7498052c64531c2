/* The nodes of the top-down tree that are counted only while the screen shows them. They share the
 * roster's counters where they can, and those go on counting undisturbed. */
#pragma once

#include "sampler/plan/placement.h"

/* For a `fresh` that intake_prepare() has filled. */
bool tree_check(const struct roster *roster, const struct roster *fresh, struct error *err);

/* Puts the nodes of `fresh`, which may be empty, in place of those before. False when memory runs
 * out. */
bool tree_replace(struct roster *roster, struct roster *fresh, struct placement *placement);
