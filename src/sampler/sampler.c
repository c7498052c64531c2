/* The sampler's thread: a meter, a clock, and a mailbox each way. */
#include "countertop/sampler/sampler.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>

#include "countertop/base/clock.h"
#include "countertop/kernel/hotplug.h"
#include "sampler/mailbox.h"
#include "sampler/meter.h"

/* With this much waiting for a stalled reader, the interval grows instead. No count is lost. */
enum {
    MAX_WAITING_BYTES = 64 << 20
};

struct order {
    struct letter letter;
    struct command command;
    struct selection selection;
    char target[];
};

struct posted_update {
    struct letter letter;
    struct update update;
};

struct sampler {
    struct mailbox orders;
    struct mailbox reports;
    pthread_t thread;
    bool has_thread;
    atomic_bool closing;
    struct letter wake_to_close;
    struct posted_update end; /* at hand even when memory has run out */
    bool ended;               /* as the reader knows it */

    /* The thread's own, once it runs. */
    struct meter *meter;
    struct hotplug *hotplug;
    uint64_t due_ns;
    uint64_t first_delay_ns;
    uint64_t frames_left;
};

static bool fail(struct sampler *sampler)
{
    sampler->end.update.failed = true;
    return error_no_memory(&sampler->end.update.message);
}

/* Like the others below, false when the run is over. */
static bool send_update(struct sampler *sampler, const struct update *update)
{
    struct posted_update *report = malloc(sizeof *report);

    if (!report) {
        frame_unref(update->frame);
        return fail(sampler);
    }
    report->letter.weight = sizeof *report + (update->frame ? update->frame->arena.bytes : 0);
    report->update = *update;
    mailbox_put(&sampler->reports, &report->letter);
    return true;
}

static bool send_frame(struct sampler *sampler, const struct frame *frame)
{
    if (!frame)
        return fail(sampler);
    sampler->frames_left--;
    return send_update(sampler, &(struct update){.kind = UPDATE_FRAME, .frame = frame});
}

/* Ticks keep to their grid, whatever commands come between them. */
static bool tick(struct sampler *sampler, uint64_t now_ns)
{
    const uint64_t delay_ns = meter_delay_ns(sampler->meter);

    sampler->due_ns += delay_ns;
    if (sampler->due_ns < now_ns + delay_ns / 2)
        sampler->due_ns = now_ns + delay_ns;
    if (mailbox_weight(&sampler->reports) > MAX_WAITING_BYTES)
        return true;
    return send_frame(sampler, meter_read(sampler->meter, sampler->frames_left == 1)) &&
           sampler->frames_left;
}

static void reschedule(struct sampler *sampler, enum command_kind kind)
{
    const uint64_t now_ns = clock_monotonic_ns();
    const bool starts_counter = kind == COMMAND_ENABLE || kind == COMMAND_ADD ||
                                kind == COMMAND_USE_SET || kind == COMMAND_SPLIT ||
                                kind == COMMAND_HOLD_SYSCALLS || kind == COMMAND_SHOW_TREE;

    if (kind == COMMAND_SET_DELAY)
        sampler->due_ns = now_ns + meter_delay_ns(sampler->meter);
    /* Somebody is looking at an empty column. */
    if (starts_counter && sampler->first_delay_ns)
        sampler->due_ns = MIN(sampler->due_ns, now_ns + sampler->first_delay_ns);
}

static bool obey(struct sampler *sampler, const struct order *order)
{
    const enum command_kind kind = order->command.kind;
    struct update reply = {.kind = UPDATE_REPLY, .ticket = order->command.ticket};
    const struct frame *frame;

    reply.failed =
        !meter_command(sampler->meter, &order->command, &order->selection, &frame, &reply.message);
    if ((frame || reply.message.errnum == ENOMEM) && !send_frame(sampler, frame))
        return false;
    if (kind == COMMAND_FINISH)
        return false;
    /* The limit is on intervals, not on the frames that commands cut out of them. */
    sampler->frames_left += frame != NULL;
    reschedule(sampler, kind);
    return send_update(sampler, &reply);
}

static void free_order(struct order *order)
{
    selection_free(&order->selection);
    free(order);
}

/* One at a time, so that a flood of them cannot hold up a tick. */
static bool take_order(struct sampler *sampler)
{
    struct letter *letter = mailbox_take(&sampler->orders);

    if (!letter || letter == &sampler->wake_to_close)
        return !letter;

    struct order *order = CONTAINER_OF(letter, struct order, letter);
    const bool going = !atomic_load(&sampler->closing) && obey(sampler, order);

    free_order(order);
    return going;
}

