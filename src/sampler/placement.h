/* Decides which counters are opened on CPUs and which on threads, and which are split by thread. */
#pragma once

#include <stdbool.h>

#include "sampler/roster.h"

/* Hands out free slots, and marks for a restart each counter that must move. */
void placement_update(struct roster *roster, struct rig *rig);

/* Gives the selected counter a slot, if need be that of the one that has had its own longest. */
bool placement_split(struct roster *roster, const struct rig *rig, struct error *err);

/* Above every slot in use. */
uint32_t placement_width(const struct roster *roster);
