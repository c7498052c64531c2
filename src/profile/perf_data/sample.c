#include "profile/perf_data/sample.h"

#include "profile/perf_data/layout.h"

enum {
    WORD = sizeof(uint64_t),
    BRANCH_HW_INDEX = 1 << 17,
    BRANCH_COUNTERS = 1 << 19,

    /* The fields, one word each, on either side of a sample's time and id, and of a trailer's. */
    BEFORE_TIME = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
    BEFORE_ID = BEFORE_TIME | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
    AFTER_ID = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
    AFTER_TIME = PERF_SAMPLE_ID | AFTER_ID,
};

bool record_next(struct cursor *bytes, struct perf_record *out)
{
    struct cursor rest = *bytes;

    out->type = cursor_u32(&rest);
    out->misc = cursor_u16(&rest);

    const size_t size = cursor_u16(&rest);
    out->body = (struct cursor){.overrun = rest.overrun};
    if (size < RECORD_HEADER_SIZE || !out->type || out->type >= RECORD_TYPE_LIMIT)
        return false;
    out->body = cursor_split(&rest, size - RECORD_HEADER_SIZE, 1);
    if (rest.overrun)
        return false;
    *bytes = rest;
    return true;
}

static size_t count_bits(uint64_t bits)
{
    size_t count = 0;

    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

/* A sample's field is found from its start, and that of another record from its end. */
static uint64_t read_field(const struct perf_record *record, uint64_t before, uint64_t after)
{
    struct cursor body = record->body;

    cursor_take(&body, record->type == PERF_RECORD_SAMPLE
                           ? count_bits(before) * WORD
                           : body.left - (count_bits(after) + 1) * WORD);
    return cursor_u64(&body);
}

const struct recorded_event *record_event(const struct recording *recording,
                                          const struct perf_record *record)
{
    const struct recorded_event *first = recording->events.items;

    if (recording->events.count <= 1)
        return first;
    if (record->type != PERF_RECORD_SAMPLE && !first->has_trailers)
        return first;

    /* All events keep their id in the same place. */
    const uint64_t fields = first->sample_type;
    uint64_t id = 0;
    if (fields & PERF_SAMPLE_IDENTIFIER)
        id = read_field(record, 0, 0);
    else if (fields & PERF_SAMPLE_ID)
        id = read_field(record, fields & BEFORE_ID, fields & AFTER_ID);
    return id ? recording_find_event(recording, id) : first;
}

uint64_t record_time(const struct recording *recording, const struct perf_record *record)
{
    const struct recorded_event *event = record_event(recording, record);

    if (!event || !(event->sample_type & PERF_SAMPLE_TIME) ||
        (record->type != PERF_RECORD_SAMPLE && !event->has_trailers))
        return 0;
    return read_field(record, event->sample_type & BEFORE_TIME, event->sample_type & AFTER_TIME);
}

pid_t record_thread(const struct recording *recording, const struct perf_record *record)
{
    const struct recorded_event *event = record_event(recording, record);
    struct cursor body = record->body;

    if (!event || !event->has_trailers || !(event->sample_type & PERF_SAMPLE_TID))
        return UNKNOWN_ID;

    const size_t after = count_bits(event->sample_type & (PERF_SAMPLE_TIME | AFTER_TIME));
    cursor_take(&body, body.left - after * WORD - sizeof(uint32_t));

    const pid_t tid = (pid_t)cursor_u32(&body);
    return body.overrun ? UNKNOWN_ID : tid;
}

static enum cpu_mode mode_of(uint16_t misc)
{
    switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_USER:
        return MODE_USER;
    case PERF_RECORD_MISC_KERNEL:
        return MODE_KERNEL;
    default:
        return MODE_OTHER;
    }
}

static uint64_t word_if(struct cursor *body, bool present)
{
    return present ? cursor_u64(body) : 0;
}

