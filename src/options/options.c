#include "countertop/options/options.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>

#include "countertop/base/buffer.h"
#include "options/perf_options.h"

#define DEFAULT_BUDGET 2.0

/* What getopt_long() returns for an operand, and for row 0 of the table by its long name. */
enum {
    OPERAND = 1,
    FIRST_ROW = UCHAR_MAX + 1
};

struct getopt_tables {
    char letters[2 * MAX_OPTIONS + 3];
    struct option names[MAX_OPTIONS + 1];
};

static void fill_tables(struct getopt_tables *tables, enum subcommand_id subcommand)
{
    /* Operands stay in order, and errors are ours to report. */
    *tables = (struct getopt_tables){.letters = "-:"};
    if (subcommands[subcommand].like_perf)
        tables->letters[0] = '+'; /* the first operand ends the options */

    char *letter = tables->letters + strlen(tables->letters);
    struct option *name = tables->names;

    for (size_t row = 0; row < option_count; row++) {
        const struct option_spec *option = &option_table[row];

        if (!option_taken_by(option, subcommand))
            continue;
        *name++ = (struct option){option->name, option->argument ? required_argument : no_argument,
                                  NULL, FIRST_ROW + (int)row};
        if (option->letter)
            *letter++ = option->letter;
        if (option->letter && option->argument)
            *letter++ = ':';
    }
}

static const struct option_spec *find_option(int code, enum subcommand_id subcommand)
{
    if (code >= FIRST_ROW)
        return &option_table[code - FIRST_ROW];
    return FIND(option, option_table, option_count,
                code && option->letter == code && option_taken_by(option, subcommand));
}

static bool point_to_help(const struct options *options, struct error *err)
{
    const char *name = subcommands[options->subcommand].name;

    return error_remedy(err, "see countertop %s%s--help", name, *name ? " " : "");
}

static bool refuse_option(const struct options *options, const char *word, struct error *err)
{
    const struct option_spec *option = find_option(optopt, options->subcommand);

    if (!option && subcommands[options->subcommand].like_perf &&
        !perf_option_check(word, optopt, err))
        return false;
    if (option && option->argument)
        error_usage(err, "%s needs its %s", word, option->argument);
    else if (option)
        error_usage(err, "--%s takes no value", option->name);
    else if (optopt)
        error_usage(err, "there is no option -%c here", optopt);
    else
        error_usage(err, "there is no option %s here", word);
    return point_to_help(options, err);
}

static bool aim_filter(struct options *options, struct error *err)
{
    if (options->events.count)
        return VECTOR_PUSH(&options->filtered_events,
                           options->events.items[options->events.count - 1]) ||
               error_no_memory(err);
    error_usage(err, "no event stands before it");
    return error_remedy(err, "write -e EVENT --event-filter EXPR");
}

static bool take_option(struct options *options, int code, struct error *err)
{
    const struct option_spec *option = find_option(code, options->subcommand);

    options->given[option - option_table] = true;
    if (option_apply(options, option, option->argument ? optarg : NULL, err) &&
        (option->field != offsetof(struct options, event_filters) || aim_filter(options, err)))
        return true;
    return code >= FIRST_ROW ? error_context(err, "--%s", option->name)
                             : error_context(err, "-%c", code);
}

static enum subcommand_id find_subcommand(const char *word)
{
    for (enum subcommand_id id = 0; word && id < SUBCOMMAND_COUNT; id++)
        if (strcmp(subcommands[id].name, word) == 0)
            return id;
    return SUBCOMMAND_MONITOR;
}

