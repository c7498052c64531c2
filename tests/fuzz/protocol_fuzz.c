/* Any line, from a client or from a server. What is accepted must survive being passed on. */
#include <stdlib.h>
#include <string.h>

#include "countertop/control/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void pass_on_request(const struct client_request *request)
{
    struct buffer line = {0};
    struct client_request copy;
    struct error err;

    if (request_write(&line, request, &err)) {
        buffer_set_length(&line, line.length - 1);
        if (!request_parse(line.data, line.length, &copy, &err) || copy.kind != request->kind ||
            !copy.target != !request->target ||
            (copy.target && strcmp(copy.target, request->target) != 0))
            abort();
    }
    buffer_free(&line);
}

static void pass_on_error(const struct error *err)
{
    struct buffer line = {0};
    struct answer answer;

    answer_write(&line, ANSWER_ERROR, err);
    answer_parse(line.data, line.length - 1, &answer);
    if (strchr(line.data, '\n') != line.data + line.length - 1 || answer.kind != ANSWER_ERROR ||
        answer.message.kind != err->kind)
        abort();
    buffer_free(&line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer line = {0};
    struct client_request request;
    struct answer answer;
    struct error err;

    answer_parse((const char *)data, size, &answer);
    pass_on_error(&answer.message);

    buffer_add(&line, data, size);
    if (request_parse(line.data, line.length, &request, &err))
        pass_on_request(&request);
    else
        pass_on_error(&err);
    buffer_free(&line);
    return 0;
}
