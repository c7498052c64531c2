#include "countertop/options/help.h"

#include <string.h>

#include "countertop/base/text.h"

enum {
    OPTION_TEXT_COLUMN = 26,
    COMMAND_TEXT_COLUMN = 11,
};

void help_describe_option(struct buffer *out, const struct option_spec *option)
{
    buffer_puts(out, option->help);
    if (!option->choices)
        return;
    buffer_printf(out, " (%s", option->choices[0]);
    for (const char *const *choice = option->choices + 1; *choice; choice++)
        buffer_printf(out, "%s%s", choice[1] ? ", " : " or ", *choice);
    buffer_putc(out, ')');
}

static void write_option(struct buffer *out, const struct option_spec *option)
{
    AUTO(buffer_free) struct buffer text = {0};

    if (option->letter)
        buffer_printf(out, "  -%c, --%s", option->letter, option->name);
    else
        buffer_printf(out, "      --%s", option->name);
    if (option->argument)
        buffer_printf(out, " %s", option->argument);

    help_describe_option(&text, option);
    text_wrap(out, OPTION_TEXT_COLUMN, HELP_WIDTH, buffer_text(&text));
    out->failed |= text.failed;
}

static void write_options(struct buffer *out, enum subcommand_id subcommand)
{
    const char *section = "";

    FOR_EACH (option, option_table, option_count) {
        if (!option_taken_by(option, subcommand))
            continue;
        if (strcmp(section, option->section) != 0)
            buffer_printf(out, "\n%s:\n", option->section);
        section = option->section;
        write_option(out, option);
    }
}

static void write_commands(struct buffer *out)
{
    buffer_puts(out, "\nSubcommands, each with its own --help:\n");
    for (size_t id = SUBCOMMAND_MONITOR + 1; id < SUBCOMMAND_COUNT; id++) {
        buffer_printf(out, "  %s", subcommands[id].name);
        text_wrap(out, COMMAND_TEXT_COLUMN, HELP_WIDTH, subcommands[id].summary);
    }
}

void help_write(struct buffer *out, enum subcommand_id subcommand)
{
    const struct subcommand *about = &subcommands[subcommand];

    buffer_printf(out, "usage: countertop %s%s%s\n\n", about->name,
                  *about->name && *about->synopsis ? " " : "", about->synopsis);
    text_wrap(out, 0, HELP_WIDTH, about->summary);
    if (subcommand == SUBCOMMAND_MONITOR)
        write_commands(out);
    write_options(out, subcommand);
    if (subcommand == SUBCOMMAND_MONITOR)
        buffer_puts(out, "\nOn the screen, ? shows the keys.");
    buffer_puts(out, "\nThe manual is countertop(1).\n");
}
