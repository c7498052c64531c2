#include "countertop/control/protocol.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "countertop/base/number.h"
#include "countertop/base/text.h"

const struct request_spec request_specs[REQUEST_KIND_COUNT] = {
    [REQUEST_ENABLE] = {"enable", true, true, COMMAND_ENABLE},
    [REQUEST_DISABLE] = {"disable", true, true, COMMAND_DISABLE},
    [REQUEST_RESET] = {"reset", true, true, COMMAND_RESET},
    [REQUEST_READ] = {"read", false, true, COMMAND_READ},
    [REQUEST_WATCH] = {.word = "watch"},
    [REQUEST_HISTORY] = {.word = "history"},
    [REQUEST_HOLD_SYSCALLS] = {"hold-syscalls", false, true, COMMAND_HOLD_SYSCALLS},
    [REQUEST_RELEASE_SYSCALLS] = {"release-syscalls", false, true, COMMAND_RELEASE_SYSCALLS},
};

bool request_parse(char *line, size_t length, struct client_request *out, struct error *err)
{
    if (strlen(line) != length || !utf8_valid(line))
        return error_usage(err, "a request must be text in UTF-8");

    char *word = text_trim(line);
    char *target = word + strcspn(word, " ");
    if (*target) {
        *target = '\0';
        target = text_trim(target + 1);
    }
    for (enum client_request_kind kind = 0; kind < REQUEST_KIND_COUNT; kind++) {
        if (strcmp(word, request_specs[kind].word) != 0)
            continue;
        *out = (struct client_request){kind, *target ? target : NULL};
        return !*target || request_specs[kind].takes_target ||
               error_usage(err, "%s takes no event", word);
    }
    error_usage(err, "there is no request '%.40s'", word);
    return error_remedy(
        err,
        "ask for enable, disable, reset, read, watch, history, hold-syscalls or release-syscalls");
}

static bool can_carry(const char *target)
{
    return target[strspn(target, " \t")] && !strpbrk(target, "\r\n") && utf8_valid(target);
}

bool request_write(struct buffer *out, const struct client_request *request, struct error *err)
{
    const struct request_spec *spec = &request_specs[request->kind];
    const size_t start = out->length;

    buffer_puts(out, spec->word);
    if (spec->takes_target && request->target) {
        /* Above all an empty one, which would mean every counter. */
        if (!can_carry(request->target))
            return error_usage(err, "'%s' is not the name of an event", request->target);
        buffer_printf(out, " %s", request->target);
    }
    buffer_putc(out, '\n');
    if (out->length - start > MAX_REQUEST_BYTES)
        return error_usage(err, "a request may have at most %d bytes", MAX_REQUEST_BYTES);
    return !out->failed || error_no_memory(err);
}

static void parse_message(char *text, struct error *out)
{
    char *remedy = strchr(text, '\t');

    if (remedy)
        *remedy++ = '\0';
    error_fail(out, "%s", text_trim(text));
    error_remedy(out, "%s", remedy ? remedy : "");
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return length == strlen(word) && memcmp(text, word, length) == 0;
}

void answer_parse(const char *line, size_t length, struct answer *out)
{
    char text[sizeof(struct error)] = {0};

    memcpy(text, line, MIN(length, sizeof text - 1));

    const size_t word = strcspn(text, " ");
    char *rest = text + word + (text[word] == ' ');
    const char *digits = rest;

    *out = (struct answer){.kind = ANSWER_OTHER};
    if (*text == '{') {
        out->kind = ANSWER_FRAME;
    } else if (is_word(text, word, "countertop") && number_scan(&digits, &out->version)) {
        out->kind = ANSWER_GREETING;
    } else if (is_word(text, word, "ok")) {
        out->kind = ANSWER_OK;
    } else if (is_word(text, word, "bye")) {
        out->kind = ANSWER_BYE;
        parse_message(rest, &out->message);
    } else if (is_word(text, word, "error")) {
        const size_t kind = strcspn(rest, " ");
        const bool usage = is_word(rest, kind, "usage");

        out->kind = ANSWER_ERROR;
        parse_message(rest + kind, &out->message);
        out->message.kind = usage ? ERROR_USAGE : ERROR_FAILURE;
    }
}

void answer_write(struct buffer *out, enum answer_kind kind, const struct error *message)
{
    if (kind == ANSWER_GREETING)
        buffer_printf(out, "countertop %d", PROTOCOL_VERSION);
    else if (kind == ANSWER_OK)
        buffer_puts(out, "ok");
    else if (kind == ANSWER_BYE)
        buffer_puts(out, "bye ");
    else
        buffer_puts(out, message->kind == ERROR_USAGE ? "error usage " : "error failure ");
    if (message)
        text_escape(out, message->cause, CHARSET_UTF8);
    if (message && *message->remedy) {
        buffer_putc(out, '\t');
        text_escape(out, message->remedy, CHARSET_UTF8);
    }
    buffer_putc(out, '\n');
}

bool socket_address(const char *path, struct sockaddr_un *out, struct error *err)
{
    const size_t length = strlen(path);

    *out = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (!length || length >= sizeof out->sun_path) {
        error_usage(err, "the path of a socket must have 1 to %zu bytes, and '%s' has %zu",
                    sizeof out->sun_path - 1, path, length);
        return error_remedy(err, "give --socket another path; a relative one will do");
    }
    memcpy(out->sun_path, path, length);
    return true;
}

const char *socket_path(const char *given, bool to_serve, char room[static PATH_MAX])
{
    const char *directory = secure_getenv("XDG_RUNTIME_DIR");

    if (given || geteuid() == 0 || !directory || *directory != '/')
        return given ?: SYSTEM_SOCKET;
    snprintf(room, PATH_MAX, "%s/countertop.socket", directory);
    return to_serve || access(room, F_OK) == 0 ? room : SYSTEM_SOCKET;
}
