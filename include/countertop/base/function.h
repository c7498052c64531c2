/* What an address is named as. */
#pragma once

/* There is one for each name and object, so they can be compared by address. Code without a symbol
 * is named after its object, as in "[libz.so.1]". */
struct function {
    const char *name;
    const char *object;
};
