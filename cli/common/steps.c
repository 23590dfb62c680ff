#include "cli/common/steps.h"

#include <stdio.h>
#include <unistd.h>

#include "common/output/output.h"
#include "common/value/print.h"

#define ERASE_LINE "\r\033[K"
/* A line that wrapped could not be erased. */
#define WITHOUT_WRAPPING "\033[?7l%.*s\033[?7h"

static bool has_open_line;

bool steps_are_wanted(void)
{
    return isatty(STDOUT_FILENO) && isatty(STDERR_FILENO);
}

void steps_make_room(void)
{
    if (has_open_line)
        fputs(ERASE_LINE, stderr);
    has_open_line = false;
}

void steps_show(const char *minion, const struct value *step)
{
    struct arena *arena = arena_new();
    const char *outcome = map_cstring(step, "outcome");
    const struct value *line = value_printf(
        arena, "%s%s[%.0f/%.0f] %-7s %s %s%s", minion ? minion : "", minion ? " " : "",
        value_number(map_get(step, "number"), 0), value_number(map_get(step, "total"), 0),
        outcome ? outcome : "running", value_content(map_get(step, "fun")).data,
        value_content(map_get(step, "id")).data,
        outcome ? arena_printf(arena, " (%.1f ms)", value_number(map_get(step, "duration"), 0)) : "");
    struct buffer safe = {0};
    struct error err;

    steps_make_room();
    /* Through an outputter, since the text comes from a minion. */
    if (output_render(&safe, "txt", line, &(struct output_style){.terminal = true}, &err)) {
        struct bytes text = buffer_finish(&safe, arena);

        text.len = strcspn(text.data, "\n");
        fprintf(stderr, outcome ? "%.*s\n" : WITHOUT_WRAPPING, BYTES_ARGS(text));
        has_open_line = !outcome;
    }
    buffer_free(&safe);
    arena_free(arena);
}
