/* All of the sampler but its thread and its clock: it counts, obeys commands and makes frames when
 * it is told to. */
#pragma once

#include <stdbool.h>

#include "countertop/event/selection.h"
#include "countertop/frame/command.h"
#include "countertop/kernel/kernel.h"
#include "countertop/sampler/setup.h"

struct meter;

struct meter *meter_open(const struct kernel *kernel, const struct sampler_setup *setup,
                         const struct selection *selection, struct error *err);
/* Accepts NULL. */
void meter_close(struct meter *meter);

/* Ends the interval. NULL when memory has run out, and then the meter is good only for closing. */
const struct frame *meter_read(struct meter *meter, bool last);

/* Carries out a command, which ends the interval, and sets `*frame` as meter_read() would. A
 * command that is refused changes nothing and gives no frame; one that failed on some CPU gives
 * both a frame and an error. */
bool meter_command(struct meter *meter, const struct command *command,
                   const struct selection *selection, const struct frame **frame,
                   struct error *err);

void meter_hotplug(struct meter *meter, const struct cpuset *changed);

/* Work that cannot wait for the end of a long interval. Due at the kernel's time given, or never if
 * that is UINT64_MAX. */
uint64_t meter_upkeep_due(const struct meter *meter);
void meter_upkeep(struct meter *meter);

uint64_t meter_delay_ns(const struct meter *meter);
