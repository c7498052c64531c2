#include "countertop/options/manual.h"

#include <string.h>

#include "countertop/base/text.h"
#include "countertop/options/help.h"
#include "countertop/view/keys.h"

/* Text that roff must print as it is, so that it can be searched for and pasted. */
static void put_text(struct buffer *out, const char *text)
{
    static const char *const escapes[] = {
        ['\\'] = "\\e",  ['-'] = "\\-",   ['\''] = "\\(aq", ['"'] = "\\(dq",
        ['`'] = "\\(ga", ['~'] = "\\(ti", ['^'] = "\\(ha",
    };

    for (size_t i = 0; text[i]; i++) {
        unsigned char byte = (unsigned char)text[i];

        /* Any word may come to start a line, where a dot would be a request. */
        if (byte == '.' && (i == 0 || text[i - 1] == ' '))
            buffer_puts(out, "\\&");
        if (byte < COUNT_OF(escapes) && escapes[byte])
            buffer_puts(out, escapes[byte]);
        else
            buffer_putc(out, text[i]);
    }
}

/* `font` is B or I. */
static void put_styled(struct buffer *out, char font, const char *prefix, const char *text)
{
    buffer_printf(out, "\\f%c", font);
    put_text(out, prefix);
    put_text(out, text);
    buffer_puts(out, "\\fR");
}

static void write_sentence(struct buffer *out, const char *text)
{
    AUTO(buffer_free) struct buffer escaped = {0};

    put_text(&escaped, text);
    buffer_putc(&escaped, '.');
    text_wrap(out, 0, HELP_WIDTH, buffer_text(&escaped));
    out->failed |= escaped.failed;
}

static void write_item(struct buffer *out, int indent, const char *label, const char *help)
{
    buffer_printf(out, ".TP %d\n", indent);
    put_styled(out, 'B', "", label);
    buffer_putc(out, '\n');
    write_sentence(out, help);
}

/* Starts a subsection, unless `*current` is that one already. */
static void enter_section(struct buffer *out, const char **current, const char *section)
{
    if (!*current || strcmp(*current, section) != 0)
        buffer_printf(out, ".SS %s\n", section);
    *current = section;
}

void manual_write_synopsis(struct buffer *out)
{
    FOR_EACH (command, subcommands, SUBCOMMAND_COUNT) {
        put_styled(out, 'B', *command->name ? "countertop " : "countertop", command->name);
        if (*command->synopsis)
            buffer_putc(out, ' ');
        put_text(out, command->synopsis);
        buffer_putc(out, '\n');
    }
}

static const char *name_of(enum subcommand_id id)
{
    return id == SUBCOMMAND_MONITOR ? "countertop" : subcommands[id].name;
}

void manual_write_commands(struct buffer *out)
{
    for (enum subcommand_id id = 0; id < SUBCOMMAND_COUNT; id++)
        write_item(out, 12, name_of(id), subcommands[id].summary);
}

/* Says nothing of an option that all take. */
static void write_takers(struct buffer *out, const struct option_spec *option)
{
    const char *before = "[";

    if (option->subcommands == EVERY_SUBCOMMAND)
        return;
    for (enum subcommand_id id = 0; id < SUBCOMMAND_COUNT; id++) {
        if (option_taken_by(option, id)) {
            buffer_printf(out, "%s%s", before, name_of(id));
            before = ", ";
        }
    }
    buffer_puts(out, option->configurable ? "; configuration]\n" : "]\n");
}

static void write_option(struct buffer *out, const struct option_spec *option)
{
    AUTO(buffer_free) struct buffer help = {0};

    buffer_puts(out, ".TP\n");
    if (option->letter) {
        put_styled(out, 'B', "-", (char[]){option->letter, '\0'});
        buffer_puts(out, ", ");
    }
    put_styled(out, 'B', "--", option->name);
    if (option->argument) {
        buffer_putc(out, ' ');
        put_styled(out, 'I', "", option->argument);
    }
    buffer_putc(out, '\n');

    help_describe_option(&help, option);
    write_sentence(out, buffer_text(&help));
    out->failed |= help.failed;

    if (option->type == OPTION_LIST)
        write_sentence(out, "May be repeated");
    write_takers(out, option);
}

void manual_write_options(struct buffer *out)
{
    const char *section = NULL;

    for (size_t i = 0; i < option_count; i++) {
        enter_section(out, &section, option_table[i].section);
        write_option(out, &option_table[i]);
    }
}

void manual_write_keys(struct buffer *out)
{
    const char *section = NULL;

    for (size_t i = 0; i < binding_count; i++) {
        enter_section(out, &section, bindings[i].section);
        write_item(out, 16, bindings[i].label, bindings[i].help);
    }
}

void manual_write_marks(struct buffer *out)
{
    for (size_t i = 0; i < screen_mark_count; i++)
        write_item(out, 8, screen_marks[i].label, screen_marks[i].help);
}
