/* For providers that learn of threads from other BPF programs. */
#pragma once

#include "sampler/providers/provider.h"

/* A share of the entry's thread under its owner. If the thread has not run, it is one with counts
 * of 0. NULL if there is no room. */
struct share *bpf_share_of(const struct provider_setup *with, const struct trace_entry *entry);
