/* A client has one request in hand at a time: the next is not read until the answer has left. So
 * all that it can make us hold is one request, one answer, and frames that other clients share. */
#include "countertop/control/server.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "control/feed.h"
#include "control/listener.h"
#include "countertop/base/clock.h"
#include "countertop/base/file.h"
#include "countertop/base/macros.h"
#include "countertop/control/protocol.h"

enum {
    /* A watcher may fall behind by the larger of these, and is then dropped. */
    BACKLOG_BYTES = 8 << 20,
    BACKLOG_FRAMES = 16,
    EVENTS_AT_ONCE = 64,
    PARTING_MS = 1000,
    LISTENER_ID = 0,
    TIMER_ID = 1,
};

struct client {
    uint64_t id; /* its tickets and its epoll data; modulo MAX_CLIENTS, its place */
    int fd;
    uint32_t interest;
    struct line_queue output;
    uint64_t answered_at; /* in `output.sent`, where the last answer ends */
    uint64_t history_end; /* likewise, for the frames that it got at once */
    bool watching;
    bool awaits_reply;
    bool wants_frame; /* with that reply */
    bool holds_syscalls;
    bool input_ended;
    bool hung_up; /* it takes no more, but what it asked for still holds */
    bool doomed;
    size_t input_length;
    char input[MAX_REQUEST_BYTES];
};

struct server {
    struct server_setup setup;
    struct listener listener;
    bool listener_paused;
    int timer;           /* each second, to see that the socket is still there */
    struct error notice; /* empty unless one is due */
    int epoll;
    struct feed *feed;
    uint64_t accepted;
    struct client *clients[MAX_CLIENTS];
};

static struct client *find_client(const struct server *server, uint64_t id)
{
    struct client *client = server->clients[id % MAX_CLIENTS];

    return client && client->id == id ? client : NULL;
}

static bool set_interest(const struct server *server, int operation, int fd, uint64_t id,
                         uint32_t events)
{
    return epoll_ctl(server->epoll, operation, fd,
                     &(struct epoll_event){.events = events, .data.u64 = id}) == 0;
}

/* Explicitly, since a command that is being started may hold a copy of the descriptor. */
static void hang_up(const struct server *server, struct client *client)
{
    if (!client->hung_up)
        set_interest(server, EPOLL_CTL_DEL, client->fd, 0, 0);
    client->hung_up = true;
    client->watching = false;
}

static void drop_client(struct server *server, struct client *client)
{
    const struct command release = {COMMAND_RELEASE_SYSCALLS, .holder = client->id,
                                    .ticket = client->id};

    if (client->holds_syscalls)
        server->setup.submit(server->setup.context, &release, IGNORE_ERROR);
    hang_up(server, client);
    server->clients[client->id % MAX_CLIENTS] = NULL;
    line_queue_free(&client->output);
    close(client->fd);
    free(client);
}

static void answer(struct client *client, enum answer_kind kind, const struct error *message)
{
    AUTO(buffer_free) struct buffer text = {0};

    answer_write(&text, kind, message);

    struct line *line = line_new(&text, false);
    client->doomed |= !line_queue_push(&client->output, line);
    client->answered_at = client->output.sent + client->output.bytes;
    line_unref(line);
}

static void refuse(struct client *client, const struct error *why)
{
    answer(client, ANSWER_ERROR, why);
    client->doomed = true;
}

static void start_watching(struct server *server, struct client *client, bool with_history)
{
    answer(client, ANSWER_OK, NULL);
    if (client->watching || client->hung_up)
        return;
    client->watching = true;
    client->doomed |=
        !(with_history ? feed_give_history : feed_give_latest)(server->feed, &client->output);
    client->history_end = client->output.sent + client->output.bytes;
}

static void submit(struct server *server, struct client *client,
                   const struct client_request *request)
{
    const struct command command = {
        .kind = request_specs[request->kind].command,
        .target = request->target ? request->target : "all",
        .holder = client->id,
        .ticket = client->id,
    };
    struct error err;

    if (request->kind == REQUEST_HOLD_SYSCALLS || request->kind == REQUEST_RELEASE_SYSCALLS)
        client->holds_syscalls = request->kind == REQUEST_HOLD_SYSCALLS;
    client->wants_frame = request->kind == REQUEST_READ && !client->watching;
    client->awaits_reply = server->setup.submit(server->setup.context, &command, &err);
    if (!client->awaits_reply)
        answer(client, ANSWER_ERROR, &err);
}

static void read_input(struct client *client)
{
    const ssize_t got = recv(client->fd, client->input + client->input_length,
                             sizeof client->input - client->input_length, MSG_DONTWAIT);

    if (got > 0)
        client->input_length += (size_t)got;
    else if (got == 0 || (errno != EAGAIN && errno != EINTR))
        client->input_ended = true;
}

