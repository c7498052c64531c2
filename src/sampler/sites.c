#include "sampler/sites.h"

/* The sites run at the same times, so only their hits add up. */
static void add_hits(struct count *count, const struct count *site)
{
    if (count->quality == QUALITY_ABSENT)
        return;
    count->delta += site->delta;
    count->raw += site->raw;
    if (site->quality != QUALITY_EXACT)
        count_mark_partial(count, 0);
}

void sites_add_up(struct counter *const *probe, const struct interval *interval)
{
    static const struct count absent;
    struct counter_counts *counts = (*probe)->more_sites ? interval_counts(interval, *probe) : NULL;

    for (uint32_t i = 1; counts && i <= (*probe)->more_sites; i++) {
        const struct counter_counts *site = interval_counts(interval, probe[i]);

        add_hits(&counts->whole, site ? &site->whole : &absent);
        for (size_t cpu = 0; cpu < interval->cpu_count; cpu++)
            add_hits(&counts->places[cpu].count, site ? &site->places[cpu].count : &absent);
    }
}

struct site_slots sites_slots(struct counter *const *probe, const struct interval *interval)
{
    struct site_slots sites = {0};

    for (uint32_t i = 1; i <= (*probe)->more_sites; i++) {
        const uint32_t bit = slots_bit(&interval->slots, probe[i]);

        sites.mask |= bit;
        sites.lacking |= !bit;
    }
    return sites;
}

void sites_add_share(struct count *count, struct site_slots sites, const struct share *share)
{
    FOR_EACH_SLOT (slot, sites.mask) {
        const struct count site = count_scale(share->readings[slot]);

        add_hits(count, &site);
    }
    if (count->quality != QUALITY_ABSENT &&
        (sites.lacking || (share->partial | ~share->counted) & sites.mask))
        count_mark_partial(count, 0);
}
