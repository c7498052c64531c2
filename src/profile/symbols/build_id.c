#include "profile/symbols/build_id.h"

#include <ctype.h>
#include <elfutils/libdwelf.h>
#include <stdio.h>
#include <stdlib.h>

#include "countertop/base/file.h"
#include "profile/perf_data/cursor.h"

struct build_id build_id_from(const void *bytes, size_t size)
{
    struct build_id id = {0};

    if (bytes && size <= MAX_BUILD_ID_SIZE) {
        id.size = (uint8_t)size;
        memcpy(id.bytes, bytes, size);
    }
    return id;
}

struct build_id build_id_parse(const char *hex)
{
    struct build_id id = {0};

    for (; id.size < MAX_BUILD_ID_SIZE && isxdigit((unsigned char)hex[0]) &&
           isxdigit((unsigned char)hex[1]);
         hex += 2)
        id.bytes[id.size++] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    return id;
}

struct build_id_text build_id_format(const struct build_id *id)
{
    struct build_id_text hex = {{0}};

    for (size_t i = 0; i < id->size; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", id->bytes[i]);
    return hex;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

struct build_id build_id_of_file(int fd)
{
    elf_version(EV_CURRENT);

    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    const void *bytes = NULL;
    const ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    const struct build_id id = build_id_from(bytes, size > 0 ? (size_t)size : 0);

    elf_end(elf);
    return id;
}

int build_id_require(int fd, const struct build_id *id)
{
    if (fd >= 0) {
        const struct build_id found = build_id_of_file(fd);

        if (!build_id_equal(&found, id))
            file_close(&fd);
    }
    return fd;
}

static struct build_id find_in_notes(struct cursor notes)
{
    while (notes.left) {
        const uint64_t name_size = cursor_u32(&notes);
        const uint64_t size = cursor_u32(&notes);
        const uint32_t type = cursor_u32(&notes);
        struct cursor name = cursor_split(&notes, (name_size + 3) / 4, 4);
        const struct cursor value = cursor_split(&notes, (size + 3) / 4, 4);

        if (type == NT_GNU_BUILD_ID && strcmp(cursor_text(&name), "GNU") == 0)
            return build_id_from(value.at, (size_t)size);
    }
    return (struct build_id){0};
}

struct build_id build_id_of_kernel(void)
{
    AUTO(buffer_free) struct buffer notes = {0};

    if (!file_read("/sys/kernel/notes", 1 << 20, &notes, IGNORE_ERROR))
        return (struct build_id){0};
    return find_in_notes((struct cursor){.at = notes.data, .left = notes.length});
}
