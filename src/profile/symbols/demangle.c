#include "profile/symbols/demangle.h"

#include <dlfcn.h>
#include <string.h>

#include "countertop/base/macros.h"
#include "countertop/base/text.h"

/* The library stays loaded: it cannot be unloaded cleanly. */
static void load(struct demangler *demangler)
{
    static const char *const libraries[] = {"libstdc++.so.6", "libc++abi.so.1"};

    demangler->tried = true;
    for (size_t i = 0; i < COUNT_OF(libraries) && !demangler->demangle; i++) {
        void *library = dlopen(libraries[i], RTLD_LAZY | RTLD_LOCAL);
        void *function = library ? dlsym(library, "__cxa_demangle") : NULL;

        memcpy((void *)&demangler->demangle, (const void *)&function, sizeof function);
    }
}

char *demangle(struct demangler *demangler, const char *name)
{
    int status;

    if (!text_after(name, "_Z"))
        return NULL;
    if (!demangler->tried)
        load(demangler);
    return demangler->demangle ? demangler->demangle(name, NULL, NULL, &status) : NULL;
}
