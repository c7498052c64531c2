/* What keys ask of the world outside the view. */
#include "app/choose.h"
#include "app/screen/loop.h"
#include "app/screen/snapshot.h"
#include "app/subcommands/doctor.h"
#include "app/subcommands/list_trial.h"
#include "countertop/base/clock.h"
#include "countertop/event/set.h"

enum {
    REPLY_MS = 500,
    PROFILE_MS = 500,
};

static void show_no_memory(struct view *view)
{
    struct error err;

    error_no_memory(&err);
    view_error(view, &err);
}

static void send_command(struct screen *screen, struct command command)
{
    struct source *source = screen->source;
    struct error err;

    command.ticket = ++screen->ticket;
    if (screen->source_ended && !source->ops->seek)
        view_message(screen->view, "Counting has ended");
    else if (source->ops->command(source, &command, &err))
        screen->keys_wait_at = clock_monotonic_ns() + REPLY_MS * NS_PER_MS;
    else
        view_take_reply(screen->view, &err);
}

bool screen_draw(struct screen *screen)
{
    if (!terminal_blank(screen->terminal, &screen->grid))
        return false;
    view_draw(screen->view, &screen->grid);
    return true;
}

static void save(struct screen *screen, enum request_kind kind)
{
    const char *directory = screen->options->snapshot_dir;
    const struct grid *grid = kind == REQUEST_SAVE_JSON ? NULL : &screen->grid;
    AUTO(buffer_free) struct buffer path = {0};
    AUTO(buffer_free) struct buffer graph = {0};
    struct error err;

    if (!screen_draw(screen))
        show_no_memory(screen->view);
    else if (!snapshot_save(screen->view, grid, directory, &path, &err) ||
             (kind == REQUEST_SAVE_FLAME_GRAPH &&
              !snapshot_save_flame_graph(screen->view, directory, &graph, &err)))
        view_error(screen->view, &err);
    else if (graph.length)
        view_message(screen->view, "Saved %s and the text", buffer_text(&graph));
    else
        view_message(screen->view, "Saved %s", buffer_text(&path));
}

static bool offer_event(const struct event_entry *entry, void *view)
{
    return view_offer(view, &(struct choice){entry->name, entry->source, entry->description,
                                             entry->alias ? entry->alias : ""});
}

static void offer_events(struct view *view, struct resolver *resolver)
{
    if (!resolver_each(resolver, offer_event, view))
        show_no_memory(view);
    else if (resolver_tracefs_error(resolver))
        view_error(view, resolver_tracefs_error(resolver));
}

struct set_offers {
    struct screen *screen;
    struct trials trials;
    bool can_try;
};

/* Tried as `countertop list sets` does. */
static const char *mark_of_set(struct set_offers *offers, const char *name)
{
    static const char *const marks[OUTCOME_COUNT] = {[OUTCOME_WORKS] = "",
                                                     [OUTCOME_PARTLY] = "partly",
                                                     [OUTCOME_UNSUPPORTED] = "not here",
                                                     [OUTCOME_DENIED] = "denied",
                                                     [OUTCOME_UNAUTHORIZED] = "unauth",
                                                     [OUTCOME_BUSY] = "busy"};
    const struct screen *screen = offers->screen;
    struct verdict verdict = {.outcome = OUTCOME_UNSUPPORTED};
    AUTO(selection_free) struct selection selection = {0};
    AUTO(scope_free) struct scope scope = {0};

    if (choose_set(name, screen->options, screen->source->resolver, &scope, &selection,
                   &verdict.why))
        verdict = trials_run(&offers->trials, &selection, false);
    return marks[verdict.outcome];
}

static bool offer_set(const struct set_entry *entry, void *context)
{
    struct set_offers *offers = context;

    return view_offer(offers->screen->view,
                      &(struct choice){entry->name,
                                       offers->can_try ? mark_of_set(offers, entry->name) : "",
                                       entry->description, ""});
}

static void offer_sets(struct screen *screen)
{
    struct set_offers offers = {.screen = screen};

    offers.can_try = trials_prepare(&offers.trials, IGNORE_ERROR);
    if (!set_each(offer_set, &offers))
        show_no_memory(screen->view);
}

void screen_tend_profile(struct screen *screen, bool readable)
{
    const struct function_report *shown = view_functions(screen->view);
    struct function_report report;

    if (!shown) {
        live_profile_close(screen->profile);
        screen->profile = NULL;
    }
    if (!screen->profile)
        return;

    const uint64_t now = clock_monotonic_ns();
    const bool due = now >= screen->profile_due_at;
    const bool taken = (due || readable) && live_profile_take_samples(screen->profile);

    if (due)
        screen->profile_due_at = now + PROFILE_MS * NS_PER_MS;
    if (due && taken && (!view_paused(screen->view) || !shown->samples) &&
        live_profile_report(screen->profile, &report)) {
        view_show_functions(screen->view, &report);
        screen->stale = true;
    }
}

static void start_profile(struct screen *screen, const struct request *request)
{
    struct error err;

    screen->profile =
        live_profile_open(screen->source->resolver, request->sample, view_whole_frame(screen->view),
                          screen->source->scope, &err);
    screen->profile_due_at = 0;
    if (!screen->profile) {
        view_zoom_out(screen->view);
        view_error(screen->view, &err);
    }
}

void screen_tend_syscalls(struct screen *screen)
{
    const bool wanted = view_wants_syscalls(screen->view);
    struct source *source = screen->source;
    struct error err;

    if (wanted == screen->holds_syscalls || screen->source_ended || source->ops->seek)
        return;

    const struct command command = {wanted ? COMMAND_HOLD_SYSCALLS : COMMAND_RELEASE_SYSCALLS,
                                    .ticket = screen->syscalls_ticket = ++screen->ticket};
    screen->holds_syscalls = wanted;
    if (!source->ops->command(source, &command, &err))
        view_take_syscalls_reply(screen->view, &err);
}

void screen_serve_request(struct screen *screen, const struct request *request)
{
    struct view *view = screen->view;

    switch (request->kind) {
    case REQUEST_NONE:
        break;
    case REQUEST_QUIT:
        screen->leaving = true;
        break;
    case REQUEST_REDRAW:
        terminal_refresh(screen->terminal);
        break;
    case REQUEST_COMMAND:
        send_command(screen, request->command);
        break;
    case REQUEST_SAVE_TEXT:
    case REQUEST_SAVE_JSON:
    case REQUEST_SAVE_FLAME_GRAPH:
        save(screen, request->kind);
        break;
    case REQUEST_EVENTS:
        offer_events(view, screen->source->resolver);
        break;
    case REQUEST_SETS:
        offer_sets(screen);
        break;
    case REQUEST_REPORT:
        buffer_putc(view_report(view), '\n');
        doctor_report(view_report(view));
        break;
    case REQUEST_SAMPLE:
        start_profile(screen, request);
        break;
    case REQUEST_STEP:
        player_step(screen, request->steps);
        break;
    case REQUEST_SEEK:
        player_seek(screen, request->moment_ns);
        break;
    }
    screen_tend_profile(screen, false);
    screen_tend_syscalls(screen);
}
