/* countertop doctor: lays the findings out. */
#include "app/subcommands/doctor.h"

#include "app/messages.h"
#include "app/subcommands/subcommands.h"
#include "countertop/base/macros.h"
#include "countertop/base/text.h"

enum {
    SUBJECT_WIDTH = 15,
    VERDICT_WIDTH = 8,
    MARGIN = SUBJECT_WIDTH + VERDICT_WIDTH,
    LINE_WIDTH = 78,
};

/* The first line's margin is already written. A word is never broken. */
static void put_wrapped(struct buffer *out, const struct buffer *text)
{
    AUTO(buffer_free) struct buffer inert = {0};

    text_escape(&inert, buffer_text(text), CHARSET_ASCII);
    text_wrap(out, MARGIN, LINE_WIDTH, buffer_text(&inert));
    out->failed |= text->failed || inert.failed;
}

static void put_finding(struct buffer *out, const char *subject, const struct finding *finding)
{
    static const char *const verdicts[] = {
        [VERDICT_OK] = "ok",
        [VERDICT_NOTE] = "note",
        [VERDICT_LIMITED] = "limited",
        [VERDICT_NO] = "no",
    };

    buffer_printf(out, "%-*s%-*s", SUBJECT_WIDTH, subject, VERDICT_WIDTH,
                  verdicts[finding->verdict]);
    put_wrapped(out, &finding->text);
    if (finding->fix.length || finding->fix.failed) {
        buffer_printf(out, "%-*s%-*s", SUBJECT_WIDTH, "", VERDICT_WIDTH, "fix:");
        put_wrapped(out, &finding->fix);
    }
}

void doctor_write(const struct examination *examination, struct buffer *out)
{
    for (size_t i = 0; i < doctor_check_count; i++) {
        struct finding finding = {.verdict = VERDICT_OK};

        doctor_checks[i].run(examination, &finding);
        put_finding(out, doctor_checks[i].subject, &finding);
        buffer_free(&finding.text);
        buffer_free(&finding.fix);
    }
}

void doctor_report(struct buffer *out)
{
    const struct examination examination = doctor_examine();

    doctor_write(&examination, out);
}

int doctor_main(UNUSED const struct options *options)
{
    struct buffer report = {0};

    doctor_report(&report);
    return print_and_free(&report);
}
