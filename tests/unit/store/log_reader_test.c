#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "countertop/base/buffer.h"
#include "countertop/base/clock.h"
#include "countertop/store/archive.h"
#include "countertop/store/log_reader.h"
#include "store/log_search.h"
#include "support/unit.h"

#define FRAME(seq) "{\"version\":1,\"seq\":" #seq ",\"time\":" #seq ",\"interval\":1,\"events\":[]}"
#define INDENTED(seq, eol)                                                                         \
    "{" eol " \"version\": 1, \"seq\": " #seq "," eol " \"time\": " #seq ", \"interval\": 1," eol  \
    " \"events\": [" eol " ]" eol "}" eol

static int open_bytes(const char *bytes, size_t length)
{
    static const char *directory;

    directory = directory ? directory : temp_dir();
    return open(temp_write_bytes(directory, "log", bytes, length), O_RDONLY);
}

/* One character for each update: a frame's number, ! for a notice, . for the end, E for failure. */
static void trace(struct log_reader *reader, struct buffer *out, struct buffer *messages)
{
    struct update update;

    do {
        log_reader_next(reader, &update);
        if (update.kind == UPDATE_FRAME)
            buffer_put_u64(out, update.frame->seq);
        else if (update.kind != UPDATE_NONE)
            buffer_puts(out, update.kind == UPDATE_NOTICE ? "!" : update.failed ? "E" : ".");
        buffer_puts(messages, update.message.cause);
        frame_unref(update.frame);
    } while (update.kind != UPDATE_END && update.kind != UPDATE_NONE);
}

static void expect(const char *bytes, size_t length, bool by_byte, const char *want,
                   const char *message)
{
    struct buffer got = {0};
    struct buffer messages = {0};
    int ends[2] = {by_byte ? -1 : open_bytes(bytes, length), -1};

    assert_true(!by_byte || pipe(ends) == 0);

    struct log_reader *reader = log_reader_new(ends[0], "log");
    for (size_t i = 0; by_byte && i < length && !strchr(buffer_text(&got), 'E'); i++) {
        assert_int_equal(write(ends[1], bytes + i, 1), 1);
        trace(reader, &got, &messages);
    }
    if (by_byte)
        close(ends[1]);
    if (!strchr(buffer_text(&got), 'E'))
        trace(reader, &got, &messages);
    if (strcmp(buffer_text(&got), want) != 0)
        fail_msg("%.*s gave %s, not %s: %s", (int)length, bytes, got.data, want, messages.data);
    assert_contains(buffer_text(&messages), message);
    log_reader_free(reader);
    close(ends[0]);
    buffer_free(&got);
    buffer_free(&messages);
}

