/* A runtime may write a container's name some time after starting it, so a search that fails is
 * made again, less and less often. */
#include "sampler/identity/containers.h"

#include <stdlib.h>
#include <string.h>

#include "countertop/base/text.h"
#include "countertop/frame/cgroup_path.h"
#include "countertop/kernel/container.h"
#include "sampler/identity/lookups.h"

enum {
    PATIENCE_MS = 100,
    LONGEST_PAUSE = 64, /* intervals; a name is checked this often too, as it can be changed */
    MAX_UNANSWERED = 1024,
};

struct
try {
    uint64_t due;
    uint32_t pause;
};

struct container_lookup {
    struct lookup lookup;
    struct container_place place; /* its name is the answer */
};

void containers_free(struct containers *containers)
{
    lookups_close(containers->lookups);
    hashmap_free(&containers->tries);
}

static void find_name(struct lookup *lookup)
{
    struct container_place *place = &CONTAINER_OF(lookup, struct container_lookup, lookup)->place;
    AUTO(buffer_free) struct buffer name = {0};

    if (container_find_name(place->id, place->pod, &name) && utf8_valid(name.data))
        text_copy(place->name, sizeof place->name, name.data);
}

static void ask(struct containers *containers, const struct container_place *place)
{
    if ((!containers->lookups && !(containers->lookups = lookups_open())) ||
        containers->unanswered == MAX_UNANSWERED)
        return;

    struct container_lookup *question = malloc(sizeof *question);
    if (question) {
        *question = (struct container_lookup){{.answer = find_name}, *place};
        lookups_ask(containers->lookups, &question->lookup);
        containers->unanswered++;
    }
}

/* Returns whether it has asked about a container for the first time. */
static bool consider(struct containers *containers, const char *cgroup)
{
    const size_t length = strlen(cgroup);
    bool added = false;
    struct try *try =
        length > CONTAINER_ID_LENGTH
            ? hashmap_put(&containers->tries, &(uint64_t){hash_bytes(cgroup, length)}, &added)
            : NULL;

    if (!try || try->due > containers->interval)
        return false;

    const struct container_place place = cgroup_container(cgroup);
    try->pause = added ? 1 : MIN(4 * try->pause, LONGEST_PAUSE);
    try->due = containers->interval + try->pause;
    if (*place.id)
        ask(containers, &place);
    return added && *place.id;
}

static void forget_the_idle(struct containers *containers)
{
    for (size_t i = containers->tries.count; i--;)
        if (((const struct try *)hashmap_value_at(&containers->tries, i))->due + LONGEST_PAUSE <
            containers->interval)
            hashmap_remove_at(&containers->tries, i);
}

bool containers_update(struct containers *containers, const struct frame *draft,
                       struct registry *registry)
{
    bool urgent = false;
    bool ok = true;

    if (!containers->interval++)
        containers->tries = HASHMAP_OF(uint64_t, struct try);
    for (size_t i = 0; i < draft->thread_count; i++)
        FOR_EACH_STAY (stay, &draft->threads[i])
            if (!i || stay->who.cgroup != draft->threads[i - 1].who.cgroup)
                urgent |= consider(containers, stay->who.cgroup);
    for (struct lookup *lookup;
         containers->lookups &&
         (lookup = lookups_take(containers->lookups, urgent ? PATIENCE_MS : 0));) {
        const struct container_place *place =
            &CONTAINER_OF(lookup, struct container_lookup, lookup)->place;

        if (*place->name)
            ok &= registry_name_container(registry, &(struct container){place->id, place->name});
        containers->unanswered--;
        free(lookup);
    }
    forget_the_idle(containers);
    return ok;
}