static bool step(struct sampler *sampler)
{
    struct pollfd watched[] = {
        {.fd = sampler->orders.fd, .events = POLLIN},
        {.fd = hotplug_fd(sampler->hotplug), .events = POLLIN},
    };
    const uint64_t upkeep_ns = meter_upkeep_due(sampler->meter);
    const uint64_t now_ns = clock_monotonic_ns();
    const uint64_t wait_ns = MAX(MIN(sampler->due_ns, upkeep_ns), now_ns) - now_ns;
    const struct timespec timeout = {(time_t)(wait_ns / NS_PER_SECOND),
                                     (long)(wait_ns % NS_PER_SECOND)};
    struct cpuset changed = {0};

    ppoll(watched, COUNT_OF(watched), &timeout, NULL);
    if (watched[1].revents && hotplug_drain(sampler->hotplug, &changed))
        meter_hotplug(sampler->meter, &changed);
    if (watched[0].revents && !take_order(sampler))
        return false;

    const uint64_t woke_ns = clock_monotonic_ns();
    if (woke_ns >= sampler->due_ns && !tick(sampler, woke_ns))
        return false;
    meter_upkeep(sampler->meter);
    return true;
}

static void *run(void *context)
{
    struct sampler *sampler = context;

    pthread_setname_np(pthread_self(), "countertop-read");
    while (step(sampler))
        continue;
    mailbox_put(&sampler->reports, &sampler->end.letter);
    /* A screen may stay up long after the end, and should then cost nothing. */
    meter_close(sampler->meter);
    sampler->meter = NULL;
    return NULL;
}

static bool start_thread(struct sampler *sampler, struct error *err)
{
    sigset_t all;
    sigset_t before;

    /* Signals are the other thread's business. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    const int errnum = pthread_create(&sampler->thread, NULL, run, sampler);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    sampler->has_thread = errnum == 0;
    return errnum == 0 || error_system(err, errnum, "cannot start the sampler's thread");
}

static bool start(struct sampler *sampler, const struct sampler_setup *setup,
                  const struct selection *selection, struct error *err)
{
    access_raise_descriptor_limit();

    const bool has_orders = mailbox_open(&sampler->orders);
    if (!mailbox_open(&sampler->reports) || !has_orders)
        return error_system(err, errno, "cannot start the sampler");
    sampler->hotplug = hotplug_open();
    sampler->meter = meter_open(&linux_kernel, setup, selection, err);
    if (!sampler->meter)
        return false;
    sampler->end.update.kind = UPDATE_END;
    sampler->first_delay_ns = setup->first_delay_ns;
    sampler->frames_left = setup->frame_limit ? setup->frame_limit : UINT64_MAX;
    sampler->due_ns =
        clock_monotonic_ns() +
        MIN(setup->first_delay_ns ? setup->first_delay_ns : UINT64_MAX, setup->delay_ns);
    return start_thread(sampler, err);
}

struct sampler *sampler_open(const struct sampler_setup *setup, const struct selection *selection,
                             struct error *err)
{
    struct sampler *sampler = allocate_or_fail(sizeof *sampler, err);

    if (!sampler || start(sampler, setup, selection, err))
        return sampler;
    sampler_close(sampler);
    return NULL;
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    if (sampler->has_thread) {
        atomic_store(&sampler->closing, true);
        mailbox_put(&sampler->orders, &sampler->wake_to_close);
        pthread_join(sampler->thread, NULL);
    }
    for (struct letter *letter; (letter = mailbox_take(&sampler->orders));)
        if (letter != &sampler->wake_to_close)
            free_order(CONTAINER_OF(letter, struct order, letter));
    for (struct update update = {.kind = UPDATE_FRAME}; sampler->has_thread && !sampler->ended;) {
        sampler_next(sampler, &update);
        frame_unref(update.frame);
    }
    meter_close(sampler->meter);
    hotplug_close(sampler->hotplug);
    mailbox_close(&sampler->orders);
    mailbox_close(&sampler->reports);
    free(sampler);
}

int sampler_fd(const struct sampler *sampler)
{
    return sampler->reports.fd;
}

void sampler_next(struct sampler *sampler, struct update *out)
{
    struct letter *letter = mailbox_take(&sampler->reports);

    sampler->ended |= letter == &sampler->end.letter;
    if (sampler->ended) {
        *out = sampler->end.update;
    } else if (letter) {
        struct posted_update *report = CONTAINER_OF(letter, struct posted_update, letter);

        *out = report->update;
        free(report);
    } else {
        *out = (struct update){.kind = UPDATE_NONE};
    }
}

bool sampler_submit(struct sampler *sampler, const struct command *command,
                    struct selection *selection, struct error *err)
{
    const char *target = command->target ? command->target : "all";
    const size_t size = strlen(target) + 1;

    if (sampler->ended)
        return command->kind == COMMAND_FINISH || error_fail(err, "counting has ended");

    struct order *order = calloc(1, sizeof *order + size);
    if (!order)
        return error_no_memory(err);
    order->command = *command;
    order->command.target = memcpy(order->target, target, size);
    if (selection) {
        order->selection = *selection;
        *selection = (struct selection){0};
    }
    mailbox_put(&sampler->orders, &order->letter);
    return true;
}
