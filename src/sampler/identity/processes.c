/* A program can rewrite its title only while it runs. So a process is read when it is first seen,
 * and again only after it has run, less and less often while nothing changes. */
#include "sampler/identity/processes.h"

#include "countertop/base/text.h"

enum {
    KTHREADD = 2,                  /* the parent of all other kernel threads */
    PATIENCE_MS = 100,             /* so that a process's first frame has its command line */
    LONGEST_PAUSE = 8,             /* intervals between two readings */
    MAX_REREADS = 32,              /* in one interval */
    MAX_REPORTED_BYTES = 16 << 20, /* likewise, which may last an hour */
    BYTES_PER_PROCESS = 256,       /* besides its command line */
};

/* Of a process that is to be read, or has been of late. */
struct watch {
    uint64_t start_ns;
    uint64_t due; /* the interval from which it may be read again */
    uint32_t pause;
    bool has_run;   /* since it was last read */
    bool of_kernel; /* so it has no title to rewrite */
    bool urgent;    /* it is unknown, or has a new name */
    bool asked;     /* and the answer has not been overtaken by an exec */
};

struct update {
    struct processes *processes;
    bool ok;
};

void processes_init(struct processes *processes, const struct kernel *kernel,
                    const struct scope *scope, bool command_lines)
{
    *processes = (struct processes){
        .scope = scope,
        .command_lines = command_lines,
        .reader = {kernel, .command_lines = command_lines},
        .watches = process_map(sizeof(struct watch)),
    };
}

void processes_free(struct processes *processes)
{
    process_reader_free(&processes->reader);
    hashmap_free(&processes->watches);
    VECTOR_FREE(&processes->heirs);
}

static const struct process *find_exactly(const struct processes *processes, pid_t pid,
                                          uint64_t start_ns)
{
    const struct process *known = registry_find(processes->registry, pid, start_ns);

    return known && start_tick(known->start_ns) == start_tick(start_ns) ? known : NULL;
}

/* Takes a name that need not be valid UTF-8. */
static bool put(struct processes *processes, struct process process)
{
    AUTO(buffer_free) struct buffer name = {0};

    text_repair(&name, process.name);
    process.name = buffer_text(&name);
    process.news = false;

    return !name.failed && registry_put(processes->registry, &process);
}

static bool ask_at_once(struct processes *processes, pid_t pid, uint64_t start_ns)
{
    bool added;
    struct watch *watch = hashmap_put(&processes->watches, &pid, &added);

    /* Else it has been tried of late, and is gone or hidden. */
    if (watch && (added || start_tick(start_ns) > start_tick(watch->start_ns)))
        *watch = (struct watch){start_ns, .has_run = true, .urgent = true};
    return watch;
}

/* The tree of a command, or of the processes that were named, starts with them. */
static bool ask_for_parent(struct processes *processes, const struct process *child)
{
    const struct scope *scope = processes->scope;

    return child->ppid == NO_ID ||
           registry_find(processes->registry, child->ppid, child->start_ns) ||
           scope_has_id(scope, child->pid) || scope_has_name(scope, child->name) ||
           ask_at_once(processes, child->ppid, child->start_ns);
}

bool processes_are_flooded(const struct processes *processes)
{
    return processes->reported_bytes >= MAX_REPORTED_BYTES;
}

