#include "cli/common/report.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/steps.h"
#include "common/value/print.h"

const struct flag output_flags[] = {
    {"--out --output", "NAME",
     "The outputter: nested, json, yaml, txt, raw, pprint, table, key, highstate or quiet.", "output"},
    {"--out-indent --output-indent", "N", "How far to indent. For json, a negative number gives one line."},
    {"--out-file --output-file", "FILE", "Write the results to this file."},
    {"--out-file-append --output-file-append", NULL, "Add to that file, rather than replace it."},
    {"--no-color --no-colour", NULL, "Use no colour, even on a terminal."},
    {"--force-color --force-colour", NULL, "Use colour, even off a terminal."},
    {"--state-output --state_output", "MODE",
     "How much to show of each state: full, terse, mixed, changes or filter.", "state_output"},
    {"--state-verbose --state_verbose", "BOOL", "With False, leave out the states that had nothing to do.",
     "state_verbose"},
    {"--output-diff", NULL, "The same as --state-verbose=False.", "state_output_diff"},
    {0},
};

static struct state_style state_style_of(const struct config *config)
{
    return (struct state_style){
        .mode = config->state_output,
        .terse = config->state_output_terse,
        .excluded = config->state_output_exclude,
        .hides_clean = !config->state_verbose || config->state_output_diff,
        .untimed = !config->state_output_profile,
        .tabular = config->state_tabular,
        .percentages = config->state_output_pct,
        .compress_ids = config->state_compress_ids,
    };
}

struct report report_open(const struct command *command)
{
    const char *path = command_text(command, "out-file");
    struct report report = {command, command->config->output, .stream = stdout};
    struct error err;

    if (report.outputter && !output_known(report.outputter, &err))
        command_misused(command, "%s", err.text);
    if (path)
        report.stream = fopen(path, command_has(command, "out-file-append") ? "ae" : "we");
    if (!report.stream)
        command_fail(command, "cannot write %s: %s", path, strerror(errno));
    report.style.states = state_style_of(command->config);
    report.style.indent = command_text(command, "out-indent");
    report.style.terminal = isatty(fileno(report.stream));
    report.style.color =
        command_has(command, "force-color") || (report.style.terminal && command->config->color &&
                                                !command_has(command, "no-color") && !getenv("NO_COLOR"));
    return report;
}

void report_write(const struct report *report, struct bytes text)
{
    if (fwrite(text.data, 1, text.len, report->stream) != text.len || fflush(report->stream) != 0)
        command_fail(report->command, "cannot write the output: %s", strerror(errno));
}

static void write_piece(const void *report, struct bytes piece)
{
    report_write(report, piece);
}

static void render(const struct report *report, const char *outputter, const struct value *data, int retcode)
{
    struct output_style style = report->style;
    struct error err;

    steps_make_room();
    style.retcode = retcode;
    if (!output_stream(write_piece, report, outputter, data, &style, &err))
        command_fail(report->command, "%s", err.text);
}

void report_print(const struct report *report, const char *suggested, const struct value *data, int retcode)
{
    struct error unknown;

    /*
     * As in Salt, "highstate" leaves the choice to the function, so that `output: highstate` suits them all.
     */
    if (report->outputter && strcmp(report->outputter, "highstate") != 0)
        render(report, report->outputter, data, retcode);
    else
        render(report, suggested && output_known(suggested, &unknown) ? suggested : "nested", data, retcode);
}

void report_print_under(const struct report *report, const char *suggested, const char *name,
                        const struct value *data, int retcode)
{
    struct arena *arena = arena_new();
    struct value *named = value_map(arena);

    map_set(named, name, data);
    report_print(report, suggested, named, retcode);
    arena_free(arena);
}

void report_print_docs(const struct report *report, const struct value *docs)
{
    struct arena *arena = arena_new();
    const struct value *sorted = map_sorted(arena, docs);

    if (report->outputter)
        report_print(report, NULL, sorted, 0);
    /* Through an outputter, since the text comes from a minion and may be bound for a terminal. */
    for (size_t i = 0; !report->outputter && i < sorted->count; i++)
        render(report, "txt",
               value_printf(arena, "%s:\n%s\n", value_str(arena, sorted->entries[i].key),
                            value_str(arena, sorted->entries[i].value)),
               0);
    arena_free(arena);
}
