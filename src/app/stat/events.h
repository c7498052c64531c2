/* What `stat` counts. */
#pragma once

#include "app/choose.h"

/* As perf stat would: its usual events unless others are named, and the ratios that they allow. */
event_chooser stat_choose_events;
