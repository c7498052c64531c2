/* Intel's topdown events are fractions of the `slots` counter. The kernel opens them only in a
 * group that slots leads, and each only once in it. */
#pragma once

#include "countertop/event/selection.h"
#include "countertop/kernel/pmu.h"
#include "event/syntax.h"

/* Gives each slots counter among the events from `first` a group to lead. */
void topdown_mark_leaders(struct pmu_table *pmus, struct selection *selection, size_t first);

/* Puts a fraction behind a leader. If the selection has none for it, returns false and spells out
 * the one to add. */
bool topdown_join(struct pmu_table *pmus, struct selection *selection, size_t member,
                  char leader[MAX_EVENT_TEXT]);

/* Makes the last event the leader of `member`. */
void topdown_lead(struct selection *selection, size_t member);