static bool check_operands(const struct options *options, struct error *err)
{
    const struct subcommand *subcommand = &subcommands[options->subcommand];
    const text_list *operands = &options->operands;

    if (operands->count > subcommand->max_operands) {
        const char *extra = operands->items[subcommand->max_operands];

        error_usage(err, "'%s' was not expected", extra);
        if (options->subcommand == SUBCOMMAND_MONITOR &&
            find_subcommand(extra) != SUBCOMMAND_MONITOR)
            return error_remedy(err, "put it before the options: countertop %s ...", extra);
        if (subcommand->takes_command)
            return error_remedy(err, "to run it as a command, write -- %s; or see --help", extra);
        return point_to_help(options, err);
    }
    if (operands->count < subcommand->min_operands) {
        error_usage(err, "%s needs %s", subcommand->name, subcommand->needs);
        return error_remedy(err, "countertop %s %s", subcommand->name, subcommand->synopsis);
    }
    return true;
}

/* What follows "--" is the command where there can be one, and more operands elsewhere. */
static bool take_rest(struct options *options, char *const rest[], bool dashes, struct error *err)
{
    if (!*rest && dashes && subcommands[options->subcommand].takes_command) {
        error_usage(err, "no command follows --");
        return error_remedy(err, "give one, or leave out the --");
    }
    if (*rest && !dashes && subcommands[options->subcommand].like_perf &&
        (strcmp(*rest, "record") == 0 || strcmp(*rest, "report") == 0)) {
        error_usage(err, "perf stat's %s is not here", *rest);
        return error_remedy(err,
                            "-f json -o FILE keeps a result, and countertop diff compares two; "
                            "to run a program of that name, put -- before it");
    }
    if (*rest && subcommands[options->subcommand].takes_command)
        options->command = rest;
    for (; *rest && !options->command; rest++)
        if (!VECTOR_PUSH(&options->operands, *rest))
            return error_no_memory(err);
    return options->help || options->version || check_operands(options, err);
}

static void put_quoted(struct buffer *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789%+,-./:=@_";

    if (*word && !word[strspn(word, plain)]) {
        buffer_puts(out, word);
        return;
    }
    buffer_putc(out, '\'');
    for (; *word; word++)
        buffer_add(out, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    buffer_putc(out, '\'');
}

const char *options_join(struct arena *arena, char *const argv[])
{
    AUTO(buffer_free) struct buffer line = {0};

    for (; *argv; argv++) {
        put_quoted(&line, *argv);
        buffer_puts(&line, argv[1] ? " " : "");
    }

    return arena_keep(arena, &line);
}

bool options_parse(int argc, char *argv[], struct options *out, struct error *err)
{
    struct getopt_tables tables;

    *out = (struct options){.subcommand = find_subcommand(argc > 1 ? argv[1] : NULL),
                            .budget = DEFAULT_BUDGET};
    out->command_line = options_join(&out->arena, argv);
    if (!out->command_line)
        return error_no_memory(err);
    if (argc < 1)
        return true;
    if (out->subcommand != SUBCOMMAND_MONITOR) {
        argc--;
        argv++;
    }

    fill_tables(&tables, out->subcommand);
    optind = 0;

    int parsed = 1; /* getopt_long() goes past this only to skip a "--" */
    for (int code; (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1;) {
        /* getopt_long() would take --group for an abbreviation. */
        if (subcommands[out->subcommand].like_perf && !perf_option_check(argv[parsed], 0, err))
            return false;
        if (code == '?' || code == ':')
            return refuse_option(out, argv[optind - 1], err);
        if (code == OPERAND && !VECTOR_PUSH(&out->operands, optarg))
            return error_no_memory(err);
        if (code != OPERAND && !take_option(out, code, err))
            return false;
        parsed = optind;
    }
    return take_rest(out, argv + optind, optind > parsed, err);
}

void options_free(struct options *options)
{
    for (size_t row = 0; row < option_count; row++)
        if (option_table[row].type == OPTION_LIST)
            VECTOR_FREE((text_list *)(void *)((char *)options + option_table[row].field));
    VECTOR_FREE(&options->filtered_events);
    VECTOR_FREE(&options->operands);
    arena_free(&options->arena);
}
