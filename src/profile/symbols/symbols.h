/* Turns addresses into functions. A file is read when an address first falls into it.
 * All that is returned lasts until symbols_free(). When memory runs out `failed` is set, and the
 * answer is "[unknown]". */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "countertop/base/buffer.h"
#include "countertop/base/function.h"
#include "countertop/base/string_pool.h"
#include "profile/perf_data/recording.h"
#include "profile/symbols/locate.h"
#include "profile/symbols/symtab.h"
#include "profile/unwind/rules.h"

extern const struct function unknown_function;

struct place {
    const struct function *function;
    uint64_t offset; /* in the function; without a symbol, in the object */
};

/* Something that is mapped: a file, anonymous memory, the kernel. */
struct object {
    const char *path;
    const char *name; /* without the directory */
    struct build_id id;
    uint64_t inode;
    bool loaded;
    struct symtab table;
    off_t bytes_read; /* of a JIT map */
    struct unwind_table *rules;
    pid_t rules_sought_in; /* the last process through which the file was not found */
};

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* of `start` in the object */
    struct object *object;
    bool is_data;
    pid_t mapper; /* the process that made it, which may be an ancestor */
};

struct symbols {
    const struct recording *recording;
    struct arena arena;
    struct string_pool names;
    struct hashmap objects;
    struct hashmap functions;
    struct buffer plain_name;
    struct containers containers;
    VECTOR(const char *) notes; /* for the user: why names are missing or in doubt */

    struct object kernel;
    struct kernel_marks kernel_marks; /* as they are now */
    uint64_t kernel_start;            /* where `_text` was while recording; 0 if unknown */
    uint64_t kernel_shift;            /* how far it has moved since, with a reboot */
    bool may_download;                /* which takes longer than a recorder or a screen can wait */
    bool failed;
};

/* Borrows the recording. */
void symbols_init(struct symbols *symbols, const struct recording *recording);
void symbols_free(struct symbols *symbols);

/* NULL when memory runs out. */
struct object *symbols_object(struct symbols *symbols, const char *path, const struct build_id *id,
                              uint64_t inode);

struct place symbols_in_mapping(struct symbols *symbols, pid_t pid, const struct mapping *mapping,
                                uint64_t address);
/* `made` is NULL, or code that the kernel made at run time; its object has the code's name. */
struct place symbols_in_kernel(struct symbols *symbols, const struct mapping *made,
                               uint64_t address);

/* Ahead of their first use, which would do it too. */
void symbols_load_kernel(struct symbols *symbols);
bool symbols_in_scheduler(struct symbols *symbols, uint64_t address);
/* Where the running kernel has the code at that offset in a function; or 0. Slow. */
uint64_t symbols_kernel_address(struct symbols *symbols, const char *name, uint64_t offset);

/* Whether the place is in memory that a JIT may have filled, and has no name. */
bool symbols_is_unnamed_jit(const struct mapping *mapping, struct place place);

/* Adds a note once, however often it is given. */
void symbols_note(struct symbols *symbols, const char *text);

/* How to find the caller of the code there. */
const struct unwind_rule *symbols_unwind_rule(struct symbols *symbols, pid_t pid,
                                              const struct mapping *mapping,
                                              const struct architecture *architecture,
                                              uint64_t address);

/* Has the JIT map of a running process read again if it has changed. */
void symbols_refresh_jit(struct symbols *symbols, pid_t pid);
