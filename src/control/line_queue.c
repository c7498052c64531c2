#include "control/line_queue.h"

#include <errno.h>
#include <sys/socket.h>

struct line *line_new(const struct buffer *text, bool key)
{
    struct line *line = text->failed ? NULL : malloc(sizeof *line + text->length);

    if (line) {
        *line = (struct line){.references = 1, .length = text->length, .key = key};
        memcpy(line->text, buffer_text(text), text->length);
    }
    return line;
}

void line_unref(struct line *line)
{
    if (line && !--line->references)
        free(line);
}

bool line_queue_push(struct line_queue *queue, struct line *line)
{
    if (!line || !VECTOR_PUSH(&queue->lines, line))
        return false;
    line->references++;
    queue->bytes += line->length;
    return true;
}

size_t line_queue_count(const struct line_queue *queue)
{
    return queue->lines.count - queue->first;
}

struct line *line_queue_at(const struct line_queue *queue, size_t index)
{
    return queue->lines.items[queue->first + index];
}

void line_queue_drop_first(struct line_queue *queue)
{
    struct line *line = queue->lines.items[queue->first++];
    const size_t left = line_queue_count(queue);

    queue->bytes -= line->length - queue->offset;
    queue->offset = 0;
    line_unref(line);
    if (queue->first < left)
        return;
    memmove((void *)queue->lines.items, (const void *)(queue->lines.items + queue->first),
            left * VECTOR_ITEM_SIZE(&queue->lines));
    queue->lines.count = left;
    queue->first = 0;
}

bool line_queue_send(struct line_queue *queue, int fd)
{
    while (line_queue_count(queue)) {
        const struct line *line = line_queue_at(queue, 0);
        const ssize_t sent = send(fd, line->text + queue->offset, line->length - queue->offset,
                                  MSG_DONTWAIT | MSG_NOSIGNAL);

        if (sent < 0)
            return errno == EAGAIN || errno == EINTR;
        queue->offset += (size_t)sent;
        queue->bytes -= (size_t)sent;
        queue->sent += (size_t)sent;
        if (queue->offset == line->length)
            line_queue_drop_first(queue);
    }
    return true;
}

void line_queue_free(struct line_queue *queue)
{
    while (line_queue_count(queue))
        line_queue_drop_first(queue);
    VECTOR_FREE(&queue->lines);
}
