#include "modules/exec/alternatives.h"

#include "common/base/file.h"
#include "system/file/path.h"

/* Red Hat has it under this name too. Both show "PATH - priority N", with a family between them there. */
#define PROGRAM "update-alternatives"

bool alternative_read(struct call *call, const char *name, struct alternative *alternative)
{
    struct process_result shown;

    if (!tool_check_name(call, name) ||
        !tool_run(call, &(struct tool){STRLIST(call->arena, PROGRAM, "--display", name)}, &shown))
        return false;

    const struct value *lines = strlist_split_at(call->arena, shown.out.data, "\n");

    *alternative = (struct alternative){
        path_link_target(call->arena, path_join(call->arena, "/etc/alternatives", name)),
        strstr(strlist_at(lines, 0) + strcspn(strlist_at(lines, 0), " "), "auto"), value_map(call->arena)};
    for (size_t i = 0; i < lines->count; i++) {
        const char *priority = strrchr(strlist_at(lines, i), ' ');
        struct bytes path;
        struct bytes rest;

        if (*strlist_at(lines, i) == '/' && bytes_cut(lines->items[i]->text, BYTES(" - "), &path, &rest))
            map_set_text(alternative->priorities, arena_copy(call->arena, path), priority + 1);
    }
    return true;
}

const char *alternative_change(struct call *call, const char *verb)
{
    const char *name = call_cstring(call, "name");

    if (!tool_check_name(call, name))
        return NULL;
    if (str_is(verb, "install") &&
        !tool_check_path(call, NULL, path_parent(call->arena, call_cstring(call, "link"))))
        return NULL;
    if (str_is(verb, "install"))
        return TOOL_OUTPUT(call, PROGRAM, "--install", call_cstring(call, "link"), name,
                           call_cstring(call, "path"), call_cstring(call, "priority"));
    return TOOL_OUTPUT(call, PROGRAM, arena_printf(call->arena, "--%s", verb), name,
                       str_is(verb, "auto") ? NULL : call_cstring(call, "path"));
}

static struct value *alternatives_change(struct call *call)
{
    return text_or_failure(call, alternative_change(call, call->function->name));
}

static struct value *alternatives_display(struct call *call)
{
    return text_or_failure(call, TOOL_OUTPUT(call, PROGRAM, "--display", call_cstring(call, "name")));
}

static struct value *alternatives_ask(struct call *call)
{
    struct alternative alternative;

    if (!alternative_read(call, call_cstring(call, "name"), &alternative))
        return NULL;
    if (str_is(call->function->name, "check_exists"))
        return value_bool(map_get(alternative.priorities, call_cstring(call, "path")));
    if (str_is(call->function->name, "check_installed"))
        return value_bool(str_is(alternative.current, call_cstring(call, "path")));
    return alternative.current ? value_text(call->arena, alternative.current) : value_bool(false);
}

#define NAME REQUIRED("name", PARAM_CSTRING)

static const struct function functions[] = {
    {"auto", alternatives_change, PARAMS(NAME), "Let the highest priority decide."},
    {"check_exists", alternatives_ask, PARAMS(ALTERNATIVE_PATH),
     "Say whether a path is among the alternatives."},
    {"check_installed", alternatives_ask, PARAMS(ALTERNATIVE_PATH), "Say whether a path is the one in use."},
    {"display", alternatives_display, PARAMS(NAME), "Show the alternatives for a name."},
    {"install", alternatives_change, PARAMS(ALTERNATIVE_INSTALL), "Add an alternative."},
    {"remove", alternatives_change, PARAMS(ALTERNATIVE_PATH), "Remove an alternative."},
    {"set", alternatives_change, PARAMS(ALTERNATIVE_PATH), "Choose an alternative."},
    {"show_current", alternatives_ask, PARAMS(NAME), "Return the path that is in use, or False."},
    {0},
};

const struct module exec_alternatives = {"alternatives", functions};
