#include "profile/symbols/session.h"

#include "profile/perf_data/layout.h"
#include "profile/symbols/address_cache.h"
#include "profile/symbols/jit_hint.h"

/* The code that the kernel makes at run time is kept as the mappings of this process. */
#define KERNEL_PID INT32_MIN

static const struct function cut_function = {"[cut]", "[unknown]"};
static const struct function unfinished_function = {"[unfinished]", "[unknown]"};

struct cached_place {
    uint64_t address;
    uint64_t version; /* of the address space */
    pid_t pid;
    struct place place;
};

static bool pass_on(const struct sample *sample, void *context)
{
    struct session *session = context;

    return session->handle(session, sample, session->context) && !session->symbols.failed;
}

struct session *session_open(sample_handler *handle, void *context)
{
    struct session *session = calloc(1, sizeof *session);

    if (!session || !(session->cache = calloc(ADDRESS_CACHE_SIZE, sizeof *session->cache))) {
        free(session);
        return NULL;
    }
    recording_init(&session->recording);
    symbols_init(&session->symbols, &session->recording);
    tasks_init(&session->tasks);
    session->chains = (struct chains){.symbols = &session->symbols, .tasks = &session->tasks};
    waits_init(&session->waits, &session->chains, pass_on, session);
    session->deferred = HASHMAP_OF(uint64_t, struct buffer);
    session->hinted = HASHMAP_OF(pid_t, char);
    session->handle = handle;
    session->context = context;
    return session;
}

void session_close(struct session *session)
{
    if (!session)
        return;
    for (size_t i = 0; i < session->deferred.count; i++)
        buffer_free(hashmap_value_at(&session->deferred, i));
    hashmap_free(&session->deferred);
    hashmap_free(&session->hinted);
    waits_free(&session->waits);
    chains_free(&session->chains);
    tasks_free(&session->tasks);
    symbols_free(&session->symbols);
    recording_free(&session->recording);
    free(session->cache);
    free(session);
}

/* Counts the record, if it tells of a loss. */
static void losses_take(struct losses *losses, const struct recording *recording,
                        const struct perf_record *record)
{
    struct cursor body = record->body;

    if (record->type == PERF_RECORD_THROTTLE) {
        losses->throttled++;
    } else if (record->type == PERF_RECORD_LOST) {
        cursor_u64(&body); /* id */
        losses->overflowed += cursor_u64(&body);
    } else if (record->type == PERF_RECORD_LOST_SAMPLES && record_time(recording, record)) {
        losses->dropped += cursor_u64(&body);
    } else if (record->type == PERF_RECORD_LOST_SAMPLES) {
        /* One without a time is the recorder's closing count for an event. */
        const struct recorded_event *event = record_event(recording, record);

        losses->settled = true;
        if (!event || recorded_event_is_sampled(event))
            losses->samples += cursor_u64(&body);
        else
            losses->descriptions += cursor_u64(&body);
    }
}

uint64_t losses_total(const struct losses *losses)
{
    return losses->dropped + (losses->settled ? losses->samples : losses->overflowed);
}

static bool leave_out(struct session *session)
{
    session->malformed++;
    return true;
}

static bool set_exited(struct session *session, pid_t tid, bool exited)
{
    return !session->recording.times_waits || waits_set_exited(&session->waits, tid, exited);
}

static bool take_name(struct session *session, const struct perf_record *record)
{
    struct cursor body = record->body;
    const pid_t pid = (pid_t)cursor_u32(&body);
    const pid_t tid = (pid_t)cursor_u32(&body);
    const char *name = cursor_text(&body);

    if (body.overrun)
        return leave_out(session);
    if (record->misc & PERF_RECORD_MISC_COMM_EXEC) {
        tasks_unmap_all(&session->tasks, pid);
        /* The thread takes over the id of the first, which may have exited. */
        if (!set_exited(session, tid, false))
            return false;
    }
    return tasks_rename(&session->tasks, tid, name);
}

static bool take_fork(struct session *session, const struct perf_record *record)
{
    struct cursor body = record->body;
    struct task_id child;
    struct task_id parent;

    child.pid = (pid_t)cursor_u32(&body);
    parent.pid = (pid_t)cursor_u32(&body);
    child.tid = (pid_t)cursor_u32(&body);
    parent.tid = (pid_t)cursor_u32(&body);
    if (body.overrun)
        return leave_out(session);

    /* perf makes up forks for the processes that it finds running, and lists their mappings. */
    if (record->misc & PERF_RECORD_MISC_FORK_EXEC)
        return true;
    return tasks_fork(&session->tasks, parent, child) && set_exited(session, child.tid, false);
}

static bool take_exit(struct session *session, struct cursor body)
{
    cursor_u64(&body); /* its process, and the parent of that */

    const pid_t tid = (pid_t)cursor_u32(&body);
    if (session->is_live)
        tasks_note_exit(&session->tasks, tid);
    return set_exited(session, tid, true);
}

