#include "profile/perf_data/recording.h"

#include <inttypes.h>

#include "countertop/base/buffer.h"
#include "countertop/base/limits.h"
#include "countertop/base/number.h"
#include "countertop/base/text.h"
#include "profile/perf_data/layout.h"

enum attr_flag {
    ATTR_FREQ = 10,
    ATTR_SAMPLE_ID_ALL = 18,
    ATTR_BUILD_ID = 34,
};

void recording_init(struct recording *recording)
{
    *recording = (struct recording){
        .event_of_id = HASHMAP_OF(uint64_t, size_t),
        .build_id_of_path = HASHMAP_OF(uint64_t, struct build_id),
        .page_size = 4096,
        .line_size = 64,
    };
}

void recording_free(struct recording *recording)
{
    VECTOR_FREE(&recording->events);
    VECTOR_FREE(&recording->kept);
    VECTOR_FREE(&recording->cpuid_leaves);
    hashmap_free(&recording->event_of_id);
    hashmap_free(&recording->build_id_of_path);
    arena_free(&recording->arena);
}

static void check_memory(struct recording *recording, bool ok)
{
    recording->arena.failed |= !ok;
}

struct recorded_event *recording_find_event(const struct recording *recording, uint64_t id)
{
    /* Our own recordings number their events from 1. */
    if (id - 1 < recording->events.count && recording->events.items[id - 1].first_id == id)
        return &recording->events.items[id - 1];

    const size_t *index = hashmap_get(&recording->event_of_id, &id);
    return index ? &recording->events.items[*index] : NULL;
}

bool recorded_event_is_sampled(const struct recorded_event *event)
{
    return event->type != PERF_TYPE_SOFTWARE || event->config != PERF_COUNT_SW_DUMMY;
}

