#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "countertop/control/connection.h"
#include "countertop/control/server.h"
#include "support/unit.h"

struct bench {
    const char *path;
    struct server *server;
    struct schema *schema;
    uint64_t seq;
    struct buffer commands; /* "KIND TARGET;" for each that was submitted */
    uint64_t ticket;        /* of the last */
    struct buffer heard;
};

static bool submit(void *context, const struct command *command, struct error *err)
{
    struct bench *bench = context;

    if (strcmp(command->target, "nosuch") == 0)
        return error_usage(err, "no\nsuch") || error_remedy(err, "try another");
    buffer_printf(&bench->commands, "%d %s;", command->kind, command->target);
    bench->ticket = command->ticket;
    return true;
}

static struct server *open_server(struct bench *bench, const char *path, struct error *err)
{
    return server_open(&(struct server_setup){path, NULL, 1 << 20, submit, bench}, err);
}

static int set_up(void **state)
{
    struct bench *bench = test_calloc(1, sizeof *bench);
    struct error err;

    assert_int_equal(chdir(temp_dir()), 0);
    bench->path = "socket";
    bench->server = open_server(bench, bench->path, &err);
    bench->schema = schema_new();
    *state = bench;
    if (!bench->server)
        fail_msg("%s", err.cause);
    return 0;
}

static int tear_down(void **state)
{
    struct bench *bench = *state;

    server_close(bench->server);
    schema_unref(bench->schema);
    buffer_free(&bench->commands);
    buffer_free(&bench->heard);
    test_free(bench);
    return 0;
}

static void settle(struct bench *bench)
{
    for (int i = 0; i < 4; i++)
        server_work(bench->server);
}

static void publish(struct bench *bench, size_t padding)
{
    struct frame *frame = frame_new(bench->schema);
    char *note = arena_array(&frame->arena, padding + 1, 1);

    frame->key = bench->seq % 60 == 0;
    frame->seq = ++bench->seq;
    frame->notes = ARENA_NEW(&frame->arena, const char *, 1);
    frame->notes[frame->note_count++] = memset(note, 'x', padding);
    server_publish(bench->server, frame);
    frame_unref(frame);
}

static void reply(struct bench *bench)
{
    server_reply(bench->server, &(struct update){.kind = UPDATE_REPLY, .ticket = bench->ticket});
    settle(bench);
}

static int dial(struct bench *bench, const char *bytes, size_t length)
{
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address;
    struct error err;

    assert_true(socket_address(bench->path, &address, &err));
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(send(fd, bytes, length, 0), length);
    return fd;
}

static int say(struct bench *bench, const char *text)
{
    const int fd = dial(bench, text, strlen(text));

    settle(bench);
    return fd;
}

/* All that has come, with a $ after it if the server has closed the connection. */
static const char *hear(struct bench *bench, int fd)
{
    char bytes[1 << 16];
    ssize_t got;

    buffer_clear(&bench->heard);
    for (settle(bench); (got = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT)) > 0; settle(bench))
        buffer_add(&bench->heard, bytes, (size_t)got);
    if (recv(fd, bytes, 1, MSG_DONTWAIT) == 0)
        buffer_putc(&bench->heard, '$');
    return buffer_text(&bench->heard);
}

/* These bytes are version 1 of the protocol, and must never change. */
static void requests_are_answered_in_order(void **state)
{
    struct bench *bench = *state;
    const int fd = say(bench, "disable a b,c\r\nenable nosuch\nreset\nread\n");

    assert_string_equal(hear(bench, fd), "countertop 1\n");
    assert_string_equal(bench->commands.data, "1 a b,c;");
    reply(bench);
    assert_string_equal(hear(bench, fd), "ok\nerror usage no\\nsuch\ttry another\n");
    publish(bench, 0);
    reply(bench);
    assert_string_equal(hear(bench, fd), "ok\n");
    publish(bench, 0);
    reply(bench);
    assert_contains(hear(bench, fd), "{\"version\":1,\"seq\":2,");
    assert_contains(bench->heard.data, "\"key\":true");
    assert_contains(bench->heard.data, "}\nok\n");
    assert_string_equal(bench->commands.data, "1 a b,c;2 all;3 all;");

    server_close(bench->server);
    assert_int_equal(access(bench->path, F_OK), -1);
    bench->server = open_server(bench, bench->path, &(struct error){0});
    assert_string_equal(hear(bench, fd), "bye the server has stopped\n$");
    close(fd);
}

static void anything_else_ends_the_connection(void **state)
{
    static const char *const cases[] = {
        "add cycles\n", "finish\n", "\n", "read cs\n", "reset \xff\n", "{\"reset\":1}\n", "RESET\n",
    };
    struct bench *bench = *state;
    char endless[2 * MAX_REQUEST_BYTES] = "reset ";

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const int fd = say(bench, cases[i]);

        assert_contains(hear(bench, fd), "\nerror usage ");
        assert_contains(bench->heard.data, "\n$");
        close(fd);
    }
    memset(endless + 6, 'x', sizeof endless - 6);

    const int fds[] = {dial(bench, endless, sizeof endless), dial(bench, "reset\0 cs\n", 10)};
    assert_contains(hear(bench, fds[0]), "at most 4096 bytes");
    assert_contains(hear(bench, fds[1]), "must be text");
    assert_int_equal(bench->commands.length, 0);
    close(fds[0]);
    close(fds[1]);
}

