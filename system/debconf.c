#include "system/debconf.h"

/* debconf-communicate is part of debconf itself, which debconf-get-selections is not. */
const char *debconf_answer(struct call *call, const char *question)
{
    const char *reply =
        tool_output(call, &(struct tool){STRLIST(call->arena, "debconf-communicate"),
                                         .input = arena_printf(call->arena, "GET %s\n",
                                                               str_before(call->arena, question, " \n"))});

    return reply && *reply == '0' ? str_trimmed(call->arena, bytes_of(reply + 1)) : NULL;
}

bool debconf_set_selections(struct call *call, const char *lines)
{
    struct process_result result;

    if (!tool_run(call, &(struct tool){STRLIST(call->arena, "debconf-set-selections"), .input = lines},
                  &result))
        return false;
    /* It only warns of a line with an unknown type. */
    return (result.status == 0 && !strstr(result.err.data, "skipping line")) ||
           error_set(call->err, "debconf-set-selections: %s", str_trimmed(call->arena, result.err));
}

const char *debconf_selection(struct call *call, const char *package, const char *question, const char *type,
                              const char *answer)
{
    /* A backslash at the end joins the next line. */
    if (!field_check("the package", package, FIELD(.not_first = "#"), call->err) ||
        !tool_check_names(call, STRLIST(call->arena, package, question, type)) ||
        !field_check(arena_printf(call->arena, "the answer to %s", question), answer, FIELD(.not_last = "\\"),
                     call->err))
        return NULL;
    return arena_printf(call->arena, "%s %s %s %s\n", package, question, type, answer);
}
