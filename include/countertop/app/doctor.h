/* What works on this machine, why not, and the fix. */
#pragma once

#include "countertop/base/buffer.h"

/* Appends the report as lines of plain text. */
void doctor_report(struct buffer *out);