static void decode_fixed_fields(struct cursor *body, uint64_t fields, struct sample *out)
{
    word_if(body, fields & PERF_SAMPLE_IDENTIFIER);
    out->ip = word_if(body, fields & PERF_SAMPLE_IP);
    out->pid = fields & PERF_SAMPLE_TID ? (pid_t)cursor_u32(body) : UNKNOWN_ID;
    out->tid = fields & PERF_SAMPLE_TID ? (pid_t)cursor_u32(body) : UNKNOWN_ID;
    word_if(body, fields & PERF_SAMPLE_TIME);
    out->address = word_if(body, fields & PERF_SAMPLE_ADDR);
    word_if(body, fields & PERF_SAMPLE_ID);
    word_if(body, fields & PERF_SAMPLE_STREAM_ID);
    out->cpu = UNKNOWN_ID;
    if (fields & PERF_SAMPLE_CPU) {
        out->cpu = (int32_t)cursor_u32(body);
        cursor_u32(body);
    }
    if (fields & PERF_SAMPLE_PERIOD)
        out->period = cursor_u64(body);
    else
        out->period = out->event->by_frequency ? 1 : out->event->period;
}

static void skip_counter_values(struct cursor *body, uint64_t format)
{
    const uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;

    word_if(body, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
    word_if(body, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    cursor_split(body, count,
                 (1 + count_bits(format & (PERF_FORMAT_ID | READ_FORMAT_LOST))) * WORD);
}

static struct cursor decode_branches(struct cursor *body, uint64_t kinds)
{
    const uint64_t count = cursor_u64(body);

    word_if(body, kinds & BRANCH_HW_INDEX);

    const struct cursor branches = cursor_split(body, count, 3 * sizeof(uint64_t));
    if (kinds & BRANCH_COUNTERS)
        cursor_split(body, count, WORD);
    return branches;
}

static struct user_state decode_user_state(struct cursor *body, const struct recorded_event *event)
{
    struct user_state user = {.register_mask = event->user_registers, .stored = *body};

    user.abi = word_if(body, event->sample_type & PERF_SAMPLE_REGS_USER);
    if (user.abi)
        user.registers = cursor_split(body, count_bits(event->user_registers), WORD);

    const uint64_t room = word_if(body, event->sample_type & PERF_SAMPLE_STACK_USER);
    user.stack = cursor_split(body, room, 1);
    const uint64_t copied = word_if(body, room != 0);
    user.stack.left = (size_t)MIN(copied, user.stack.left);
    user.stack_goes_on = room && copied >= room;
    user.stored.left -= body->left;
    return user;
}

bool sample_decode(const struct recording *recording, const struct perf_record *record,
                   struct sample *out)
{
    const struct recorded_event *event = record_event(recording, record);

    return event && sample_decode_as(event, record, out);
}

bool sample_decode_as(const struct recorded_event *event, const struct perf_record *record,
                      struct sample *out)
{
    struct cursor body = record->body;

    out->event = event;
    out->mode = mode_of(record->misc);
    out->chain = out->raw = out->branches = (struct cursor){0};

    const uint64_t fields = event->sample_type;
    decode_fixed_fields(&body, fields, out);
    if (fields & PERF_SAMPLE_READ)
        skip_counter_values(&body, event->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        out->chain = cursor_split(&body, cursor_u64(&body), WORD);
    if (fields & PERF_SAMPLE_RAW)
        out->raw = cursor_split(&body, cursor_u32(&body), 1);
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        out->branches = decode_branches(&body, event->branch_sample_type);
    out->user = decode_user_state(&body, event);

    /* Of a structured weight, the low half is the load's latency. */
    out->latency = (uint32_t)word_if(&body, fields & (PERF_SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT));
    out->data_source = word_if(&body, fields & PERF_SAMPLE_DATA_SRC);
    return !body.overrun;
}

bool mapping_decode(const struct perf_record *record, struct mapping_record *out)
{
    struct cursor body = record->body;
    struct mapped_file file = {.pid = (pid_t)cursor_u32(&body)};

    cursor_u32(&body); /* tid */
    file.start = cursor_u64(&body);
    file.end = file.start + cursor_u64(&body);
    out->offset = cursor_u64(&body);
    if (record->type == PERF_RECORD_MMAP2) {
        struct cursor identity = cursor_split(&body, 3, WORD);

        if (record->misc & MISC_MMAP_BUILD_ID && identity.at) {
            file.id = build_id_from(identity.at + 4, (uint8_t)identity.at[0]);
        } else {
            cursor_u64(&identity); /* device */
            file.inode = cursor_u64(&identity);
        }
        cursor_u64(&body); /* protection and flags */
    }
    file.path = cursor_text(&body);
    out->file = file;
    return !body.overrun;
}
