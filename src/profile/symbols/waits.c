#include "profile/symbols/waits.h"

#include "countertop/base/clock.h"

/* A thread that has exited and not run for this long will not run again. */
#define LONGEST_EXIT_NS (60 * NS_PER_SECOND)

enum wait_state {
    WAIT_NONE,
    WAIT_SAMPLED, /* the record that says why the thread left is still to come */
    WAIT_BLOCKED,
};

struct wait {
    enum wait_state state;
    bool exited;
    uint64_t since;
    struct perf_record sample;
    struct buffer bytes; /* of that */
};

void waits_init(struct waits *waits, struct chains *chains, wait_handler *pass_on, void *context)
{
    *waits = (struct waits){chains, pass_on, context, .of_thread = HASHMAP_OF(pid_t, struct wait)};
}

void waits_free(struct waits *waits)
{
    for (size_t i = 0; i < waits->of_thread.count; i++)
        buffer_free(&((struct wait *)hashmap_value_at(&waits->of_thread, i))->bytes);
    hashmap_free(&waits->of_thread);
}

static const struct recording *recording_of(const struct waits *waits)
{
    return waits->chains->symbols->recording;
}

bool waits_begin(struct waits *waits, const struct perf_record *record, pid_t tid)
{
    /* The idle task waits for nothing, and a thread that has been reaped has no id. */
    if (tid <= 0)
        return true;

    struct wait *wait = hashmap_put(&waits->of_thread, &tid, NULL);
    if (!wait)
        return false;
    buffer_clear(&wait->bytes);
    buffer_add(&wait->bytes, record->body.at, record->body.left);
    wait->sample = *record;
    wait->sample.body.at = wait->bytes.data;
    wait->since = record_time(recording_of(waits), record);
    wait->state = wait->bytes.failed ? WAIT_NONE : WAIT_SAMPLED;
    return !wait->bytes.failed;
}

/* Every wait ends in the scheduler's own code. Like the kernel's wchan, start at its caller. */
static void skip_scheduler(struct symbols *symbols, struct sample *sample)
{
    struct cursor chain = sample->chain;
    bool inside = false;

    while (sample->mode == MODE_KERNEL && chain.left) {
        const struct cursor from_here = chain;
        const uint64_t address = cursor_u64(&chain);

        if (address == PERF_CONTEXT_USER)
            return;
        if (symbols_in_scheduler(symbols, address)) {
            inside = true;
        } else if (inside) {
            sample->chain = from_here;
            sample->ip = address - 1;
            return;
        }
    }
}

static bool pass_on_until(struct waits *waits, struct wait *wait, uint64_t time)
{
    struct sample sample;

    if (time <= wait->since || !sample_decode(recording_of(waits), &wait->sample, &sample))
        return true;
    chains_complete(waits->chains, &sample);
    skip_scheduler(waits->chains->symbols, &sample);
    sample.period = time - wait->since;
    wait->since = time;
    return waits->pass_on(&sample, waits->context);
}

bool waits_take_switch(struct waits *waits, const struct perf_record *record)
{
    const pid_t tid = record_thread(recording_of(waits), record);
    const uint64_t time = record_time(recording_of(waits), record);
    struct wait *wait = hashmap_get(&waits->of_thread, &tid);

    waits->now = MAX(waits->now, time);
    if (!wait)
        return true;

    const enum wait_state before = wait->state;
    wait->state = WAIT_NONE;
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT))
        return before != WAIT_BLOCKED || pass_on_until(waits, wait, time);
    /* A thread that leaves twice has had its return lost, and that wait's length is unknown. */
    if (before == WAIT_SAMPLED && !(record->misc & MISC_SWITCH_PREEMPTED))
        wait->state = WAIT_BLOCKED;
    return true;
}

bool waits_set_exited(struct waits *waits, pid_t tid, bool exited)
{
    struct wait *wait = hashmap_put(&waits->of_thread, &tid, NULL);

    if (!wait)
        return false;
    buffer_free(&wait->bytes);
    *wait = (struct wait){.exited = exited, .since = waits->now};
    return true;
}

bool waits_settle(struct waits *waits)
{
    bool ok = true;

    for (size_t i = waits->of_thread.count; ok && i--;) {
        struct wait *wait = hashmap_value_at(&waits->of_thread, i);

        if (wait->exited && wait->since + LONGEST_EXIT_NS < waits->now) {
            buffer_free(&wait->bytes);
            hashmap_remove_at(&waits->of_thread, i);
        } else if (wait->state == WAIT_BLOCKED && !wait->exited) {
            ok = pass_on_until(waits, wait, waits->now);
        }
    }
    return ok;
}
