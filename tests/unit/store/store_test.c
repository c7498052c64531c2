#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/format/json.h"
#include "countertop/store/archive.h"
#include "countertop/store/store_writer.h"
#include "store/segment.h"
#include "support/failing_alloc.h"
#include "support/sample_frames.h"
#include "support/scene.h"

enum {
    MAX_FRAMES = 1000,
    KEY_EVERY = 4,
};

struct frames {
    const struct frame *items[MAX_FRAMES];
    size_t count;
    size_t notices;
};

static void free_frames(struct frames *frames)
{
    while (frames->count)
        frame_unref(frames->items[--frames->count]);
}

/* They follow one another, whatever else is in them. */
static void make_random(struct prng *prng, size_t count, struct frames *out)
{
    const struct schema *schema = random_schema(prng);

    for (; out->count < count; out->count++) {
        const bool key = out->count % KEY_EVERY == 0;

        if (key && !prng_below(prng, 3)) {
            schema_unref(schema);
            schema = random_schema(prng);
        }

        struct frame *frame = UNCONST(struct frame, random_frame(prng, schema, key));
        frame->seq = out->count + 1;
        frame->time_ns = SCENE_START_NS + out->count * NS_PER_SECOND;
        out->items[out->count] = frame;
    }
    schema_unref(schema);
}

static bool try_to_store(const char *path, const struct frames *frames, struct error *err)
{
    struct store_writer *writer =
        store_writer_open(&(struct store_setup){path, UINT64_MAX, UINT64_MAX, NO_GROUP}, err);
    bool ok = writer;

    for (size_t i = 0; ok && i < frames->count; i++)
        ok = store_writer_add(writer, frames->items[i], err);
    ok = ok && store_writer_finish(writer, err);
    store_writer_close(writer);
    return ok;
}

static const char *store(const struct frames *frames)
{
    const char *path = temp_dir();
    struct error err;

    if (!try_to_store(path, frames, &err))
        fail_msg("%s", err.cause);
    return path;
}

static bool read_back(const char *path, struct frames *out, struct error *err)
{
    const int fd = open(path, O_RDONLY);
    struct archive *archive = archive_open(fd, "store", err);
    struct update update = {.failed = true};

    while (archive && update.kind != UPDATE_END) {
        archive_next(archive, &update);
        out->notices += update.kind == UPDATE_NOTICE;
        if (update.frame)
            out->items[out->count++] = update.frame;
        *err = update.message;
    }
    archive_close(archive);
    close(fd);
    return !update.failed;
}

/* By their JSON too, so that a field which the store forgets is found without a word here. */
static void assert_same(const struct frame *got, const struct frame *want)
{
    struct buffer lines[2] = {0};

    assert_frames_equal(got, want);
    json_write_frame(&lines[0], got);
    json_write_frame(&lines[1], want);
    assert_string_equal(lines[0].data, lines[1].data);
    buffer_free(&lines[0]);
    buffer_free(&lines[1]);
}

static void random_frames_survive(void **state)
{
    struct prng prng = prng_seeded(19);
    struct frames want = {0};
    struct frames got = {0};
    struct error err;

    (void)state;
    make_random(&prng, 700, &want);
    for (size_t i = 650; i < want.count; i++) {
        UNCONST(struct frame, want.items[i])->seq = prng_next(&prng);
        UNCONST(struct frame, want.items[i])->time_ns = prng_next(&prng) >> prng_below(&prng, 64);
    }
    assert_true(read_back(store(&want), &got, &err));
    assert_int_equal(got.count, want.count);
    assert_int_equal(got.notices, 50);
    for (size_t i = 0; i < want.count; i++)
        assert_same(got.items[i], want.items[i]);
    free_frames(&want);
    free_frames(&got);
}

struct specimen {
    struct frames frames;
    const char *path;
    int fd; /* of its only segment */
    struct buffer bytes;
    size_t ends[2 * KEY_EVERY]; /* of each frame's record */
};

