/* The words in a row of threads: its name or command line, and whose it is. */
#include <inttypes.h>

#include "countertop/frame/holdup.h"
#include "view/pages/tables.h"

enum {
    MIN_ARGUMENTS = 7, /* cells that are worth filling after a name */
    MIN_TREE_NAME = 14,
};

/* What follows the program; or all of a title that does not start with the program's name. */
static const char *arguments_of(const struct process *process)
{
    const char *line = process->command_line;
    const size_t length = strcspn(line, " ");
    const char *slash = memrchr(line, '/', length);
    const char *program = slash ? slash + 1 : line + (*line == '-');

    /* A script has its own name, and its interpreter's command line. */
    const char *script = strstr(line + length, process->name);
    const char *after = script ? script + strlen(process->name) : NULL;

    if (!text_after(program, process->name) && after && script[-1] == '/' &&
        (!*after || *after == ' '))
        return after + (*after == ' ');
    return text_after(program, process->name) || slash ? line + length + (line[length] == ' ')
                                                       : line;
}

/* The command line that goes with the row, or the part of it that follows the name. */
static const char *command_of(const struct view *view, const struct listing_entry *entry)
{
    const struct process *process = listing_process_of(view->derived.frame, entry);

    if (!process)
        return "";
    if (view->settings.show_commands)
        return process->command_line;
    /* A thread with a name of its own needs no more. */
    return strcmp(entry->name, process->name) == 0 ? arguments_of(process) : "";
}

static bool is_path(const struct listing_entry *entry)
{
    return entry->kind >= ENTRY_CGROUP && entry->kind <= ENTRY_UNIT;
}

static const char *path_of(const struct listing_entry *entry)
{
    const char *slash = entry->kind == ENTRY_CGROUP_BRANCH ? strrchr(entry->name, '/') : NULL;

    return slash && slash[1] ? slash + 1
           : is_path(entry)  ? entry->name
           : entry->thread   ? entry->thread->who.cgroup
                             : "";
}

struct naming naming_begin(struct view *view, size_t first, size_t end, int name_width)
{
    const char *filter = view->derived.query.filter;
    struct naming naming = {.commands = likeness_new(false, filter),
                            .paths = likeness_new(true, filter)};
    uint32_t deepest = 0;

    for (size_t place = first; place < end; place++) {
        const struct listing_entry entry = pane_entry(&view_level(view)->threads, place);

        likeness_add(&naming.commands, entry.name, command_of(view, &entry));
        likeness_add(&naming.paths, "", path_of(&entry));
        deepest = MAX(deepest, entry.tree ? entry.tree->depth : 0);
    }
    naming.skipped_levels =
        deepest - MIN(deepest, (uint32_t)MAX(name_width - MIN_TREE_NAME, 2) / 2);
    return naming;
}

void naming_end(struct naming *naming)
{
    likeness_free(&naming->commands);
    likeness_free(&naming->paths);
}

static struct readout name_suffix(const struct glyphs *glyphs, const struct listing_entry *entry,
                                  int room)
{
    const bool folded = entry->kind >= ENTRY_EXITED_THREADS &&
                        entry->kind != ENTRY_EXITED_PROCESSES && entry->members > 1;

    if (!entry->exited || (entry->kind >= ENTRY_NAME && entry->kind <= ENTRY_UNIT))
        return (struct readout){0};
    if (!folded)
        return (struct readout){" exited", STYLE_FAINT};

    const struct readout whole =
        readout_printf(STYLE_FAINT, " %s%" PRIu32 " exited", glyphs->times, entry->members);
    if (text_cells(glyphs, whole.text) + MIN(text_cells(glyphs, entry->name), 6) <= room)
        return whole;
    return readout_printf(STYLE_FAINT, " %s%" PRIu32, glyphs->times, entry->members);
}

/* Returns where the text ends. */
static int draw_command(const struct view *view, const struct naming *naming, struct pen pen,
                        const struct listing_entry *entry)
{
    const char *command = command_of(view, entry);

    if (view->settings.show_commands && *command) {
        likeness_draw(&naming->commands, &pen, STYLE_PLAIN, entry->name, command);
        return pen.x;
    }
    pen_text(&pen, STYLE_PLAIN, entry->name);
    if (*command && (size_t)pen_room(&pen) > strnlen(command, MIN_ARGUMENTS)) {
        pen_take(&pen, 1);
        likeness_draw(&naming->commands, &pen, STYLE_FAINT, entry->name, command);
    }
    return pen.x;
}

/* Takes the end of the pen's span. */
static void draw_throttled(struct pen *pen, int name_width)
{
    const char *word = pen_room(pen) - MIN(name_width, MIN_TREE_NAME) >= (int)strlen(" throttled")
                           ? " throttled"
                           : " thr";
    struct pen end = *pen;

    *pen = pen_take(&end, MAX(pen_room(pen) - (int)strlen(word), 1));
    pen_text(&end, STYLE_WARNING, word);
}

void draw_entry_name(struct view *view, const struct naming *naming, struct pen pen,
                     const struct listing_entry *entry)
{
    const struct glyphs *glyphs = pen.grid->glyphs;

    pen_take(&pen, 1);
    if (entry->tree)
        tree_view_draw_rails(&pen, entry->tree, naming->skipped_levels);
    if (entry->kind == ENTRY_IDLE || entry->kind == ENTRY_UNATTRIBUTED || !*entry->name) {
        pen_text(&pen, STYLE_FAINT,
                 readout_printf(STYLE_FAINT, "(%s)", *entry->name ? entry->name : "unknown").text);
        return;
    }
    if (holdup_by_limit(view->frame, entry))
        draw_throttled(&pen, text_cells(glyphs, entry->name));
    if (is_path(entry)) {
        likeness_draw(&naming->paths, &pen, STYLE_PLAIN, "", path_of(entry));
        return;
    }

    /* Once counting has ended, so has a whole tree, and the word tells nothing apart. */
    const struct readout suffix = entry->kind == ENTRY_BRANCH && view->ended
                                      ? (struct readout){0}
                                      : name_suffix(glyphs, entry, pen_room(&pen));
    const int for_name = pen_room(&pen) - text_cells(glyphs, suffix.text);
    struct pen rest = pen;

    pen.x = draw_command(view, naming, pen_take(&rest, for_name >= 3 ? for_name : pen_room(&pen)),
                         entry);
    if (for_name >= 3)
        pen_text(&pen, suffix.style, suffix.text);
}

/* False if the field is dealt with. */
static bool begin_field(struct pen *pen, bool mixed)
{
    pen_take(pen, 2);
    if (mixed)
        pen_text(pen, STYLE_FAINT, "many");
    return !mixed;
}

void draw_entry_owners(const struct table_plan *plan, const struct naming *naming, struct pen *pen,
                       const struct listing_entry *entry)
{
    struct pen process = pen_take(pen, plan->process);
    struct pen user = pen_take(pen, plan->user);
    struct pen cgroup = pen_take(pen, plan->cgroup);

    if (!entry->thread)
        return;
    if (begin_field(&process, entry->mixed.processes))
        pen_text(&process, STYLE_PLAIN, entry->thread->who.process);
    if (begin_field(&user, entry->mixed.users))
        pen_text(&user, STYLE_PLAIN, entry->thread->who.user);
    if (begin_field(&cgroup, entry->mixed.cgroups))
        likeness_draw(&naming->paths, &cgroup, STYLE_PLAIN, "", entry->thread->who.cgroup);
}