/* perf stores the names last, so a file that was cut has none. */
static const char *name_from_encoding(struct arena *arena, const struct recorded_event *event)
{
    static const char *const usual[][3] = {
        [PERF_TYPE_HARDWARE] = {"cycles", "instructions", "cache-references"},
        [PERF_TYPE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults"},
    };

    if (event->type < COUNT_OF(usual) && event->config < COUNT_OF(usual[0]))
        return usual[event->type][event->config];
    return arena_printf(arena, "type %" PRIu32 ", config %#" PRIx64, event->type, event->config);
}

/* An attr from an older kernel ends early, and what it lacks reads as 0. */
static struct recorded_event parse_attr(struct cursor attr)
{
    struct recorded_event event = {.type = cursor_u32(&attr)};

    cursor_u32(&attr); /* size */
    event.config = cursor_u64(&attr);
    event.period = cursor_u64(&attr);
    event.sample_type = cursor_u64(&attr);
    event.read_format = cursor_u64(&attr);

    const uint64_t flags = cursor_flags(&attr);
    event.by_frequency = flags >> ATTR_FREQ & 1;
    event.has_trailers = flags >> ATTR_SAMPLE_ID_ALL & 1;
    event.has_build_ids = flags >> ATTR_BUILD_ID & 1;

    cursor_u64(&attr); /* wakeup and breakpoint type */
    event.config1 = cursor_u64(&attr);
    cursor_u64(&attr); /* config2 */
    event.branch_sample_type = cursor_u64(&attr);
    event.user_registers = cursor_u64(&attr);
    event.stack_copy = cursor_u32(&attr);
    cursor_take(&attr, 16); /* the clock, the registers at the interrupt, a watermark */
    event.max_frames = cursor_u16(&attr) ?: PERF_MAX_STACK_DEPTH;
    return event;
}

bool recording_add_event(struct recording *recording, struct cursor attr, struct cursor ids)
{
    if (attr.left < PERF_ATTR_SIZE_VER0 || recording->events.count > MAX_EVENTS)
        return false;

    struct recorded_event event = parse_attr(attr);
    struct cursor first = ids;

    event.first_id = cursor_u64(&first);
    event.name = name_from_encoding(&recording->arena, &event);
    check_memory(recording, event.name && VECTOR_PUSH(&recording->events, event));

    while (ids.left >= sizeof(uint64_t) && !recording->arena.failed) {
        const uint64_t id = cursor_u64(&ids);
        size_t *index = hashmap_put(&recording->event_of_id, &id, NULL);

        check_memory(recording, index);
        if (index)
            *index = recording->events.count - 1;
    }
    return true;
}

static void rename_event(struct recording *recording, struct recorded_event *event,
                         const char *name)
{
    const char *copy = event && *name ? arena_strdup(&recording->arena, name) : NULL;

    if (copy)
        event->name = copy;
}

static const char *read_string(struct cursor *payload)
{
    const uint32_t size = cursor_u32(payload);
    struct cursor field = cursor_split(payload, size, 1);

    return cursor_text(&field);
}

static void read_command_line(struct recording *recording, struct cursor *payload)
{
    AUTO(buffer_free) struct buffer line = {0};

    for (uint32_t left = cursor_u32(payload); left && !payload->overrun; left--)
        buffer_printf(&line, "%s%s", line.length ? " " : "", read_string(payload));
    recording->command_line = arena_strdup(&recording->arena, buffer_text(&line));
    check_memory(recording, !line.failed);
}

static void read_event_names(struct recording *recording, struct cursor *payload)
{
    const uint32_t count = cursor_u32(payload);
    const uint32_t attr_size = cursor_u32(payload);

    for (size_t i = 0; i < MIN(count, recording->events.count); i++) {
        cursor_take(payload, attr_size);

        const uint32_t id_count = cursor_u32(payload);
        rename_event(recording, &recording->events.items[i], read_string(payload));
        cursor_split(payload, id_count, sizeof(uint64_t));
    }
}

static void read_pmus(struct recording *recording, struct cursor *payload)
{
    for (uint32_t left = cursor_u32(payload); left && !payload->overrun; left--) {
        const uint32_t type = cursor_u32(payload);
        const char *name = read_string(payload);

        if (strcmp(name, "ibs_fetch") == 0)
            recording->ibs_fetch_type = type;
        else if (strcmp(name, "ibs_op") == 0)
            recording->ibs_op_type = type;
    }
}

static bool read_build_id(struct recording *recording, uint16_t misc, struct cursor body)
{
    cursor_u32(&body); /* pid */

    const char *field = cursor_take(&body, MAX_BUILD_ID_SIZE + 4);
    const char *path = cursor_text(&body);
    if (!field || body.overrun)
        return false;

    const struct build_id id = build_id_from(
        field, misc & MISC_BUILD_ID_SIZE ? (uint8_t)field[MAX_BUILD_ID_SIZE] : MAX_BUILD_ID_SIZE);
    const uint64_t key = hash_text(path);
    struct build_id *slot = hashmap_put(&recording->build_id_of_path, &key, NULL);

    check_memory(recording, slot);
    if (slot)
        *slot = id;
    if (strcmp(path, KERNEL_MAP_NAME) == 0)
        recording->kernel_build_id = id;
    return true;
}

static void read_build_ids(struct recording *recording, struct cursor *payload)
{
    while (payload->left) {
        cursor_u32(payload); /* type */

        const uint16_t misc = cursor_u16(payload);
        const uint64_t size = cursor_u16(payload);
        read_build_id(recording, misc, cursor_split(payload, size - RECORD_HEADER_SIZE, 1));
    }
}

struct build_id recording_build_id(const struct recording *recording, const char *path)
{
    const uint64_t key = hash_text(path);
    const struct build_id *id = hashmap_get(&recording->build_id_of_path, &key);

    return id ? *id : (struct build_id){0};
}

static void read_power_of_two(const char *text, uint64_t *out)
{
    uint64_t number;

    if (number_parse_decimal(text, &number) && __builtin_popcountll(number) == 1)
        *out = number;
}

static void read_extra(struct recording *recording, const char *extra)
{
    const char *value;

    if ((value = text_after(extra, EXTRA_STUDY "=")))
        recording->study = value;
    else if ((value = text_after(extra, EXTRA_SCOPE "=")))
        recording->scope = value;
    else if ((value = text_after(extra, EXTRA_STACK_COPY "=")))
        number_parse_decimal(value, &recording->stack_copy);
    else if (strcmp(extra, EXTRA_WAITS "=1") == 0)
        recording->times_waits = true;
    else if ((value = text_after(extra, EXTRA_GAP "=")))
        number_parse_decimal(value, &recording->gap_ns);
    else if ((value = text_after(extra, EXTRA_PAGE_SIZE "=")))
        read_power_of_two(value, &recording->page_size);
    else if ((value = text_after(extra, EXTRA_LINE_SIZE "=")))
        read_power_of_two(value, &recording->line_size);
    else if ((value = text_after(extra, EXTRA_KERNEL_BUILD_ID "=")))
        recording->kernel_build_id = build_id_parse(value);
    else if ((value = text_after(extra, EXTRA_CPUID "=")))
        check_memory(recording, VECTOR_PUSH(&recording->cpuid_leaves, value));
    else if ((value = text_after(extra, EXTRA_SYMBOLS "=")))
        check_memory(recording,
                     VECTOR_PUSH(&recording->kept, (struct kept_symbols){build_id_parse(value),
                                                                         strchrnul(value, '\n')}));
    else if ((value = text_after(extra, EXTRA_DURATION "=")))
        recording->ended = number_parse_decimal(value, &recording->duration_ns);
}

static void read_extras(struct recording *recording, struct cursor extras)
{
    if (strcmp(cursor_text(&extras), EXTRAS_MARK) != 0)
        return;
    recording->ours = true;
    for (const char *extra; *(extra = cursor_text(&extras));)
        if ((extra = arena_strdup(&recording->arena, extra)))
            read_extra(recording, extra);
}

static const char **text_of_feature(struct recording *recording, uint64_t feature)
{
    const char **const texts[] = {
        [FEATURE_HOST] = &recording->host,           [FEATURE_RELEASE] = &recording->release,
        [FEATURE_VERSION] = &recording->version,     [FEATURE_ARCH] = &recording->arch,
        [FEATURE_CPU_MODEL] = &recording->cpu_model, [FEATURE_CPU_ID] = &recording->cpu_id,
    };

    return feature < COUNT_OF(texts) ? texts[feature] : NULL;
}

bool recording_add_feature(struct recording *recording, uint64_t feature, struct cursor payload)
{
    const char **text = text_of_feature(recording, feature);

    /* perf ends its features with an empty one, whose number depends on its version. */
    if (!payload.left)
        return true;
    if (text)
        *text = arena_strdup(&recording->arena, read_string(&payload));

    if (feature == FEATURE_VERSION)
        read_extras(recording, payload);
    else if (feature == FEATURE_BUILD_IDS)
        read_build_ids(recording, &payload);
    else if (feature == FEATURE_COMMAND_LINE)
        read_command_line(recording, &payload);
    else if (feature == FEATURE_EVENT_NAMES)
        read_event_names(recording, &payload);
    else if (feature == FEATURE_PMUS)
        read_pmus(recording, &payload);
    return !payload.overrun;
}

static bool read_attr_record(struct recording *recording, struct cursor body)
{
    struct cursor start = body;

    cursor_u32(&start); /* type */

    const struct cursor attr = cursor_split(&body, cursor_u32(&start), 1);
    return recording_add_event(recording, attr, body);
}

bool recording_add_record(struct recording *recording, uint32_t type, uint16_t misc,
                          struct cursor body)
{
    if (type == RECORD_ATTR)
        return read_attr_record(recording, body);
    if (type == RECORD_BUILD_ID)
        return read_build_id(recording, misc, body);
    if (type == RECORD_FEATURE) {
        const uint64_t feature = cursor_u64(&body);

        return recording_add_feature(recording, feature, body);
    }
    if (type == RECORD_EVENT_UPDATE && cursor_u64(&body) == EVENT_UPDATE_NAME) {
        struct recorded_event *event = recording_find_event(recording, cursor_u64(&body));

        rename_event(recording, event, cursor_text(&body));
    }
    return !body.overrun;
}

bool recorded_event_is_wait(const struct recording *recording, const struct recorded_event *event)
{
    return recording->times_waits && event->type == PERF_TYPE_SOFTWARE &&
           event->config == PERF_COUNT_SW_CONTEXT_SWITCHES;
}
