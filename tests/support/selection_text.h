/* A selection on one line, so that a test's table can say what it expects. */
#pragma once

#include "countertop/event/resolver.h"

/* Resolves `list` and fails the test unless the result reads `expected`:
 *
 *     NAME[{GROUP}][!STATE] PMU:TYPE:CONFIG[:CONFIG1[:CONFIG2]][/FLAGS]...; NAME...
 *
 * FLAGS are the exclusions U, K, H, I(dle), O (host), G(uest); p for each precision; D; e.
 * If `expected` starts with "error: ", the rest must be part of "CAUSE; REMEDY". */
void assert_resolves(struct resolver *resolver, const char *list, const char *expected);
