#include "sampler/identity/process_reader.h"

#include <stdatomic.h>

#include "countertop/base/clock.h"
#include "countertop/base/hashmap.h"
#include "countertop/frame/process.h"
#include "sampler/identity/lookups.h"

#define STUCK_AFTER_NS (2 * NS_PER_SECOND)

enum {
    MAX_STUCK = 8
};

struct process_lookup {
    struct lookup lookup;
    const struct kernel *kernel;
    atomic_size_t progress;
    atomic_bool abandoned;
    size_t count;
    struct {
        struct process_answer answer;
        bool with_command_line;
    } items[];
};

static char *read_command_line(const struct kernel *kernel, pid_t pid)
{
    char arguments[MAX_COMMAND_LINE + 2];
    struct buffer line = {0};

    command_line_write(&line, arguments, kernel->arguments(pid, arguments, sizeof arguments));
    if (line.failed || !line.length)
        buffer_free(&line);
    return line.data;
}

static void answer_all(struct lookup *lookup)
{
    struct process_lookup *all = CONTAINER_OF(lookup, struct process_lookup, lookup);

    for (size_t i = 0; i < all->count && !all->abandoned; all->progress = ++i) {
        struct process_answer *answer = &all->items[i].answer;
        const pid_t pid = answer->question.pid;
        char *line = all->items[i].with_command_line ? read_command_line(all->kernel, pid) : NULL;
        const bool as_known = line && hash_text(line) == answer->question.known_line;

        /* A later start is that of another process with the same id. */
        answer->found = !as_known &&
                        all->kernel->task_stat((struct task_id){pid, pid}, &answer->stat) &&
                        start_tick(answer->stat.start_ns) <= start_tick(answer->question.start_ns);
        if (answer->found)
            answer->command_line = line;
        else
            free(line);
    }
}

static void discard(struct lookup *lookup)
{
    struct process_lookup *all = CONTAINER_OF(lookup, struct process_lookup, lookup);

    for (size_t i = 0; i < all->count; i++)
        free(all->items[i].answer.command_line);
}

static void let_go(struct process_reader *reader)
{
    if (reader->pending)
        reader->pending->abandoned = true;
    lookups_close(reader->lookups);
    reader->lookups = NULL;
    reader->pending = NULL;
}

void process_reader_free(struct process_reader *reader)
{
    let_go(reader);
    VECTOR_FREE(&reader->stuck);
}

static bool may_read_command_line(const struct process_reader *reader, pid_t pid)
{
    return reader->command_lines && reader->stuck.count < MAX_STUCK &&
           !VECTOR_FIND(stuck, &reader->stuck, stuck->pid == pid);
}

bool process_reader_ask(struct process_reader *reader, const process_questions *questions)
{
    if (!reader->lookups && !(reader->lookups = lookups_open()))
        return false;

    struct process_lookup *all = calloc(1, sizeof *all + questions->count * sizeof *all->items);
    if (!all)
        return false;
    VECTOR_KEEP(stuck, &reader->stuck,
                reader->kernel->thread_exists((struct task_id){stuck->pid, stuck->pid}));
    all->lookup = (struct lookup){.answer = answer_all, .discard = discard};
    all->kernel = reader->kernel;
    VECTOR_FOR_EACH (question, questions) {
        all->items[all->count].answer.question = *question;
        all->items[all->count++].with_command_line = may_read_command_line(reader, question->pid);
    }
    reader->pending = all;
    reader->progress = 0;
    reader->moved_ns = reader->kernel->now_ns();
    lookups_ask(reader->lookups, &all->lookup);
    return true;
}

static void watch_progress(struct process_reader *reader)
{
    const size_t progress = reader->pending->progress;
    const uint64_t now_ns = reader->kernel->now_ns();

    if (progress != reader->progress || progress == reader->pending->count) {
        reader->progress = progress;
        reader->moved_ns = now_ns;
    } else if (now_ns - reader->moved_ns >= STUCK_AFTER_NS && reader->stuck.count < MAX_STUCK &&
               VECTOR_PUSH(&reader->stuck, reader->pending->items[progress].answer.question)) {
        let_go(reader);
    }
}

void process_reader_take(struct process_reader *reader, int patience_ms, answer_visitor *visit,
                         void *context)
{
    struct process_lookup *all = reader->pending;

    if (!all)
        return;
    if (!lookups_take(reader->lookups, patience_ms)) {
        watch_progress(reader);
        return;
    }
    reader->pending = NULL;
    for (size_t i = 0; i < all->count; i++)
        visit(context, &all->items[i].answer);
    discard(&all->lookup);
    free(all);
}
