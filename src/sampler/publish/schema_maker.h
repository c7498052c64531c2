/* The schema: the roster and the machine, as frames describe them. */
#pragma once

#include "sampler/providers/provider.h"

/* NULL when memory runs out. */
const struct schema *schema_make(const struct roster *roster, const struct provider_setup *with,
                                 const char *command_line, uint64_t delay_ns);