static void files_and_pipes_read_alike(void **state)
{
    static const char *const cases[][3] = {
        {FRAME(1) "\n" FRAME(2) "\n", "12.", ""},
        {"\xef\xbb\xbf" FRAME(1) "\r\n\r\n\n" FRAME(2), "12.", ""},
        {INDENTED(1, "\n") INDENTED(2, "\r\n") FRAME(3), "123.", ""},
        {FRAME(1) "\n{\"version\":1,\"se", "1!.", "the last line is cut short"},
        {FRAME(1) "\n{\"version\":1,\"se\n" FRAME(2), "1!2.", "line 2"},
        {INDENTED(1, "\n") "oops\n", "1!.", "line 7"},
        {FRAME(1) "\n{\n" FRAME(2) "\n", "1!2.", "line 2"},
        {"{\"version\": 1,\r\n \"seq\": 1, \"time\": 1,\n \"interval\": 1, \"events\": []}\n" FRAME(
             2),
         "12.", ""},
        {FRAME(1) "\n{\"version\":1,\n" FRAME(2) "\n", "1!2.", "line 2"},
        {"Welcome\nto db7\n" FRAME(1), "!1.", "2 lines before the first frame"},
        {FRAME(1) "\n{\"version\":7}\n" FRAME(2), "1E", "version 7"},
        {"", "E", "holds no frames"},
        {"hello\n", "E", "line 1: not JSON"},
        {"\x1f\x8b\x08", "E", "compressed"},
        {FRAME(1) "\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n", "1!!!!!!!!!!.", "12 damaged lines"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (int by_byte = 0; by_byte < 2; by_byte++)
            expect(cases[i][0], strlen(cases[i][0]), by_byte, cases[i][1], cases[i][2]);
}

static void a_cut_at_any_offset_keeps_the_whole_frames(void **state)
{
    static const char log[] = FRAME(1) "\n" FRAME(2);
    const size_t first = strlen(FRAME(1));
    struct error err;

    (void)state;
    for (size_t cut = 1; cut < strlen(log); cut++) {
        const int fd = open_bytes(log, cut);
        uint64_t last_ns;

        assert_true(log_last_time(fd, "log", &last_ns, &err));
        assert_int_equal(last_ns, cut < first ? 0 : NS_PER_SECOND);
        close(fd);
        expect(log, cut, false, cut < first ? "E" : cut <= first + 1 ? "1." : "1!.", "");
    }
}

enum {
    FRAMES = 300,
    RUN = 130, /* frames in each of the runs that were appended */
};

static bool is_key(int frame)
{
    return frame % RUN % 60 == 0;
}

static void write_log(struct prng *prng, bool indented, struct buffer *log)
{
    for (int i = 0; i < FRAMES; i++) {
        buffer_printf(log, "{%s\"version\":1,\"seq\":%d,\"time\":%d,\"key\":%s,\"host\":\"",
                      indented ? "\n  " : "", i, 1000 + 2 * i, is_key(i) ? "true" : "false");
        buffer_puts(log, "h\",\"interval\":2,\"events\":[],\"padding\":\"");
        buffer_fill(log, '{', prng_below(prng, 50) ? prng_below(prng, 300) : 70000);
        buffer_puts(log, indented ? "\"\n}\n" : "\"}\n");
        if (!prng_below(prng, 20))
            buffer_puts(log, "{\"version\":1,\"se\n\n");
    }
}

static uint64_t next_seq(struct archive *archive)
{
    struct update update;

    archive_next(archive, &update);
    assert_int_equal(update.kind, UPDATE_FRAME);

    const uint64_t seq = update.frame->seq;
    frame_unref(update.frame);
    return seq;
}

static void a_seek_finds_the_last_key_frame_by_then(void **state)
{
    struct prng prng = prng_seeded(3);
    struct error err;

    (void)state;
    for (int indented = 0; indented < 2; indented++) {
        struct buffer log = {0};
        uint64_t last_ns;

        write_log(&prng, indented, &log);

        const int fd = open_bytes(log.data, log.length);
        struct archive *archive = archive_open(fd, "log", &err);
        assert_true(log_last_time(fd, "log", &last_ns, &err));
        assert_int_equal(last_ns, (1000 + 2 * (FRAMES - 1)) * NS_PER_SECOND);
        /* Key frames come at multiples of 20 s: try each of those, and the second before. */
        for (int time = 1020 + 2 * FRAMES; time > 970; time -= time % 20 ? 19 : 1) {
            int want = MIN(MAX((time - 1000) / 2, 0), FRAMES - 1);

            while (!is_key(want))
                want--;
            assert_true(archive_seek(archive, (uint64_t)time * NS_PER_SECOND, &err));
            assert_int_equal(next_seq(archive), want);
        }
        archive_close(archive);
        close(fd);
        buffer_free(&log);
    }
}

static void an_endless_line_is_refused(void **state)
{
    const int fd = open("/dev/zero", O_RDONLY);
    struct log_reader *reader = log_reader_new(fd, "zeros");
    struct update update;

    (void)state;
    log_reader_next(reader, &update);
    assert_int_equal(update.kind, UPDATE_NONE);
    while (update.kind == UPDATE_NONE)
        log_reader_next(reader, &update);
    assert_true(update.failed);
    assert_contains(update.message.cause, "limit of 64 MiB");
    log_reader_free(reader);
    close(fd);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_and_pipes_read_alike),
        cmocka_unit_test(a_cut_at_any_offset_keeps_the_whole_frames),
        cmocka_unit_test(a_seek_finds_the_last_key_frame_by_then),
        cmocka_unit_test(an_endless_line_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
