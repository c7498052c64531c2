#include "options/perf_options.h"

#include "countertop/base/text.h"

#define GROUPING "leave it out: a ratio's inputs share a group, and an event is counted once"
#define MERGING  "leave it out: an event is one sum over its PMUs, which -A takes apart by CPU"

static const struct {
    char letter;
    const char *name;
    const char *nearest;
} lacking[] = {
    {'i', "no-inherit", "children are always counted; --per-thread tells them apart"},
    {'g', "group", "write the group in braces, as in -e '{cycles,instructions}'"},
    {'T', "transaction", "name the events, as in -e cycles,cpu/cycles-t/,cpu/tx-start/"},
    {'b', "bpf-prog", "countertop record -a names the BPF programs that take time"},
    {0, "bpf-counters", "leave it out: --engine bpf is the default where it works"},
    {0, "bpf-attr-map", "leave it out; countertop serve shares counters among readers"},
    {0, "control", "use countertop -b --disabled --socket PATH, and countertop ctl enable"},
    {0, "cputype", "choose that type's CPUs with -C, or name its PMU, as in -e cpu_core/cycles/"},
    {0, "pmu-filter", "name the PMU in the event, as in -e cpu_core/cycles/"},
    {0, "filter", "write --event-filter"},
    {0, "for-each-cgroup", "use -a --group-by cgroup"},
    {0, "hybrid-merge", MERGING},
    {0, "no-merge", MERGING},
    {0, "interval-clear", "countertop without stat shows a live screen"},
    {0, "iostat", "count the uncore_iio events that countertop list shows, with -a -e"},
    {0, "metric-no-group", GROUPING},
    {0, "metric-no-merge", GROUPING},
    {0, "metric-no-threshold", "leave it out: no thresholds are counted"},
    {0, "no-csv-summary", "leave it out: the summary's lines have no such word"},
    {0, "per-die", "use --per-socket or --per-node"},
    {0, "per-cache", "use --per-core or --per-socket"},
    {0, "per-cluster", "use --per-core or --per-socket"},
    {0, "percore-show-thread", "use --per-core or -A"},
    {0, "pfm-events", "-e takes libpfm4's names too"},
    {0, "quiet", "use -o /dev/null"},
    {0, "scale", "leave it out: counts are scaled unless --no-scale is given"},
    {0, "smi-cost", "use -a -e msr/smi/,msr/aperf/,cycles"},
    {0, "td-level", "use --topdown, or -M with the metrics of an --event-list"},
};

bool perf_option_check(const char *word, int letter, struct error *err)
{
    const char *name = letter ? NULL : text_after(word, "--");

    for (size_t i = 0; i < COUNT_OF(lacking); i++) {
        const char *rest = name ? text_after(name, lacking[i].name) : NULL;

        if ((letter && letter == lacking[i].letter) || (rest && (!*rest || *rest == '='))) {
            error_usage(err, "perf stat's --%s is not here", lacking[i].name);
            return error_remedy(err, "%s", lacking[i].nearest);
        }
    }
    return true;
}
