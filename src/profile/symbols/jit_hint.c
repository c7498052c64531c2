#include "profile/symbols/jit_hint.h"

#include <fnmatch.h>

static const struct {
    const char *files[2];
    const char *hint;
} runtimes[] = {
    {{"libjvm.so"},
     "Java's compiled code has no names: start java with -XX:+UnlockDiagnosticVMOptions "
     "-XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer, or run jcmd PID Compiler.perfmap"},
    {{"node*", "libnode.so*"},
     "Node's compiled code has no names: start node with --perf-basic-prof"},
    {{"libcoreclr.so", "libclrjit.so"},
     ".NET's compiled code has no names: start it with DOTNET_PerfMapEnabled=1"},
    {{"python*", "libpython*"},
     "Python's compiled code has no names: start it with -X perf, or PYTHONPERFSUPPORT=1"},
};

const char *jit_hint(const struct address_space *space)
{
    ARRAY_FOR_EACH (runtime, runtimes)
        VECTOR_FOR_EACH (mapping, &space->mappings)
            for (size_t file = 0; file < COUNT_OF(runtime->files) && runtime->files[file]; file++)
                if (fnmatch(runtime->files[file], mapping->object->name, 0) == 0)
                    return runtime->hint;
    return "code that was made at run time has no names: have its runtime write /tmp/perf-PID.map";
}
