#include "profile/record/chain_maker.h"

#include <sys/utsname.h>

#include "profile/perf_data/append.h"

struct session *chain_maker_open(const struct sampling_plan *plan)
{
    struct session *session = session_open(NULL, NULL);
    AUTO(buffer_free) struct buffer records = {0};
    struct utsname host = {0};

    uname(&host);
    append_end(&records, append_begin_extras(&records));
    append_text_feature(&records, FEATURE_ARCH, host.machine);
    for (size_t i = 0; i < plan->events.count; i++)
        append_attr(&records, &plan->events.items[i].attr, plan_id_of_event(i));

    if (!session || !session_take_all(session, &records)) {
        session_close(session);
        return NULL;
    }
    session->is_live = true;
    return session;
}

void chain_maker_follow(struct session *session, struct buffer *out, size_t start)
{
    struct cursor bytes = {.at = buffer_text(out) + start, .left = out->length - start};
    struct perf_record record;

    while (record_next(&bytes, &record))
        out->failed |= !session_take(session, &record);
}

static void add_between(struct buffer *out, const char *start, const char *end)
{
    buffer_add(out, start, (size_t)(end - start));
}

void chain_maker_convert(struct session *session, size_t event,
                         const struct perf_event_header *header, struct buffer *out)
{
    struct cursor bytes = {.at = (const char *)header, .left = header->size};
    struct perf_record record;
    struct sample sample;

    if (!record_next(&bytes, &record) ||
        !sample_decode_as(&session->recording.events.items[event], &record, &sample) ||
        !sample.user.stored.left) {
        buffer_add(out, header, header->size);
        return;
    }

    const struct cursor old_chain = sample.chain;
    const struct cursor state = sample.user.stored;
    const size_t start = append_begin(out, record.type, record.misc);

    chains_complete(&session->chains, &sample);
    add_between(out, record.body.at, old_chain.at - sizeof(uint64_t));
    append_u64(out, sample.chain.left / sizeof(uint64_t));
    buffer_add(out, sample.chain.at, sample.chain.left);
    add_between(out, old_chain.at + old_chain.left, state.at);
    add_between(out, state.at + state.left, bytes.at);
    append_end(out, start);
    out->failed |= session->symbols.failed;
}
