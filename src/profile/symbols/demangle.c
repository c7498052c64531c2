#include "profile/symbols/demangle.h"

#include "config.h"

#if HAVE_LIBIBERTY

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <demangle.h>

#include "countertop/base/macros.h"
#include "countertop/base/text.h"

/* Both schemes refer back to earlier parts, so a short name can stand for terabytes. */
enum {
    LONGEST_NAME = 64 << 10
};

struct plain_name {
    struct buffer *text;
    jmp_buf too_long;
};

/* libiberty has no other way to be stopped, and keeps what it needs on the stack. */
static void add_part(const char *part, size_t length, void *context)
{
    struct plain_name *name = context;

    if (name->text->failed || name->text->length + length > LONGEST_NAME)
        longjmp(name->too_long, 1);
    buffer_add(name->text, part, length);
}

bool demangle(const char *name, struct buffer *out)
{
    struct plain_name plain = {.text = out};

    buffer_clear(out);
    if (!text_after(name, "_Z") && !text_after(name, "_R"))
        return false;
    if (setjmp(plain.too_long))
        return false;
    /* Rust's older names are valid C++ too, so Rust goes first. */
    if (rust_demangle_callback(name, DMGL_NO_OPTS, add_part, &plain))
        return !out->failed;
    buffer_clear(out);
    return cplus_demangle_v3_callback(name, DMGL_PARAMS, add_part, &plain) && !out->failed;
}

#else

bool demangle(UNUSED const char *name, struct buffer *out)
{
    buffer_clear(out);
    return false;
}

#endif
