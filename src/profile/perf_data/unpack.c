#include "profile/perf_data/unpack.h"

#include <dlfcn.h>
#include <stdlib.h>

enum {
    STEP_SIZE = 256 << 10
};

/* zstd's ZSTD_inBuffer and ZSTD_outBuffer, which are part of its stable interface. */
struct zstd_input {
    const void *bytes;
    size_t size, used;
};

struct zstd_output {
    void *bytes;
    size_t size, used;
};

struct unpacker {
    void *library;
    void *stream;
    void *(*create)(void);
    size_t (*destroy)(void *stream);
    size_t (*decompress)(void *stream, struct zstd_output *output, struct zstd_input *input);
    unsigned (*is_error)(size_t result);
};

static bool find(void *library, const char *name, void *function)
{
    void *address = dlsym(library, name);

    memcpy(function, (const void *)&address, sizeof address);
    return address != NULL;
}

static bool load(struct unpacker *unpacker, struct error *err)
{
    void *library = unpacker->library = dlopen("libzstd.so.1", RTLD_LAZY | RTLD_LOCAL);

    if (!library || !find(library, "ZSTD_createDStream", (void *)&unpacker->create) ||
        !find(library, "ZSTD_freeDStream", (void *)&unpacker->destroy) ||
        !find(library, "ZSTD_decompressStream", (void *)&unpacker->decompress) ||
        !find(library, "ZSTD_isError", (void *)&unpacker->is_error)) {
        error_fail(err, "the recording is compressed, and libzstd.so.1 cannot be loaded");
        return error_remedy(err, "install zstd's library, or record without -z");
    }
    unpacker->stream = unpacker->create();
    return unpacker->stream || error_no_memory(err);
}

struct unpacker *unpacker_open(struct error *err)
{
    struct unpacker *unpacker = calloc(1, sizeof *unpacker);

    if (unpacker ? load(unpacker, err) : error_no_memory(err))
        return unpacker;
    unpacker_close(unpacker);
    return NULL;
}

void unpacker_close(struct unpacker *unpacker)
{
    if (!unpacker)
        return;
    if (unpacker->stream)
        unpacker->destroy(unpacker->stream);
    if (unpacker->library)
        dlclose(unpacker->library);
    free(unpacker);
}

enum unpack_result unpacker_step(struct unpacker *unpacker, struct cursor *packed,
                                 struct buffer *out)
{
    if (!buffer_reserve(out, STEP_SIZE))
        return UNPACK_FAILED;

    struct zstd_input input = {packed->at, packed->left, 0};
    struct zstd_output output = {out->data + out->length, STEP_SIZE, 0};
    const size_t result = unpacker->decompress(unpacker->stream, &output, &input);

    buffer_set_length(out, out->length + output.used);
    cursor_take(packed, input.used);
    if (unpacker->is_error(result) || (packed->left && !input.used && !output.used))
        return UNPACK_FAILED;
    return packed->left || output.used == output.size ? UNPACK_MORE : UNPACK_DONE;
}
