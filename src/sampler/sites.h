/* A probe that is in several places counts them all: see `more_sites` in a counter. Each function
 * takes the address of a counter in the roster's list. */
#pragma once

#include "sampler/interval.h"

/* Adds what the other sites counted on CPUs, or for the whole scope, to the probe's own counts. */
void sites_add_up(struct counter *const *probe, const struct interval *interval);

struct site_slots {
    uint32_t mask;
    bool lacking; /* some have none */
};

struct site_slots sites_slots(struct counter *const *probe, const struct interval *interval);
/* The same for a thread's count. */
void sites_add_share(struct count *count, struct site_slots sites, const struct share *share);
