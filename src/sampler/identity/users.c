/* A directory service may take minutes to name a user, or never do it. */
#include <inttypes.h>
#include <stdio.h>

#include "countertop/frame/identity.h"
#include "sampler/identity/identities.h"
#include "sampler/identity/lookups.h"

enum {
    PATIENCE_MS = 100 /* so that the first frame has the names from a local file */
};

struct user_lookup {
    struct lookup lookup;
    const struct kernel *kernel;
    uint32_t uid;
    bool found;
    char name[256];
};

static void find_user(struct lookup *lookup)
{
    struct user_lookup *user = CONTAINER_OF(lookup, struct user_lookup, lookup);

    user->found = user->kernel->user_name(user->uid, user->name, sizeof user->name);
}

static void ask(struct identities *identities, uint32_t uid)
{
    struct user_lookup *user = malloc(sizeof *user);
    char number[16];

    snprintf(number, sizeof number, "%" PRIu32, uid);
    if (!identities->lookups)
        identities->lookups = lookups_open();
    if (name_table_put(&identities->users, uid, number, &identities->texts) && user &&
        identities->lookups) {
        *user = (struct user_lookup){{.answer = find_user}, identities->kernel, .uid = uid};
        lookups_ask(identities->lookups, &user->lookup);
    } else {
        free(user);
    }
}

static void take_answers(struct identities *identities, int patience_ms)
{
    for (struct lookup *lookup;
         identities->lookups && (lookup = lookups_take(identities->lookups, patience_ms));) {
        struct user_lookup *user = CONTAINER_OF(lookup, struct user_lookup, lookup);

        if (user->found)
            name_table_put(&identities->users, user->uid, user->name, &identities->texts);
        free(user);
    }
}

const char *identities_user(struct identities *identities, uint32_t uid)
{
    const uint64_t id = uid;
    struct known_name *name = hashmap_get(&identities->users, &id);

    if (uid == (uint32_t)NO_ID)
        return "";
    if (!name)
        ask(identities, uid);
    if (!name || name->used_in != identities->texts.interval) {
        take_answers(identities, name ? 0 : PATIENCE_MS);
        name = hashmap_get(&identities->users, &id);
    }
    return known_name_use(name, &identities->texts);
}