static void make_specimen(struct specimen *out)
{
    struct prng prng = prng_seeded(7);
    struct segment_record record = {0};
    struct error err;

    make_random(&prng, COUNT_OF(out->ends), &out->frames);
    out->path = store(&out->frames);
    out->fd = open(temp_path(out->path, segment_name_for(1, SCENE_START_NS).text), O_RDWR);
    assert_true(file_read_fd(out->fd, "segment", SIZE_MAX, &out->bytes, &err));
    for (size_t i = 0; i < COUNT_OF(out->ends); i++) {
        assert_true(record_find(&out->bytes, record.end, &record));
        out->ends[i] = record.end;
    }
}

static void free_specimen(struct specimen *specimen)
{
    free_frames(&specimen->frames);
    buffer_free(&specimen->bytes);
    close(specimen->fd);
}

static size_t frames_before(const struct specimen *specimen, size_t offset)
{
    size_t count = 0;

    while (count < COUNT_OF(specimen->ends) && specimen->ends[count] <= offset)
        count++;
    return count;
}

/* An emulator is there for the byte order, and would need minutes for every offset. */
static size_t offset_stride(void)
{
    return getenv("EMULATOR") ? 41 : 1;
}

static void a_cut_at_any_offset_keeps_the_whole_frames(void **state)
{
    struct specimen specimen = {0};
    struct error err;

    (void)state;
    make_specimen(&specimen);
    for (size_t cut = specimen.bytes.length; cut--;) {
        if (cut % offset_stride())
            continue;

        const size_t whole = frames_before(&specimen, cut);
        struct frames got = {0};

        assert_int_equal(ftruncate(specimen.fd, (off_t)cut), 0);
        assert_int_equal(read_back(specimen.path, &got, &err), whole > 0);
        assert_int_equal(got.count, whole);
        assert_int_equal(got.notices, whole > 0);
        if (whole)
            assert_frames_equal(got.items[whole - 1], specimen.frames.items[whole - 1]);
        else
            assert_contains(err.cause, "holds no frames");
        free_frames(&got);
    }
    free_specimen(&specimen);
}

static void a_damaged_byte_costs_at_most_the_rest_of_its_run(void **state)
{
    struct specimen specimen = {0};
    struct error err;

    (void)state;
    make_specimen(&specimen);
    for (size_t at = 0; at < specimen.bytes.length; at += 5 * offset_stride()) {
        const size_t hit = frames_before(&specimen, at);
        const size_t lost = hit < specimen.frames.count ? KEY_EVERY - hit % KEY_EVERY : 0;
        const char wrong = (char)~specimen.bytes.data[at];
        struct frames got = {0};

        assert_int_equal(pwrite(specimen.fd, &wrong, 1, (off_t)at), 1);
        assert_true(read_back(specimen.path, &got, &err));
        assert_true(got.count >= specimen.frames.count - lost);
        assert_true(got.notices || got.count == specimen.frames.count);
        for (size_t i = 0; i < got.count; i++)
            assert_frames_equal(got.items[i], specimen.frames.items[got.items[i]->seq - 1]);
        assert_int_equal(pwrite(specimen.fd, &specimen.bytes.data[at], 1, (off_t)at), 1);
        free_frames(&got);
    }
    free_specimen(&specimen);
}

static void running_out_of_memory_is_never_taken_for_damage(void **state)
{
    struct prng prng = prng_seeded(5);
    struct frames want = {0};
    struct error err;

    (void)state;
    make_random(&prng, 2, &want);
    for (long n = 0; !n || alloc_failed(); n++) {
        const char *path = temp_dir();
        struct frames got = {0};

        alloc_fail_after(n);

        const bool ok = try_to_store(path, &want, &err) && read_back(path, &got, &err);
        alloc_fail_after(-1);
        if (!ok)
            assert_contains(err.cause, "memory");
        assert_true(!ok || (got.count == want.count && !got.notices));
        free_frames(&got);
    }
    free_frames(&want);
}

