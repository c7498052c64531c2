/* A formula that is bound to one schema's events: what metrics_bind() makes and metric_value()
 * runs. */
#pragma once

#include "countertop/frame/formula.h"

enum {
    NO_EVENT = -1
};

struct instruction {
    enum operation op;
    bool on_socket; /* it stands inside socket() */
    int32_t event;
    double number;
};

struct formula {
    const struct instruction *instructions;
    size_t count;
};