bool processes_take_report(struct processes *processes, const struct trace_process *report)
{
    const pid_t pid = (pid_t)report->pid;
    const struct process *known = find_exactly(processes, pid, report->start_ns);
    const pid_t ppid = known ? known->ppid : (pid_t)report->ppid > 0 ? (pid_t)report->ppid : NO_ID;
    const struct process *parent = registry_find(processes->registry, ppid, report->start_ns);
    struct watch *watch = hashmap_get(&processes->watches, &pid);
    AUTO(buffer_free) struct buffer line = {0};

    if (watch)
        watch->asked = false;
    /* What a known one has is no longer true after an exec. */
    if (processes_are_flooded(processes))
        return !known || put(processes, (struct process){pid, ppid, report->start_ns, report->name,
                                                         .command_line = ""});
    if (report->forked)
        buffer_puts(&line, parent ? parent->command_line : "");
    else
        command_line_write(&line, report->arguments, report->length);

    const struct process process = {pid, ppid, report->start_ns, report->name,
                                    .command_line = buffer_text(&line)};
    const bool ok =
        !line.failed && put(processes, process) &&
        (parent || ask_for_parent(processes, &process)) &&
        (!report->forked || line.length || !processes->command_lines ||
         VECTOR_PUSH(&processes->heirs, (struct process_question){pid, report->start_ns, 0}));
    processes->reported_bytes += line.length + (known ? 0 : BYTES_PER_PROCESS);
    return ok;
}

bool processes_take_kernel_thread(struct processes *processes, const struct thread_identity *who)
{
    if (!processes->registry) /* the reading that the first interval starts from */
        return true;

    struct watch *watch = hashmap_put(&processes->watches, &who->pid, NULL);
    const struct process process = {who->pid, who->pid == KTHREADD ? NO_ID : KTHREADD,
                                    who->start_ns, who->comm, .command_line = ""};

    if (!watch)
        return false;
    *watch = (struct watch){who->start_ns, processes->interval, .of_kernel = true};
    return find_exactly(processes, who->pid, who->start_ns) ||
           (put(processes, process) && ask_for_parent(processes, &process));
}

static bool note_run(struct processes *processes, const struct process *known, bool renamed)
{
    bool added;
    struct watch *watch = hashmap_put(&processes->watches, &known->pid, &added);

    if (!watch)
        return false;
    /* Not at once: most that have just started will have ended by then. */
    if (added || start_tick(watch->start_ns) < start_tick(known->start_ns))
        *watch = (struct watch){.due = processes->interval + 1};
    watch->start_ns = known->start_ns;
    watch->has_run = !watch->of_kernel;
    watch->due = watch->of_kernel ? processes->interval : watch->due;
    watch->urgent |= renamed && !watch->of_kernel;
    return true;
}

static void forget_watch(struct processes *processes, const struct process *ended)
{
    struct watch *watch = hashmap_get(&processes->watches, &ended->pid);

    if (watch && start_tick(watch->start_ns) <= start_tick(ended->start_ns))
        watch->has_run = watch->urgent = false;
}

static bool take_thread(struct processes *processes, const struct thread_identity *who)
{
    const bool is_main = who->tid == who->pid;
    const struct process *known = is_main
                                      ? find_exactly(processes, who->pid, who->start_ns)
                                      : registry_find(processes->registry, who->pid, who->start_ns);

    if (!known)
        return who->pid == NO_ID || ask_at_once(processes, who->pid, who->start_ns);

    /* /proc has more of a kernel thread's name than BPF has. */
    const bool renamed = is_main && strncmp(known->name, who->comm, MAX_PROCESS_NAME) != 0;
    struct process now = *known;
    if (is_main) {
        now.name = renamed ? who->comm : now.name;
        now.exited = who->exited;
    }
    if ((renamed || now.exited != known->exited) && !put(processes, now))
        return false;
    if (now.exited)
        forget_watch(processes, known);
    return known->exited || !processes->command_lines || note_run(processes, known, renamed);
}

static void take_answer(void *context, const struct process_answer *answer)
{
    struct update *update = context;
    struct processes *processes = update->processes;
    const pid_t pid = answer->question.pid;
    const struct task_stat *stat = &answer->stat;
    struct watch *watch = hashmap_get(&processes->watches, &pid);

    if (!watch || !watch->asked)
        return;

    const struct process *known =
        answer->found ? find_exactly(processes, pid, stat->start_ns) : NULL;
    const bool changed =
        answer->command_line && (!known || strcmp(known->command_line, answer->command_line) != 0);
    watch->asked = false;
    watch->of_kernel = answer->found && stat->of_kernel;
    watch->pause = changed ? 1 : MIN(4 * MAX(watch->pause, 1), LONGEST_PAUSE);
    /* All with one pause fall due together, so that the reader wakes once for them. */
    watch->due = (processes->interval + watch->pause - 1) / watch->pause * watch->pause;
    if (!answer->found)
        return;

    struct process process = known ? *known
                                   : (struct process){pid, stat->parent ?: NO_ID, stat->start_ns,
                                                      stat->comm, .command_line = ""};
    process.command_line = answer->command_line ?: process.command_line;
    update->ok = update->ok && put(processes, process) &&
                 ask_for_parent(processes, find_exactly(processes, pid, stat->start_ns));
}

