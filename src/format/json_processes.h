/* A frame's JSON has only the processes that are news, so a reader remembers the others. */
#pragma once

#include <stdbool.h>

#include "countertop/base/error.h"
#include "countertop/frame/registry.h"
#include "format/json_document.h"

/* Adds processes and containers to a frame that has its rows. */
bool input_processes(const struct json_document *document, struct registry *known,
                     struct frame *frame, struct error *err);
