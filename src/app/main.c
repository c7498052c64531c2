#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

#include "app/messages.h"
#include "app/subcommands/subcommands.h"
#include "config.h"
#include "countertop/base/arena.h"
#include "countertop/options/config.h"
#include "countertop/options/help.h"

static int (*const entry_points[SUBCOMMAND_COUNT])(const struct options *) = {
    [SUBCOMMAND_MONITOR] = monitor_main, [SUBCOMMAND_LIST] = list_main,
    [SUBCOMMAND_ENCODE] = encode_main,   [SUBCOMMAND_DOCTOR] = doctor_main,
    [SUBCOMMAND_REPLAY] = replay_main,   [SUBCOMMAND_RECORD] = record_main,
    [SUBCOMMAND_REPORT] = report_main,   [SUBCOMMAND_SERVE] = serve_main,
    [SUBCOMMAND_ATTACH] = attach_main,   [SUBCOMMAND_CTL] = ctl_main,
    [SUBCOMMAND_STAT] = stat_main,       [SUBCOMMAND_DIFF] = diff_main,
};

/* Were one of them closed, a counter or a log would take its number and receive our output. */
static void occupy_standard_streams(void)
{
    int fd;

    do
        fd = open("/dev/null", O_RDONLY);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

static int print_help_or_version(const struct options *options)
{
    struct buffer text = {0};

    if (options->help)
        help_write(&text, options->subcommand);
    else
        buffer_puts(&text, "countertop " COUNTERTOP_VERSION "\n");
    return print_and_free(&text);
}

static int run(struct options *options)
{
    struct error err;

    if (options->help || options->version)
        return print_help_or_version(options);
    return config_apply(options, &err) ? entry_points[options->subcommand](options)
                                       : report_error(&err);
}

int main(int argc, char *argv[])
{
    AUTO(options_free) struct options options = {0};
    struct error err;

    occupy_standard_streams();
    memory_share_one_heap();
    setlocale(LC_CTYPE, "");
    /* A failed write is an error to report, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    return options_parse(argc, argv, &options, &err) ? run(&options) : report_error(&err);
}
