/* Runs a loop in anonymous memory, names it in /tmp/perf-PID.map as a JIT would, and prints that
 * file's path. The caller removes the file.
 *
 * usage: jit_loop NAME [forked] */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern const char __start_copied[], __stop_copied[];

__attribute__((section("copied"), used, no_stack_protector)) static void loop(void)
{
    for (volatile int i = 0; i < 1000000; i++)
        continue;
}

int main(int argc, char *argv[])
{
    const size_t size = (size_t)(__stop_copied - __start_copied);
    char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];

    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    unlink(path);

    FILE *map = argc >= 2 && code != MAP_FAILED ? fopen(path, "wx") : NULL;
    if (!map)
        return 1;
    memcpy(code, __start_copied, size);
    __builtin___clear_cache(code, code + size);
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, size, argv[1]);
    if (fclose(map) != 0 || mprotect(code, size, PROT_READ | PROT_EXEC) != 0)
        return 1;
    if (argc > 2 && fork() > 0)
        return wait(NULL) < 0;
    while (clock() < CLOCKS_PER_SEC / 10)
        ((void (*)(void))code)();
    puts(path);
    return 0;
}