/* Rereads start where the last interval's ended, so that each process has its turn. Returns whether
 * the answers are worth a wait. */
static bool ask(struct processes *processes, size_t rereads)
{
    struct hashmap *watches = &processes->watches;
    const size_t first = (size_t)processes->interval * MAX_REREADS;
    AUTO(vector_free) process_questions questions = {0};
    bool urgent = false;

    for (size_t i = 0; i < watches->count; i++) {
        const size_t index = (first + i) % watches->count;
        struct watch *watch = hashmap_value_at(watches, index);
        const pid_t pid = *(const pid_t *)hashmap_key_at(watches, index);

        /* One that is still `asked` went to a thread that got stuck. */
        if (!watch->urgent && !watch->asked) {
            if (!watch->has_run || watch->due > processes->interval || !rereads)
                continue;
            rereads--;
        }

        const struct process *known = find_exactly(processes, pid, watch->start_ns);
        if (!VECTOR_PUSH(&questions,
                         (struct process_question){pid, watch->start_ns,
                                                   known ? hash_text(known->command_line) : 0}))
            break;
        urgent |= watch->urgent;
        watch->asked = true;
        watch->urgent = watch->has_run = false;
    }

    const bool asked = questions.count && process_reader_ask(&processes->reader, &questions);
    return asked && urgent;
}

static void forget_the_idle(struct processes *processes)
{
    for (size_t i = processes->watches.count; i--;) {
        const struct watch *watch = hashmap_value_at(&processes->watches, i);

        if (!watch->has_run && !watch->asked && watch->due + LONGEST_PAUSE < processes->interval)
            hashmap_remove_at(&processes->watches, i);
    }
}

static bool pass_on_command_lines(struct processes *processes)
{
    bool ok = true;

    VECTOR_FOR_EACH (heir, &processes->heirs) {
        const struct process *child = find_exactly(processes, heir->pid, heir->start_ns);
        const struct process *parent =
            child && !*child->command_line
                ? registry_find(processes->registry, child->ppid, child->start_ns)
                : NULL;

        if (parent) {
            struct process process = *child;

            process.command_line = parent->command_line;
            ok = ok && put(processes, process);
        }
    }
    VECTOR_FREE(&processes->heirs);
    return ok;
}

bool processes_update(struct processes *processes, const struct frame *draft)
{
    struct process_reader *reader = &processes->reader;
    struct update update = {processes, true};
    const uint64_t give_up_ns = clock_monotonic_ns() + PATIENCE_MS * NS_PER_MS;

    processes->interval++;
    processes->reported_bytes = 0;
    process_reader_take(reader, 0, take_answer, &update);
    for (size_t i = 0; update.ok && i < draft->thread_count; i++) {
        const struct thread_identity *who = &draft->threads[i].who;

        if (who->tid != NO_ID &&
            (!i || who->tid == who->pid || who->pid != draft->threads[i - 1].who.pid))
            update.ok = take_thread(processes, who);
    }
    /* Each round of answers may name parents that are not known yet. */
    for (size_t rereads = MAX_REREADS; update.ok && !reader->pending && ask(processes, rereads);
         rereads = 0) {
        const uint64_t left_ns = give_up_ns - MIN(clock_monotonic_ns(), give_up_ns);

        process_reader_take(reader, (int)(left_ns / NS_PER_MS), take_answer, &update);
    }
    forget_the_idle(processes);
    return update.ok && pass_on_command_lines(processes);
}