/* False if no whole request has come. One cut short is never run: "reset" could be "reset cs". */
static bool take_request(struct server *server, struct client *client)
{
    char *end = memchr(client->input, '\n', client->input_length);
    struct client_request request;
    struct error err;

    if (!end && client->input_length < sizeof client->input)
        return false;
    if (!end) {
        error_usage(&err, "a request may have at most %d bytes", MAX_REQUEST_BYTES);
        refuse(client, &err);
        return true;
    }

    const size_t length = (size_t)(end - client->input);
    *end = '\0';
    if (!request_parse(client->input, length, &request, &err))
        refuse(client, &err);
    else if (request_specs[request.kind].is_command)
        submit(server, client, &request);
    else
        start_watching(server, client, request.kind == REQUEST_HISTORY);
    client->input_length -= length + 1;
    memmove(client->input, end + 1, client->input_length);
    return true;
}

static bool is_ready(const struct client *client)
{
    return !client->awaits_reply && (client->hung_up || client->output.sent >= client->answered_at);
}

static void send_output(struct server *server, struct client *client)
{
    if (!client->hung_up && !line_queue_send(&client->output, client->fd))
        hang_up(server, client);
    if (client->hung_up)
        line_queue_free(&client->output);
}

/* Does what can be done for a client now, which may be to drop it. It reads at most once, so that
 * one that never stops talking takes its turn with the others. */
static void serve_client(struct server *server, struct client *client, bool readable)
{
    send_output(server, client);
    while (!client->doomed && is_ready(client)) {
        if (take_request(server, client)) {
            send_output(server, client);
        } else if (!client->input_ended && (readable || client->hung_up)) {
            read_input(client);
            client->input_ended |=
                client->hung_up && !memchr(client->input, '\n', client->input_length);
            readable = false;
        } else {
            break;
        }
    }

    const uint32_t interest = (is_ready(client) && !client->input_ended ? EPOLLIN : 0U) |
                              (client->output.bytes ? EPOLLOUT : 0U);
    const bool done = !interest && !client->awaits_reply && !client->watching;

    if (client->doomed || done ||
        (!client->hung_up && interest != client->interest &&
         !set_interest(server, EPOLL_CTL_MOD, client->fd, client->id, interest)))
        drop_client(server, client);
    else
        client->interest = interest;
}

static void turn_away(int fd)
{
    AUTO(buffer_free) struct buffer text = {0};
    struct error err;

    error_fail(&err, "the server has no room for another client: its limit is %d", MAX_CLIENTS);
    answer_write(&text, ANSWER_BYE, &err);
    send(fd, buffer_text(&text), text.length, MSG_DONTWAIT | MSG_NOSIGNAL);
    close(fd);
}

static void admit(struct server *server, int fd)
{
    size_t place = 0;

    while (place < MAX_CLIENTS && server->clients[place])
        place++;

    const uint64_t id = SERVER_TICKET | (++server->accepted * MAX_CLIENTS + place);
    struct client *client = place < MAX_CLIENTS ? calloc(1, sizeof *client) : NULL;
    if (!client || !set_interest(server, EPOLL_CTL_ADD, fd, id, 0)) {
        free(client);
        turn_away(fd);
        return;
    }
    client->id = id;
    client->fd = fd;
    server->clients[place] = client;
    answer(client, ANSWER_GREETING, NULL);
    serve_client(server, client, true);
}

static void pause_listener(struct server *server, bool paused)
{
    if (paused != server->listener_paused)
        set_interest(server, EPOLL_CTL_MOD, server->listener.fd, LISTENER_ID,
                     paused ? 0U : EPOLLIN);
    server->listener_paused = paused;
}

