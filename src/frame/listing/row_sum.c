#include "frame/listing/row_sum.h"

void row_sum_add(struct row_sum *sum, const struct row *part, const struct schema *schema,
                 struct arena *arena)
{
    if (!sum->row) {
        sum->row = part;
        return;
    }
    if (!sum->own) {
        struct row *own = row_new(ROW_NARROW, schema, arena);

        if (!own)
            return;
        row_add(schema, own, sum->row);
        own->syscalls = sum->row->syscalls;
        own->socket = sum->row->socket;
        sum->row = sum->own = own;
    }
    row_add(schema, sum->own, part);
    syscall_list_join(&sum->own->syscalls, &part->syscalls, arena);
    if (sum->own->socket != part->socket)
        sum->own->socket = PLACE_UNKNOWN;
}
