#include "countertop/options/completion.h"

#include <stddef.h>
#include <string.h>

#include "countertop/options/help.h"

/* What a value is completed from. Each shell has a function _countertop_KIND. */
static const char *kind_of(const struct option_spec *option)
{
    static const struct {
        size_t field;
        const char *kind;
    } special[] = {
        {offsetof(struct options, events), "events"},
        {offsetof(struct options, only_event), "events"},
        {offsetof(struct options, sort), "events"},
        {offsetof(struct options, sets), "sets"},
        {offsetof(struct options, study), "studies"},
        {offsetof(struct options, pids), "pids"},
        {offsetof(struct options, cgroup), "cgroups"},
        {offsetof(struct options, group), "groups"},
        {offsetof(struct options, snapshot_dir), "directories"},
    };

    if (!option->argument)
        return "flag";
    if (option->choices)
        return "choices";
    for (size_t i = 0; i < COUNT_OF(special); i++)
        if (option->field == special[i].field)
            return special[i].kind;
    return option->type == OPTION_PATH ? "files" : "nothing";
}

static void put_choices(struct buffer *out, const struct option_spec *option)
{
    for (const char *const *choice = option->choices; choice && *choice; choice++)
        buffer_printf(out, " %s", *choice);
}

void completion_write_bash_commands(struct buffer *out)
{
    for (size_t id = SUBCOMMAND_MONITOR + 1; id < SUBCOMMAND_COUNT; id++)
        buffer_printf(out, "    %s\n", subcommands[id].name);
}

void completion_write_bash_options(struct buffer *out)
{
    FOR_EACH (option, option_table, option_count) {
        buffer_printf(out, "    '--%s -%c ,", option->name, option->letter ? option->letter : '-');
        for (enum subcommand_id id = 0; id < SUBCOMMAND_COUNT; id++)
            if (option_taken_by(option, id))
                buffer_printf(out, "%s,", subcommands[id].name);
        buffer_printf(out, " %s", kind_of(option));
        put_choices(out, option);
        buffer_puts(out, "'\n");
    }
}

/* Text inside single quotes, where _arguments gives brackets and colons a meaning. */
static void put_zsh_text(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            buffer_puts(out, "'\\''");
        else
            buffer_printf(out, "%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
}

void completion_write_zsh_commands(struct buffer *out)
{
    for (size_t id = SUBCOMMAND_MONITOR + 1; id < SUBCOMMAND_COUNT; id++) {
        buffer_printf(out, "    '%s:", subcommands[id].name);
        put_zsh_text(out, subcommands[id].summary);
        buffer_puts(out, "'\n");
    }
}

static void put_zsh_spec(struct buffer *out, const struct option_spec *option)
{
    const char *joined = option->argument ? "+" : "";
    const char *equals = option->argument ? "=" : "";

    buffer_puts(out, option->type == OPTION_LIST ? "        \\*" : "        ");
    if (option->letter)
        buffer_printf(out, "{-%c%s,--%s%s}'[", option->letter, joined, option->name, equals);
    else
        buffer_printf(out, "'--%s%s[", option->name, equals);
    put_zsh_text(out, option->help);
    buffer_putc(out, ']');
    if (option->argument) {
        buffer_putc(out, ':');
        put_zsh_text(out, option->argument);
        buffer_printf(out, ": _countertop_%s", kind_of(option));
        put_choices(out, option);
    }
    buffer_puts(out, "'\n");
}

void completion_write_zsh_options(struct buffer *out)
{
    for (enum subcommand_id id = 0; id < SUBCOMMAND_COUNT; id++) {
        buffer_printf(out, "    ('%s') specs=(\n", subcommands[id].name);
        for (size_t i = 0; i < option_count; i++)
            if (option_taken_by(&option_table[i], id))
                put_zsh_spec(out, &option_table[i]);
        buffer_puts(out, "    ) ;;\n");
    }
}
