#include "countertop/frame/node_name.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "countertop/base/macros.h"
#include "countertop/base/text.h"

const char *node_core_type(const char *name)
{
    return strstr(name, ".cpu_") ?: name + strlen(name);
}

struct node_key node_key(const char *name)
{
    struct node_key key;

    if (strncasecmp(name, "tma_", strlen("tma_")) == 0)
        name += strlen("tma_");
    /* Atom's word for the same thing. */
    name += strncasecmp(name, "ifetch_", strlen("ifetch_")) == 0;
    text_copy(key.text, MIN(sizeof key.text, (size_t)(node_core_type(name) - name) + 1), name);
    for (char *letter = key.text; *letter; letter++)
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    return key;
}

bool node_answers_to(const char *name, const char *wanted)
{
    const char *type = node_core_type(name);

    return (!*type || strcmp(type, node_core_type(wanted)) == 0) &&
           strcmp(node_key(name).text, node_key(wanted).text) == 0;
}
