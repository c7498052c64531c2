/* CPU lists, the text of /proc, numbers, and the escaping of whatever is in them. */
#include <stdlib.h>
#include <string.h>

#include "countertop/base/cpuset.h"
#include "countertop/base/number.h"
#include "countertop/base/text.h"
#include "countertop/kernel/procfs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_cpu_list(const char *text)
{
    struct buffer printed = {0};
    struct cpuset first;
    struct cpuset second;
    struct error err;

    if (!cpuset_parse(text, &first, &err))
        return;
    cpuset_format(&first, &printed);
    if (!cpuset_parse(buffer_text(&printed), &second, &err) || !cpuset_equal(&first, &second))
        abort();
    buffer_free(&printed);
}

static void check_escaping(const char *text)
{
    struct buffer out = {0};

    text_repair(&out, text);
    if (!utf8_valid(buffer_text(&out)))
        abort();
    buffer_clear(&out);
    text_escape(&out, text, CHARSET_ASCII);
    for (size_t i = 0; i < out.length; i++)
        if (out.data[i] < ' ' || out.data[i] > '~')
            abort();
    buffer_free(&out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    uint64_t number;
    double real;
    int cpu;

    if (!text)
        return 0;
    check_cpu_list(text);
    check_escaping(text);
    procfs_parse_stat(text, &(struct task_stat){0});
    procfs_parse_status(text, &(struct task_status){0});
    for (const char *at = text; procfs_next_cpu_time(&at, &cpu, &number);)
        if (cpu < 0 || cpu >= MAX_CPUS)
            abort();
    number_parse(text, &number);
    if (number_parse_real(text, &real))
        number_shorten(real);
    free(text);
    return 0;
}