static void whole_requests_outlive_their_client(void **state)
{
    static const char requests[] = "disable a\nenable b\nreset";
    struct bench *bench = *state;

    close(dial(bench, requests, strlen(requests)));
    settle(bench);
    for (int i = 0; i < 3; i++)
        reply(bench);
    assert_string_equal(buffer_text(&bench->commands), "1 a;0 b;");
}

/* Reads frames until none is waiting, and returns the number of the first. */
static uint64_t follow(struct bench *bench, struct connection *connection, uint64_t *last)
{
    uint64_t first = 0;
    struct update update;

    for (int idle = 0; idle < 2;) {
        settle(bench);
        connection_next(connection, &update);
        assert_false(update.failed);
        idle = update.kind == UPDATE_NONE ? idle + 1 : 0;
        if (update.kind != UPDATE_FRAME)
            continue;
        assert_true(*last ? update.frame->seq == *last + 1 : update.frame->key);
        *last = update.frame->seq;
        first = first ? first : *last;
        frame_unref(update.frame);
    }
    return first;
}

static struct connection *watch(struct bench *bench, enum client_request_kind kind)
{
    struct error err;
    struct connection *connection = connection_open(bench->path, &err);

    assert_non_null(connection);
    assert_true(connection_send(connection, &(struct client_request){.kind = kind}, &err));
    return connection;
}

static uint64_t first_frame_of(struct bench *bench, enum client_request_kind kind)
{
    struct connection *connection = watch(bench, kind);
    uint64_t last = 0;
    const uint64_t first = follow(bench, connection, &last);

    assert_int_equal(last, bench->seq);
    connection_close(connection);
    return first;
}

static void history_begins_at_a_key_frame_and_is_bounded(void **state)
{
    struct bench *bench = *state;

    assert_int_equal(first_frame_of(bench, REQUEST_HISTORY), 0);
    while (bench->seq < 500)
        publish(bench, 0);
    assert_int_equal(first_frame_of(bench, REQUEST_HISTORY), 181);
    assert_int_equal(first_frame_of(bench, REQUEST_WATCH), 500);
    while (bench->seq < 520)
        publish(bench, 100000);
    assert_int_equal(first_frame_of(bench, REQUEST_HISTORY), 520);
}

static void a_client_that_never_reads_is_dropped_and_others_go_on(void **state)
{
    struct bench *bench = *state;
    const int deaf = say(bench, "watch\n");
    struct connection *reader = watch(bench, REQUEST_WATCH);
    uint64_t last = 0;

    settle(bench);
    while (bench->seq < 100) {
        publish(bench, 100000);
        follow(bench, reader, &last);
    }
    assert_int_equal(last, 100);
    assert_contains(hear(bench, deaf), "$");
    assert_in_range(bench->heard.length, 1, 1 << 20);
    connection_close(reader);
    close(deaf);
}

static void one_client_too_many_is_told_so(void **state)
{
    struct bench *bench = *state;
    struct rlimit limit;
    int fds[MAX_CLIENTS + 1];

    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_max < 3 * MAX_CLIENTS || setrlimit(RLIMIT_NOFILE, &limit) != 0)
        skip_because("too few descriptors");
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fds[i] = say(bench, "");
    assert_contains(hear(bench, fds[MAX_CLIENTS]), "bye the server has no room");
    close(fds[0]);
    settle(bench);
    fds[0] = say(bench, "watch\n");
    assert_string_equal(hear(bench, fds[0]), "countertop 1\nok\n");
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close(fds[i]);
}

static void only_a_stale_socket_is_replaced(void **state)
{
    struct bench *bench = *state;
    const char *other = "other";
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    struct sockaddr_un address;
    struct stat status;
    struct error err;

    assert_null(open_server(bench, bench->path, &err));
    assert_contains(err.cause, "already listening");
    assert_int_equal(stat(bench->path, &status), 0);
    assert_int_equal(status.st_mode, S_IFSOCK | 0600);

    assert_null(open_server(bench, temp_write(".", "file", "precious"), &err));
    assert_contains(err.cause, "is not a socket");

    assert_true(socket_address(other, &address, &err));
    assert_int_equal(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(listen(fd, 1), 0);
    assert_null(open_server(bench, other, &err));
    assert_contains(err.cause, "already listening");
    close(fd);

    struct server *second = open_server(bench, other, &err);
    assert_non_null(second);
    server_close(second);
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BENCH(requests_are_answered_in_order),
        ON_BENCH(anything_else_ends_the_connection),
        ON_BENCH(whole_requests_outlive_their_client),
        ON_BENCH(history_begins_at_a_key_frame_and_is_bounded),
        ON_BENCH(a_client_that_never_reads_is_dropped_and_others_go_on),
        ON_BENCH(one_client_too_many_is_told_so),
        ON_BENCH(only_a_stale_socket_is_replaced),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
