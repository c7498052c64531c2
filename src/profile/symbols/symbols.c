#include "profile/symbols/symbols.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "countertop/base/file.h"
#include "countertop/base/text.h"
#include "countertop/kernel/procfs.h"
#include "profile/symbols/demangle.h"
#include "profile/symbols/download.h"
#include "profile/symbols/symtab_elf.h"

#define JIT_PATH "jit"

enum {
    MAX_JIT_MAP_BYTES = 1 << 30,
    BPF_TAGGED_LENGTH = sizeof "bpf_prog_0123456789abcdef" - 1,
};

const struct function unknown_function = {"[unknown]", "[unknown]"};

struct object_key {
    uint64_t path;
    uint64_t inode; /* for a JIT map, the pid */
    uint8_t id[24];
};

void symbols_init(struct symbols *symbols, const struct recording *recording)
{
    *symbols = (struct symbols){
        .recording = recording,
        .objects = HASHMAP_OF(struct object_key, struct object *),
        .functions = HASHMAP_OF(struct function, struct function *),
        .kernel = {.path = "[kernel]", .name = "[kernel]"},
    };
}

void symbols_free(struct symbols *symbols)
{
    for (size_t i = 0; i < symbols->objects.count; i++) {
        struct object *object = *(struct object **)hashmap_value_at(&symbols->objects, i);

        if (object) {
            symtab_free(&object->table);
            unwind_table_close(object->rules);
        }
    }
    symtab_free(&symbols->kernel.table);
    hashmap_free(&symbols->containers.pid_of_namespace);
    hashmap_free(&symbols->objects);
    hashmap_free(&symbols->functions);
    VECTOR_FREE(&symbols->notes);
    buffer_free(&symbols->plain_name);
    string_pool_free(&symbols->names);
    arena_free(&symbols->arena);
}

struct object *symbols_object(struct symbols *symbols, const char *path, const struct build_id *id,
                              uint64_t inode)
{
    const char *pooled = string_pool_intern(&symbols->names, path);
    struct object_key key = {.path = (uintptr_t)pooled, .inode = id->size ? 0 : inode};

    memcpy(key.id, id->bytes, sizeof id->bytes);

    struct object **slot = pooled ? hashmap_put(&symbols->objects, &key, NULL) : NULL;
    if (slot && !*slot && (*slot = ARENA_NEW(&symbols->arena, struct object, 1))) {
        const char *name = strcmp(pooled, "//anon") == 0 ? "[anon]" : basename(pooled);

        **slot = (struct object){.path = pooled, .name = name, .id = *id, .inode = inode};
    }
    symbols->failed |= !slot || !*slot;
    return slot ? *slot : NULL;
}

static void add_note(struct symbols *symbols, const struct object *object, const char *text)
{
    const char *note = arena_printf(&symbols->arena, "%s: %s", object->path, text);

    symbols->failed |= !note || !VECTOR_PUSH(&symbols->notes, note);
}

void symbols_note(struct symbols *symbols, const char *text)
{
    if (!VECTOR_FIND(note, &symbols->notes, *note == text))
        symbols->failed |= !VECTOR_PUSH(&symbols->notes, text);
}

static bool is_running_kernel(const struct recording *recording)
{
    const struct build_id running = build_id_of_kernel();
    struct utsname host;

    if (recording->kernel_build_id.size && running.size)
        return build_id_equal(&recording->kernel_build_id, &running);
    return !recording->release ||
           (uname(&host) == 0 && strcmp(host.release, recording->release) == 0);
}

static void finish_loading(struct symbols *symbols, struct object *object)
{
    symtab_finish(&object->table);
    symbols->failed |= object->table.arena.failed;
    object->loaded = true;
}

void symbols_load_kernel(struct symbols *symbols)
{
    struct object *kernel = &symbols->kernel;
    AUTO(buffer_free) struct buffer text = {0};

    if (kernel->loaded)
        return;
    if (!is_running_kernel(symbols->recording)) {
        add_note(symbols, kernel, "no names, since another kernel is running now");
    } else if (!procfs_read(&text, "/proc/kallsyms")) {
        /* With a part of it, addresses would go to the wrong functions. */
        add_note(symbols, kernel, "no names, since /proc/kallsyms cannot be read");
    } else {
        symbols->kernel_marks = symtab_add_kallsyms(&kernel->table, buffer_text(&text));
        if (symbols->kernel_marks.text && symbols->kernel_start)
            symbols->kernel_shift = symbols->kernel_marks.text - symbols->kernel_start;
        if (!kernel->table.symbols.count)
            add_note(symbols, kernel, "no names, since /proc/kallsyms hides addresses; try root");
    }
    symbols->failed |= text.failed;
    finish_loading(symbols, kernel);
}

static bool load_kept(const struct recording *recording, struct object *object)
{
    VECTOR_FOR_EACH (kept, &recording->kept)
        if (object->id.size && build_id_equal(&kept->id, &object->id))
            symtab_add_map(&object->table, kept->lines);
    return object->table.symbols.count != 0;
}