static void accept_client(struct server *server)
{
    const int fd = accept4(server->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    /* Out of descriptors, the listener would stay readable and we would spin. */
    if (fd >= 0)
        admit(server, fd);
    else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
        pause_listener(server, true);
}

/* A cleaner of /tmp or /run would otherwise leave a server that nobody can reach or replace. */
static void keep_listening(struct server *server)
{
    struct listener *listener = &server->listener;
    const bool was_listening = listener->fd >= 0;
    uint64_t expirations;
    struct error err;

    if (read(server->timer, &expirations, sizeof expirations) < 0 ||
        listener_is_reachable(listener))
        return;
    set_interest(server, EPOLL_CTL_DEL, listener->fd, 0, 0);
    server->listener_paused = false;
    if (listener_renew(listener, &err)) {
        set_interest(server, EPOLL_CTL_ADD, listener->fd, LISTENER_ID, EPOLLIN);
        error_fail(&server->notice, "the socket was removed; serving on %s again",
                   listener->address.sun_path);
    } else if (was_listening) {
        server->notice = err;
        error_context(&server->notice, "the socket was removed");
        error_remedy(&server->notice, "trying again each second");
    }
}

bool server_take_notice(struct server *server, struct error *out)
{
    if (!*server->notice.cause)
        return false;
    *out = server->notice;
    *server->notice.cause = '\0';
    return true;
}

void server_work(struct server *server)
{
    struct epoll_event events[EVENTS_AT_ONCE];
    const int count = epoll_wait(server->epoll, events, EVENTS_AT_ONCE, 0);

    for (int i = 0; i < count; i++) {
        struct client *client = find_client(server, events[i].data.u64);

        if (events[i].data.u64 == LISTENER_ID)
            accept_client(server);
        if (events[i].data.u64 == TIMER_ID)
            keep_listening(server);
        if (client && events[i].events & (EPOLLHUP | EPOLLERR))
            hang_up(server, client);
        if (client)
            serve_client(server, client, events[i].events & EPOLLIN);
    }
}

static bool is_too_far_behind(const struct client *client)
{
    const struct line_queue *output = &client->output;
    const uint64_t history = client->history_end - MIN(client->history_end, output->sent);

    return output->bytes - history > BACKLOG_BYTES && line_queue_count(output) > BACKLOG_FRAMES;
}

void server_publish(struct server *server, const struct frame *frame)
{
    struct line *line = feed_add(server->feed, frame);

    pause_listener(server, false);
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        struct client *client = server->clients[i];

        if (!client || !client->watching)
            continue;
        /* Dropped and not skipped, so that no client ever has a gap without knowing. */
        client->doomed |= is_too_far_behind(client) || !line_queue_push(&client->output, line);
        serve_client(server, client, false);
    }
}

void server_reply(struct server *server, const struct update *reply)
{
    struct client *client = find_client(server, reply->ticket);

    if (!client)
        return;
    if (!reply->failed && client->wants_frame && !client->hung_up)
        client->doomed |= !feed_give_latest(server->feed, &client->output);
    if (!client->doomed)
        answer(client, reply->failed ? ANSWER_ERROR : ANSWER_OK,
               reply->failed ? &reply->message : NULL);
    client->awaits_reply = false;
    serve_client(server, client, false);
}

int server_fd(const struct server *server)
{
    return server->epoll;
}

struct server *server_open(const struct server_setup *setup, struct error *err)
{
    struct server *server = allocate_or_fail(sizeof *server, err);

    if (!server)
        return NULL;
    if (!listener_open(&server->listener, setup->path, setup->group, err)) {
        free(server);
        return NULL;
    }
    server->setup = *setup;
    server->feed = feed_new(setup->history_bytes);
    server->epoll = epoll_create1(EPOLL_CLOEXEC);
    server->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (server->feed && server->epoll >= 0 && server->timer >= 0 &&
        timerfd_settime(server->timer, 0, &(struct itimerspec){{1, 0}, {1, 0}}, NULL) == 0 &&
        set_interest(server, EPOLL_CTL_ADD, server->timer, TIMER_ID, EPOLLIN) &&
        set_interest(server, EPOLL_CTL_ADD, server->listener.fd, LISTENER_ID, EPOLLIN))
        return server;
    error_system(err, server->feed ? errno : ENOMEM, "cannot serve on %s", setup->path);
    server_close(server);
    return NULL;
}

static bool has_clients(const struct server *server)
{
    return FIND(client, server->clients, MAX_CLIENTS, *client);
}

static void say_goodbye(struct server *server)
{
    const uint64_t deadline_ns = clock_monotonic_ns() + PARTING_MS * NS_PER_MS;
    struct error reason;

    error_fail(&reason, "the server has stopped");
    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        struct client *client = server->clients[i];

        if (!client)
            continue;
        answer(client, ANSWER_BYE, &reason);
        client->watching = client->awaits_reply = false;
        client->input_ended = true;
        client->input_length = 0;
        serve_client(server, client, false);
    }
    for (uint64_t now_ns; has_clients(server) && (now_ns = clock_monotonic_ns()) < deadline_ns;) {
        poll(&(struct pollfd){.fd = server->epoll, .events = POLLIN}, 1,
             (int)((deadline_ns - now_ns) / NS_PER_MS) + 1);
        server_work(server);
    }
}

void server_close(struct server *server)
{
    if (!server)
        return;
    set_interest(server, EPOLL_CTL_DEL, server->listener.fd, 0, 0);
    set_interest(server, EPOLL_CTL_DEL, server->timer, 0, 0);
    file_close(&server->timer);
    listener_close(&server->listener);
    say_goodbye(server);
    for (size_t i = 0; i < MAX_CLIENTS; i++)
        if (server->clients[i])
            drop_client(server, server->clients[i]);
    feed_free(server->feed);
    file_close(&server->epoll);
    free(server);
}
