/* libdwfl loads the client when it is first needed, so that nobody else pays for libcurl. */
#include "profile/symbols/download.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>

#include "countertop/base/file.h"

static int fetch(Dwfl_Module *module, bool debug_file)
{
    void *context = NULL;
    char *path = NULL;
    Elf *elf = NULL;
    const int fd = debug_file
                       ? dwfl_standard_find_debuginfo(module, &context, "", 0, NULL, NULL, 0, &path)
                       : dwfl_build_id_find_elf(module, &context, "", 0, &path, &elf);

    elf_end(elf);
    free(path);
    return fd;
}

static int download(const struct build_id *id, bool debug_file)
{
    static const Dwfl_Callbacks callbacks = {0};
    /* Not with file capabilities, which the client would write its cache with. */
    const char *servers = secure_getenv("DEBUGINFOD_URLS");
    Dwfl *dwfl = servers && *servers && id->size ? dwfl_begin(&callbacks) : NULL;
    Dwfl_Module *module = dwfl ? dwfl_report_module(dwfl, "", 0, 1) : NULL;
    const int fd = module && dwfl_module_report_build_id(module, id->bytes, id->size, 0) == 0
                       ? fetch(module, debug_file)
                       : -1;

    dwfl_end(dwfl);
    return build_id_require(fd, id);
}

int download_program(const struct build_id *id)
{
    return download(id, false);
}

int download_debug_file(const struct build_id *id)
{
    return download(id, true);
}