static bool is_vdso(const struct object *object)
{
    return strcmp(object->path, "[vdso]") == 0;
}

static uint64_t offset_in_file(const struct mapping *mapping, uint64_t address)
{
    return address - mapping->start + (is_vdso(mapping->object) ? 0 : mapping->offset);
}

/* A 32-bit process has another vDSO than ours. */
static int open_vdso(const struct symbols *symbols, const struct mapping *mapping)
{
    const bool like_ours = (mapping->start > UINT32_MAX) == (UINTPTR_MAX > UINT32_MAX);

    return like_ours && is_running_kernel(symbols->recording) ? locate_vdso() : -1;
}

/* A descriptor, or -1. `doubt` is why there is none, or why it may be the wrong file; else NULL. */
static int open_object(struct symbols *symbols, pid_t pid, const struct mapping *mapping,
                       struct file_root *root, const char **doubt)
{
    const struct object *object = mapping->object;
    const struct mapped_file file = {object->path, object->id,     object->inode,
                                     pid,          mapping->start, mapping->end};

    *root = (struct file_root){""};
    *doubt = NULL;
    if (is_vdso(object))
        return open_vdso(symbols, mapping);

    int fd = locate_in_place(&file);
    if (fd < 0)
        fd = locate_through_process(&file, root);
    if (fd < 0)
        fd = locate_copy(&file, &symbols->containers, root);
    if (fd < 0 && symbols->may_download)
        fd = download_program(&object->id);
    if (fd >= 0)
        return fd;

    *root = (struct file_root){""};
    fd = locate_path("%s", object->path);
    if (fd < 0) {
        *doubt = "no names, since the file is gone or cannot be read";
    } else if (object->id.size) {
        *doubt = "no names, since the file has changed since the recording";
        file_close(&fd);
    } else {
        *doubt = "names may be wrong: no build id shows that it is unchanged";
    }
    return fd;
}

static void load_file(struct symbols *symbols, pid_t pid, const struct mapping *mapping)
{
    struct object *object = mapping->object;
    struct file_root root;
    const char *doubt;

    if (load_kept(symbols->recording, object))
        return;

    const int fd = open_object(symbols, pid, mapping, &root, &doubt);
    if (doubt)
        add_note(symbols, object, doubt);
    if (fd >= 0)
        symtab_add_elf(&object->table, fd,
                       (struct elf_origin){root.path, object->path, symbols->may_download});
}

const struct unwind_rule *symbols_unwind_rule(struct symbols *symbols, pid_t pid,
                                              const struct mapping *mapping,
                                              const struct architecture *architecture,
                                              uint64_t address)
{
    struct object *object = mapping->object;

    if (!object->rules && object->rules_sought_in != pid &&
        (is_vdso(object) || locate_is_file(object->path))) {
        struct file_root root;
        const char *doubt;
        const int fd = open_object(symbols, pid, mapping, &root, &doubt);

        object->rules_sought_in = pid;
        if (fd >= 0 && !(object->rules = unwind_table_open(fd, is_vdso(object))))
            symbols->failed = true;
    }
    if (!object->rules)
        return &no_rule;

    const struct unwind_rule *rule =
        unwind_table_find(object->rules, architecture, offset_in_file(mapping, address));
    symbols->failed |= !rule;
    return rule ?: &no_rule;
}

static struct object *jit_object(struct symbols *symbols, pid_t pid)
{
    return symbols_object(symbols, JIT_PATH, &(struct build_id){0}, (uint64_t)pid);
}

static void load_jit(struct symbols *symbols, struct object *object, pid_t pid)
{
    AUTO(buffer_free) struct buffer text = {0};
    struct stat status;
    AUTO(file_close) int fd = locate_jit_map(pid);

    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size != object->bytes_read &&
        file_read_fd(fd, JIT_PATH, MAX_JIT_MAP_BYTES, &text, IGNORE_ERROR)) {
        symtab_free(&object->table);
        symtab_add_map(&object->table, buffer_text(&text));
        finish_loading(symbols, object);
        object->bytes_read = status.st_size;
    }
    object->loaded = true;
}

void symbols_refresh_jit(struct symbols *symbols, pid_t pid)
{
    struct object *object = jit_object(symbols, pid);

    if (object)
        object->loaded = false;
}

static const struct function *intern_function(struct symbols *symbols, const char *name,
                                              const char *object)
{
    const struct function key = {string_pool_intern(&symbols->names, name),
                                 string_pool_intern(&symbols->names, object)};
    struct function **slot =
        key.name && key.object ? hashmap_put(&symbols->functions, &key, NULL) : NULL;

    if (slot && !*slot)
        *slot = arena_copy(&symbols->arena, &key, 1, sizeof key);
    if (slot && *slot)
        return *slot;
    symbols->failed = true;
    return &unknown_function;
}

