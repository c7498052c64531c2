#include "countertop/profile/live_stacks.h"

#include "countertop/base/macros.h"
#include "profile/report/stacks.h"

enum {
    MAX_STACKS = 100000
};

struct verdict {
    bool wanted;
    bool exited;
};

struct held_key {
    pid_t tid;
    uint32_t stack;
};

struct held_samples {
    uint64_t samples;
    uint64_t weight;
    bool is_old; /* a round has passed it by */
};

struct live_stacks {
    pid_t pid;
    struct session *session;
    struct stack_tree tree;
    struct hashmap verdicts; /* by thread */
    struct hashmap held;
    struct hashmap puzzling; /* the processes with code that has no name */
};

static bool hold_back(struct live_stacks *live, const struct sample *sample,
                      const struct call_stack *stack)
{
    const struct held_key key = {sample->tid, (uint32_t)(stack - live->tree.stacks.items)};
    struct held_samples *held = hashmap_put(&live->held, &key, NULL);

    if (!held)
        return false;
    held->samples++;
    held->weight += sample->period;
    return true;
}

static bool has_unnamed_code(const struct call_stack *stack)
{
    return FIND(frame, stack->frames, stack->depth, (*frame)->name[0] == '[');
}

/* NULL if there is none yet. */
static const struct verdict *verdict_on(const struct live_stacks *live, pid_t pid, pid_t tid)
{
    static const struct verdict by_process[] = {{.wanted = false}, {.wanted = true}};

    return live->pid ? &by_process[pid == live->pid] : hashmap_get(&live->verdicts, &tid);
}

bool live_stacks_wants(const struct live_stacks *live, pid_t pid, pid_t tid)
{
    const struct verdict *verdict = verdict_on(live, pid, tid);

    return verdict && verdict->wanted;
}

static bool take_sample(struct session *session, const struct sample *sample, void *context)
{
    struct live_stacks *live = context;
    const struct verdict *verdict = verdict_on(live, sample->pid, sample->tid);

    if (sample->tid <= 0 || (verdict && !verdict->wanted))
        return true;

    struct call_stack *stack = stack_tree_find(&live->tree, session, sample);
    if (!stack || (has_unnamed_code(stack) && !hashmap_put(&live->puzzling, &sample->pid, NULL)))
        return false;
    if (!verdict)
        return hold_back(live, sample, stack);
    stack->samples++;
    stack->weight += sample->period;
    return true;
}

struct live_stacks *live_stacks_open(pid_t pid)
{
    struct live_stacks *live = calloc(1, sizeof *live);

    if (!live || !(live->session = session_open(take_sample, live))) {
        free(live);
        return NULL;
    }
    live->pid = pid;
    live->session->is_live = true;
    stack_tree_init(&live->tree);
    live->verdicts = HASHMAP_OF(pid_t, struct verdict);
    live->held = HASHMAP_OF(struct held_key, struct held_samples);
    live->puzzling = HASHMAP_OF(pid_t, char);
    return live;
}

void live_stacks_close(struct live_stacks *live)
{
    if (!live)
        return;
    stack_tree_free(&live->tree);
    hashmap_free(&live->verdicts);
    hashmap_free(&live->held);
    hashmap_free(&live->puzzling);
    session_close(live->session);
    free(live);
}

bool live_stacks_take(struct live_stacks *live, const struct buffer *records)
{
    return session_take_all(live->session, records);
}

bool live_stacks_judge(struct live_stacks *live, pid_t tid, bool wanted, bool exited)
{
    struct verdict *verdict = hashmap_put(&live->verdicts, &tid, NULL);

    if (verdict)
        *verdict = (struct verdict){wanted, exited};
    return verdict != NULL;
}

void live_stacks_end_round(struct live_stacks *live)
{
    for (size_t i = live->held.count; i--;) {
        const struct held_key key = *(const struct held_key *)hashmap_key_at(&live->held, i);
        struct held_samples *held = hashmap_value_at(&live->held, i);
        const struct verdict *verdict = hashmap_get(&live->verdicts, &key.tid);

        if (verdict && verdict->wanted) {
            live->tree.stacks.items[key.stack].samples += held->samples;
            live->tree.stacks.items[key.stack].weight += held->weight;
        }
        if (verdict || held->is_old)
            hashmap_remove(&live->held, &key);
        else
            held->is_old = true;
    }
    for (size_t i = live->verdicts.count; i--;)
        if (((const struct verdict *)hashmap_value_at(&live->verdicts, i))->exited)
            hashmap_remove_at(&live->verdicts, i);
}

bool live_stacks_refresh(struct live_stacks *live)
{
    const size_t count = live->puzzling.count;

    for (size_t i = 0; i < count; i++)
        symbols_refresh_jit(&live->session->symbols,
                            *(const pid_t *)hashmap_key_at(&live->puzzling, i));
    if (count)
        session_forget_places(live->session);
    hashmap_clear(&live->puzzling);
    return count != 0;
}

bool live_stacks_is_full(const struct live_stacks *live)
{
    return live->tree.stacks.count >= MAX_STACKS;
}

bool live_stacks_sum(struct live_stacks *live, struct arena *arena, struct live_summary *out)
{
    const struct symbols *symbols = &live->session->symbols;

    if (!waits_settle(&live->session->waits))
        return false;
    *out = (struct live_summary){
        .stacks = arena_copy(arena, live->tree.stacks.items, live->tree.stacks.count,
                             sizeof *out->stacks),
        .count = live->tree.stacks.count,
        .note = symbols->notes.count ? symbols->notes.items[0] : "",
    };
    VECTOR_FOR_EACH (stack, &live->tree.stacks) {
        out->samples += stack->samples;
        out->weight += stack->weight;
        out->incomplete += function_marks_gap(stack->frames[stack->depth - 1]) ? stack->weight : 0;
    }
    return out->stacks != NULL;
}

void live_stacks_write_svg(const struct call_stack *stacks, size_t count, bool is_time,
                           const char *title, const char *subtitle, struct buffer *out)
{
    struct stack_tree tree;
    bool ok = true;

    stack_tree_init(&tree);
    tree.is_time = is_time;
    for (size_t i = 0; ok && i < count; i++)
        ok = VECTOR_PUSH(&tree.stacks, stacks[i]);
    if (ok && stack_tree_finish(&tree))
        stack_tree_write_svg(&tree, NULL, title, subtitle, out);
    else
        out->failed = true;
    stack_tree_free(&tree);
}
