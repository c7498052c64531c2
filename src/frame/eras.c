#include "countertop/frame/eras.h"

#include "countertop/base/clock.h"

bool eras_add(struct eras *eras, uint64_t first_ns, uint64_t last_ns)
{
    struct era *era = eras->list.count ? &eras->list.items[eras->list.count - 1] : NULL;

    last_ns = MAX(first_ns, last_ns);
    if (era && first_ns >= era->last_ns) {
        era->last_ns = last_ns;
        return true;
    }

    /* Whole seconds, and enough that no second has frames of two eras. */
    const uint64_t shift_ns =
        era ? era->shift_ns + ((era->last_ns - first_ns) / NS_PER_SECOND + 2) * NS_PER_SECOND : 0;
    return VECTOR_PUSH(&eras->list, (struct era){first_ns, last_ns, shift_ns});
}

bool eras_add_gap(struct eras *eras, uint64_t next_ns)
{
    const struct era *era = eras->list.count ? &eras->list.items[eras->list.count - 1] : NULL;

    return !era || next_ns <= era->last_ns ||
           VECTOR_PUSH(&eras->gaps,
                       (struct range){era->last_ns + era->shift_ns, next_ns + era->shift_ns});
}

void eras_free(struct eras *eras)
{
    VECTOR_FREE(&eras->list);
    VECTOR_FREE(&eras->gaps);
}

bool eras_in_gap(const struct eras *eras, uint64_t moment_ns)
{
    return VECTOR_FIND(gap, &eras->gaps,
                       moment_ns > gap->first_ns + NS_PER_SECOND && moment_ns < gap->last_ns);
}

struct range eras_range(const struct eras *eras)
{
    const struct era *first = eras->list.items;
    const struct era *last = first + eras->list.count - 1;
    const uint64_t first_ns = first->first_ns + first->shift_ns;

    return (struct range){first_ns, MAX(first_ns, last->last_ns + last->shift_ns)};
}

const struct era *eras_find(const struct eras *eras, uint64_t moment_ns)
{
    const struct era *era = &eras->list.items[eras->list.count - 1];

    while (era > eras->list.items && moment_ns < era->first_ns + era->shift_ns)
        era--;
    return era;
}

uint64_t eras_wall_time(const struct eras *eras, uint64_t moment_ns)
{
    return moment_ns - MIN(moment_ns, eras_find(eras, moment_ns)->shift_ns);
}

const struct frame *frame_shifted(const struct frame *frame, uint64_t shift_ns)
{
    if (frame->shift_ns == shift_ns)
        return frame;

    struct frame *shifted = frame_borrow(frame);
    frame_unref(frame);
    if (shifted)
        shifted->shift_ns = shift_ns;
    return shifted;
}