/* The kernel leaves the flag set for every profiler once one of them has asked for build ids. */
static bool may_hold_build_id(const struct recording *recording, const struct perf_record *record)
{
    const struct recorded_event *event = record_event(recording, record);

    return recording->ours || !record_time(recording, record) || (event && event->has_build_ids);
}

static bool take_mapping(struct session *session, struct perf_record record)
{
    struct mapping_record decoded;
    struct mapped_file *file = &decoded.file;

    if (!may_hold_build_id(&session->recording, &record))
        record.misc &= (uint16_t)~MISC_MMAP_BUILD_ID;
    if (!mapping_decode(&record, &decoded))
        return leave_out(session);

    if (strcmp(file->path, KERNEL_MAP_NAME "_text") == 0) {
        session->symbols.kernel_start = decoded.offset;
        if (file->id.size)
            session->recording.kernel_build_id = file->id;
    }
    if ((record.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
        return true;
    if (!file->id.size)
        file->id = recording_build_id(&session->recording, file->path);

    struct object *object = symbols_object(&session->symbols, file->path, &file->id, file->inode);
    return object &&
           tasks_map(&session->tasks, file->pid,
                     (struct mapping){file->start, file->end, decoded.offset, object,
                                      record.misc & PERF_RECORD_MISC_MMAP_DATA, file->pid});
}

/* An entry stays when its code goes: nothing runs there until other code replaces it. */
static bool take_kernel_symbol(struct session *session, struct cursor body)
{
    struct mapping code = {.start = cursor_u64(&body)};

    code.end = code.start + cursor_u32(&body);
    cursor_u16(&body); /* its kind */
    const bool is_gone = cursor_u16(&body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    const char *name = cursor_text(&body);

    if (body.overrun)
        return leave_out(session);
    return is_gone ||
           ((code.object = symbols_object(&session->symbols, name, &(struct build_id){0}, 0)) &&
            tasks_map(&session->tasks, KERNEL_PID, code));
}

static bool defer(struct session *session, const struct perf_record *record, uint64_t cookie)
{
    struct buffer *waiting = hashmap_put(&session->deferred, &cookie, NULL);

    if (!waiting)
        return false;
    buffer_add(waiting, record, sizeof *record);
    buffer_add(waiting, record->body.at, record->body.left);
    return !waiting->failed;
}

static bool resume(struct session *session, uint64_t cookie, const struct cursor *callers)
{
    struct buffer *waiting = hashmap_get(&session->deferred, &cookie);
    bool ok = true;

    if (!waiting)
        return true;
    for (size_t at = 0; ok && at < waiting->length;) {
        struct perf_record record;
        struct sample sample;

        memcpy(&record, waiting->data + at, sizeof record);
        record.body.at = waiting->data + at + sizeof record;
        at += sizeof record + record.body.left;
        if (sample_decode(&session->recording, &record, &sample)) {
            chains_join(&session->chains, &sample, callers);
            ok = pass_on(&sample, session);
        }
    }
    buffer_free(waiting);
    hashmap_remove(&session->deferred, &cookie);
    return ok;
}

static bool take_deferred_chain(struct session *session, struct cursor body)
{
    const uint64_t cookie = cursor_u64(&body);
    const struct cursor callers = cursor_split(&body, cursor_u64(&body), sizeof(uint64_t));

    return body.overrun ? leave_out(session) : resume(session, cookie, &callers);
}

bool session_finish(struct session *session)
{
    bool ok = true;

    for (size_t i = session->deferred.count; ok && i--;)
        ok = resume(session, *(const uint64_t *)hashmap_key_at(&session->deferred, i), NULL);
    return ok && waits_settle(&session->waits);
}

static bool take_sample(struct session *session, const struct perf_record *record)
{
    struct sample sample;
    uint64_t cookie;

    if (!sample_decode(&session->recording, record, &sample))
        return leave_out(session);
    session->guest_samples += sample.mode == MODE_OTHER;
    if (recorded_event_is_wait(&session->recording, sample.event))
        return waits_begin(&session->waits, record, sample.tid);
    if (chain_is_deferred(&sample, &cookie))
        return defer(session, record, cookie);
    chains_complete(&session->chains, &sample);
    return pass_on(&sample, session);
}

bool session_take(struct session *session, const struct perf_record *record)
{
    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        return take_sample(session, record);
    case RECORD_DEFERRED_CHAIN:
        return take_deferred_chain(session, record->body);
    case PERF_RECORD_KSYMBOL:
        return take_kernel_symbol(session, record->body);
    case PERF_RECORD_COMM:
        return take_name(session, record);
    case PERF_RECORD_FORK:
        return take_fork(session, record);
    case PERF_RECORD_EXIT:
        return take_exit(session, record->body);
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return take_mapping(session, *record);
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        session->passed_over[record->type] += !session->recording.times_waits;
        return !session->recording.times_waits || waits_take_switch(&session->waits, record);
    default:
        session->passed_over[record->type]++;
        if (record->type < RECORD_ATTR)
            losses_take(&session->losses, &session->recording, record);
        else if (!recording_add_record(&session->recording, record->type, record->misc,
                                       record->body))
            leave_out(session);
        return !session->recording.arena.failed;
    }
}

bool session_take_all(struct session *session, const struct buffer *records)
{
    struct cursor bytes = {.at = buffer_text(records), .left = records->length};
    struct perf_record record;
    bool ok = !records->failed;

    while (ok && record_next(&bytes, &record))
        ok = session_take(session, &record);
    return ok;
}

static void hint_at_names(struct session *session, const struct address_space *space, pid_t pid)
{
    bool added = false;

    if (hashmap_put(&session->hinted, &pid, &added) && added)
        symbols_note(&session->symbols, jit_hint(space));
}

static struct place look_up(struct session *session, const struct address_space *space, pid_t pid,
                            uint64_t address)
{
    const uint64_t version = space ? space->version : UINT64_MAX;
    struct cached_place *cached = &session->cache[address_cache_slot(address, version)];

    if (cached->address == address && cached->version == version && cached->pid == pid)
        return cached->place;

    const struct mapping *mapping = address_space_find(space, address);
    struct place place = {&unknown_function, address};
    if (pid == KERNEL_PID) {
        place = symbols_in_kernel(&session->symbols, mapping, address);
    } else if (mapping) {
        place = symbols_in_mapping(&session->symbols, pid, mapping, address);
        if (symbols_is_unnamed_jit(mapping, place))
            hint_at_names(session, space, pid);
    }
    *cached = (struct cached_place){address, version, pid, place};
    return place;
}

static struct place place_in(struct session *session, const struct address_space *space, pid_t pid,
                             enum cpu_mode mode, uint64_t address)
{
    if (mode == MODE_KERNEL)
        return look_up(session, tasks_space(&session->tasks, KERNEL_PID), KERNEL_PID, address);
    if (mode == MODE_USER && space)
        return look_up(session, space, pid, address);
    return (struct place){&unknown_function, address};
}

struct place session_place(struct session *session, pid_t pid, enum cpu_mode mode, uint64_t address)
{
    return place_in(session, tasks_space(&session->tasks, pid), pid, mode, address);
}

static enum cpu_mode mode_of_mark(uint64_t mark)
{
    if (mark == PERF_CONTEXT_KERNEL)
        return MODE_KERNEL;
    return mark == PERF_CONTEXT_USER ? MODE_USER : MODE_OTHER;
}

/* It stands for the callers that are missing. NULL if none is known to be. */
static const struct function *function_for_end(enum stack_end end)
{
    if (end == STACK_BEYOND_COPY || end == STACK_TOO_DEEP)
        return &cut_function;
    return end == STACK_NO_RULE || end == STACK_UNREADABLE ? &unfinished_function : NULL;
}

size_t session_stack(struct session *session, const struct sample *sample,
                     const struct function **frames, size_t most)
{
    const struct address_space *space = tasks_space(&session->tasks, sample->pid);
    struct cursor chain = sample->chain;
    enum cpu_mode mode = sample->mode;
    bool innermost = true; /* of its mode: where it was interrupted, not where it returns to */
    const struct function *end = function_for_end(sample->stack_end);
    size_t count = 0;

    frames[count++] = place_in(session, space, sample->pid, mode, sample->ip).function;
    while (chain.left && count + 1 < most) {
        const uint64_t address = cursor_u64(&chain);

        if (!chain.left && end && address == STACK_END_MARK + sample->stack_end)
            break;
        if (address >= PERF_CONTEXT_MAX) {
            mode = mode_of_mark(address);
            innermost = true;
            continue;
        }
        /* A precise sample in user code can arrive after the thread has entered the kernel. */
        const bool is_caller = mode == sample->mode ? !innermost : mode == MODE_USER;

        /* A call may be its function's last instruction, so step back from the return address. */
        const struct function *caller =
            is_caller && address
                ? place_in(session, space, sample->pid, mode, address - !innermost).function
                : NULL;

        /* Code without frame pointers leaves long runs of numbers that are no addresses. */
        if (caller && (caller != &unknown_function || frames[count - 1] != caller))
            frames[count++] = caller;
        innermost = false;
    }
    if (chain.left || end)
        frames[count++] = chain.left ? &cut_function : end;
    return count;
}

bool function_marks_gap(const struct function *function)
{
    return function == &cut_function || function == &unfinished_function;
}

void session_forget_places(struct session *session)
{
    memset(session->cache, 0, ADDRESS_CACHE_SIZE * sizeof *session->cache);
}
