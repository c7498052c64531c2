#include "sampler/mailbox.h"

#include <sys/eventfd.h>

#include "countertop/base/file.h"

bool mailbox_open(struct mailbox *mailbox)
{
    *mailbox = (struct mailbox){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
    };
    return mailbox->fd >= 0;
}

void mailbox_close(struct mailbox *mailbox)
{
    file_close(&mailbox->fd);
    pthread_mutex_destroy(&mailbox->lock);
}

void mailbox_put(struct mailbox *mailbox, struct letter *letter)
{
    letter->next = NULL;
    pthread_mutex_lock(&mailbox->lock);

    const bool was_empty = !mailbox->first;
    *(was_empty ? &mailbox->first : &mailbox->last->next) = letter;
    mailbox->last = letter;
    mailbox->weight += letter->weight;
    pthread_mutex_unlock(&mailbox->lock);
    /* Outside the lock, or the receiver would wake only to wait for it. */
    if (was_empty)
        eventfd_write(mailbox->fd, 1);
}

struct letter *mailbox_take(struct mailbox *mailbox)
{
    eventfd_t ignored;

    pthread_mutex_lock(&mailbox->lock);

    struct letter *letter = mailbox->first;
    if (letter) {
        mailbox->first = letter->next;
        mailbox->weight -= letter->weight;
    } else {
        eventfd_read(mailbox->fd, &ignored);
    }
    pthread_mutex_unlock(&mailbox->lock);
    return letter;
}

size_t mailbox_weight(struct mailbox *mailbox)
{
    pthread_mutex_lock(&mailbox->lock);

    const size_t weight = mailbox->weight;
    pthread_mutex_unlock(&mailbox->lock);
    return weight;
}
