#include "app/sources/command_run.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "app/messages.h"
#include "countertop/base/file.h"

static int create_output_in(const char *directory, struct command_run *run, struct error *err)
{
    const time_t now = time(NULL);
    char stamp[32];
    struct tm local;

    strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    snprintf(run->output_path, sizeof run->output_path, "%s%scountertop-%s-%d.out",
             directory ? directory : "", directory ? "/" : "", stamp, getpid());
    return file_create(run->output_path, FILE_NEW, 0600, err);
}

/* Beside the snapshots if it can be, since that is where the user will look. */
static int create_output(const struct options *options, struct command_run *run, struct error *err)
{
    const char *temporary = secure_getenv("TMPDIR");
    int fd = create_output_in(options->snapshot_dir, run, err);

    if (fd < 0)
        fd = create_output_in(temporary && *temporary ? temporary : "/tmp", run, err);
    if (fd < 0)
        run->output_path[0] = '\0';
    return fd;
}

static bool prepare_behind_screen(struct command_run *run, const struct options *options,
                                  struct error *err)
{
    AUTO(file_close) int input = file_open("/dev/null", err);
    AUTO(file_close) int output = input < 0 ? -1 : create_output(options, run, err);
    const struct launch_streams streams = {input, output, output, .own_session = true};
    return output >= 0 && launch_prepare(&run->launch, options->command, streams, err);
}

/* As in perf, stat shares /dev/stdout with the command. That would spoil a recording. */
static bool stdout_is_ours(const struct options *options)
{
    if (!options->output)
        return options->subcommand == SUBCOMMAND_MONITOR;
    return strcmp(options->output, "-") == 0 || (options->subcommand == SUBCOMMAND_RECORD &&
                                                 strcmp(options->output, "/dev/stdout") == 0);
}

bool command_run_prepare(struct command_run *run, const struct options *options, bool for_screen,
                         struct scope *scope, struct error *err)
{
    const struct launch_streams streams = {-1, stdout_is_ours(options) ? STDERR_FILENO : -1, -1,
                                           false};

    if (!options->command)
        return true;
    if (for_screen ? !prepare_behind_screen(run, options, err)
                   : !launch_prepare(&run->launch, options->command, streams, err))
        return false;
    if (scope->kind == SCOPE_COMMAND)
        scope->ids[0] = run->launch.pid;
    run->stage = COMMAND_RUN_HELD;
    return true;
}

bool command_run_advance(struct command_run *run, struct update *out)
{
    *out = (struct update){.kind = UPDATE_NONE};
    if (run->stage == COMMAND_RUN_HELD && !run->cancelled) {
        run->stage =
            launch_release(&run->launch, &run->failure) ? COMMAND_RUN_STARTED : COMMAND_RUN_FAILED;
        if (run->stage == COMMAND_RUN_STARTED && run->output_path[0]) {
            out->kind = UPDATE_NOTICE;
            error_fail(&out->message, "output goes to %s", run->output_path);
        }
    }
    if (run->stage == COMMAND_RUN_FAILED)
        *out = (struct update){.kind = UPDATE_END, .failed = true, .message = run->failure};
    return out->kind != UPDATE_NONE;
}

bool command_run_ended(struct command_run *run)
{
    return run->stage == COMMAND_RUN_STARTED && launch_check(&run->launch);
}

void command_run_describe_end(const struct command_run *run, struct error *message)
{
    if (run->launch.ended && run->output_path[0])
        error_fail(message, "%s ended with status %d; output is in %s", run->launch.name,
                   run->launch.status, run->output_path);
}

int command_run_close(struct command_run *run)
{
    /* Otherwise it never got as far as its exec, and its status is only our doing. */
    const bool was_released = run->stage == COMMAND_RUN_STARTED || run->launch.ended;
    const int status = run->stage == COMMAND_RUN_NONE ? 0 : launch_close(&run->launch);
    struct stat output;

    if (run->output_path[0] && lstat(run->output_path, &output) == 0) {
        if (output.st_size)
            report_warning("the output of %s is in %s", run->launch.name, run->output_path);
        else
            file_remove(run->output_path);
    }
    return was_released ? status : 0;
}
