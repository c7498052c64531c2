/* What a command asks for, worked out and checked before anything is touched. */
#pragma once

#include "countertop/frame/column.h"
#include "countertop/frame/command.h"
#include "sampler/plan/placement.h"

struct change {
    enum command_kind kind;
    struct command_target target;
    counter_list counters;  /* that the target stands for */
    struct roster incoming; /* to add, or to use instead */
    uint64_t delay_ns;
};

struct change_request {
    const struct command *command;
    const struct selection *selection; /* for a command that brings events */
    const struct schema *schema;       /* of the roster as it is; only needed for a target */
};

/* Call change_free() whatever the result. */
bool change_prepare(struct change *change, const struct change_request *request,
                    struct roster *roster, const struct placement *placement, struct error *err);
void change_free(struct change *change);

bool change_edits_roster(const struct change *change);
/* False when memory runs out. */
bool change_apply(struct change *change, struct roster *roster, struct placement *placement);
