/* Files from the debuginfod servers in DEBUGINFOD_URLS. Without that variable nothing is asked of
 * the network. Each function may take long, and returns a descriptor or -1. */
#pragma once

#include "profile/symbols/build_id.h"

int download_program(const struct build_id *id);
int download_debug_file(const struct build_id *id);
