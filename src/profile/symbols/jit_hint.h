/* How to have a runtime name the code that it compiles. */
#pragma once

#include "profile/symbols/tasks.h"

/* By the files that the process has mapped. The text is static. */
const char *jit_hint(const struct address_space *space);