/* It lasts until the next call. */
static const char *plain_name(struct symbols *symbols, const char *name)
{
    const bool is_stub = text_ends_with(name, STUB_SUFFIX);
    char *target = is_stub ? strndup(name, strlen(name) - strlen(STUB_SUFFIX)) : NULL;
    const bool changed = demangle(target ?: name, &symbols->plain_name);

    if (changed && is_stub)
        buffer_puts(&symbols->plain_name, STUB_SUFFIX);
    symbols->failed |= symbols->plain_name.failed || (is_stub && !target);
    free(target);
    return changed ? buffer_text(&symbols->plain_name) : name;
}

static struct place place_in_symbol(struct symbols *symbols, const struct object *object,
                                    struct symbol *symbol, uint64_t offset)
{
    if (!symbol->function)
        symbol->function = intern_function(symbols, plain_name(symbols, symbol->name),
                                           symbol->module ?: object->name);
    return (struct place){symbol->function, offset - symbol->start};
}

static struct place place_without_symbol(struct symbols *symbols, const struct object *object,
                                         uint64_t offset)
{
    char name[256];

    if (object->name[0] == '[')
        return (struct place){intern_function(symbols, object->name, object->name), offset};
    snprintf(name, sizeof name, "[%.250s]", object->name);
    return (struct place){intern_function(symbols, name, object->name), offset};
}

/* Its function is NULL if the map of that process has none there. */
static struct place place_in_jit_map(struct symbols *symbols, pid_t pid, uint64_t address)
{
    struct object *jit = jit_object(symbols, pid);

    if (jit && !jit->loaded)
        load_jit(symbols, jit, pid);

    struct symbol *symbol = jit ? symtab_find(&jit->table, address) : NULL;
    return symbol ? place_in_symbol(symbols, jit, symbol, address) : (struct place){0};
}

/* A forked process runs what its ancestor compiled. */
static struct place place_in_jit(struct symbols *symbols, pid_t pid, const struct mapping *mapping,
                                 uint64_t address)
{
    struct place place = place_in_jit_map(symbols, pid, address);

    if (!place.function && mapping->mapper != pid)
        place = place_in_jit_map(symbols, mapping->mapper, address);
    return place.function ? place : place_without_symbol(symbols, mapping->object, address);
}

bool symbols_is_unnamed_jit(const struct mapping *mapping, struct place place)
{
    return !mapping->is_data && !is_vdso(mapping->object) &&
           !locate_is_file(mapping->object->path) && strcmp(place.function->object, JIT_PATH) != 0;
}

struct place symbols_in_mapping(struct symbols *symbols, pid_t pid, const struct mapping *mapping,
                                uint64_t address)
{
    struct object *object = mapping->object;

    if (!is_vdso(object) && !locate_is_file(object->path))
        return place_in_jit(symbols, pid, mapping, address);
    if (!object->loaded) {
        load_file(symbols, pid, mapping);
        finish_loading(symbols, object);
    }

    const uint64_t offset = offset_in_file(mapping, address);
    struct symbol *symbol = symtab_find(&object->table, offset);
    return symbol ? place_in_symbol(symbols, object, symbol, offset)
                  : place_without_symbol(symbols, object, offset);
}

struct place symbols_in_kernel(struct symbols *symbols, const struct mapping *made,
                               uint64_t address)
{
    symbols_load_kernel(symbols);

    const uint64_t now = address + symbols->kernel_shift;
    struct symbol *symbol = symtab_find(&symbols->kernel.table, now);

    /* For a program that is still loaded, kallsyms has the longer name. */
    if (made && !(symbol && strncmp(symbol->name, made->object->path, BPF_TAGGED_LENGTH) == 0))
        return (struct place){intern_function(symbols, made->object->path,
                                              text_after(made->object->path, "bpf_")
                                                  ? "[bpf]"
                                                  : symbols->kernel.name),
                              address - made->start};
    /* After a reboot, modules have moved on their own. */
    if (!symbol || (symbol->module && symbols->kernel_shift))
        return place_without_symbol(symbols, &symbols->kernel, address);
    return place_in_symbol(symbols, &symbols->kernel, symbol, now);
}

bool symbols_in_scheduler(struct symbols *symbols, uint64_t address)
{
    symbols_load_kernel(symbols);
    address += symbols->kernel_shift;
    return address >= symbols->kernel_marks.scheduler_start &&
           address < symbols->kernel_marks.scheduler_end;
}

/* Of several with one name, any would do for naming, as long as the offset fits into it. */
uint64_t symbols_kernel_address(struct symbols *symbols, const char *name, uint64_t offset)
{
    symbols_load_kernel(symbols);
    VECTOR_FOR_EACH (symbol, &symbols->kernel.table.symbols)
        if (strcmp(symbol->name, name) == 0 && offset <= symbol->end - symbol->start)
            return symbol->start + offset;
    return 0;
}