/* With a restart after 400 frames, and the clock set back after 700. */
static void make_day(struct prng *prng, struct frames *out)
{
    const struct schema *schema = scene_schema(1, 1);

    for (; out->count < MAX_FRAMES; out->count++) {
        const size_t i = out->count;
        struct frame *frame =
            scene_frame(schema, i < 400 ? i + 1 : i - 399, 0, prng_below(prng, 1 << 20));

        frame->time_ns = SCENE_START_NS + (i < 400   ? i
                                           : i < 700 ? i + 90
                                                     : i - 200) *
                                              NS_PER_SECOND;
        out->items[i] = frame;
    }
    schema_unref(schema);
}

static void check_surveys(struct prng *prng, const char *path, const struct frames *frames)
{
    const int fd = open(path, O_RDONLY);
    struct error err;
    struct archive *archive = archive_open(fd, "past", &err);
    const struct eras *eras = archive_eras(archive);

    assert_int_equal(eras->list.count, 2);
    for (int round = 0; round < 50; round++) {
        struct survey_bin bins[8];
        struct survey_bin want[COUNT_OF(bins)] = {0};
        struct survey survey = {
            .column = "e0",
            .first_ns =
                SCENE_START_NS + prng_below(prng, 600) * NS_PER_SECOND - 100 * NS_PER_SECOND - 1,
            .step_ns = (1 + prng_below(prng, round % 2 ? 700 : 20)) * NS_PER_SECOND,
            .bins = bins,
            .count = COUNT_OF(bins),
        };

        while (survey.progress < 1)
            assert_true(archive_survey(archive, &survey, 0, &err));
        for (size_t i = 0; i < frames->count; i++) {
            const uint64_t moment_ns =
                frames->items[i]->time_ns + eras->list.items[i >= 700].shift_ns;
            const uint64_t bin = (moment_ns - survey.first_ns) / survey.step_ns;
            const double rate = (double)frames->items[i]->all.counts[0].delta;

            if (bin < COUNT_OF(bins) && rate > want[bin].peak.value.number)
                want[bin].peak =
                    (struct survey_point){.moment_ns = moment_ns, .value.number = rate};
            if (bin < COUNT_OF(bins))
                want[bin].has_gap |= i == 400 || i == 700;
        }
        for (size_t i = 0; i < COUNT_OF(bins); i++) {
            assert_int_equal(bins[i].peak.moment_ns, want[i].peak.moment_ns);
            assert_int_equal(bins[i].peak.value.number, want[i].peak.value.number);
            assert_int_equal(bins[i].has_gap, want[i].has_gap);
        }
    }
    archive_close(archive);
    close(fd);
}

static void a_survey_has_the_peak_of_every_bin(void **state)
{
    struct prng prng = prng_seeded(11);
    struct frames frames = {0};
    struct buffer log = {0};

    (void)state;
    make_day(&prng, &frames);
    for (size_t i = 0; i < frames.count; i++)
        json_write_frame(&log, frames.items[i]);
    check_surveys(&prng, temp_write(temp_dir(), "log", log.data), &frames);

    const char *path = store(&frames);
    check_surveys(&prng, path, &frames);

    const int first = open(temp_path(path, segment_name_for(1, SCENE_START_NS).text), O_RDWR);
    assert_int_equal(ftruncate(first, lseek(first, -1, SEEK_END)), 0);
    check_surveys(&prng, path, &frames);
    close(first);
    buffer_free(&log);
    free_frames(&frames);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_frames_survive),
        cmocka_unit_test(a_cut_at_any_offset_keeps_the_whole_frames),
        cmocka_unit_test(a_damaged_byte_costs_at_most_the_rest_of_its_run),
        cmocka_unit_test(running_out_of_memory_is_never_taken_for_damage),
        cmocka_unit_test(a_survey_has_the_peak_of_every_bin),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
