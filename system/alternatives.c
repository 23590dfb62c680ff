#include "system/alternatives.h"

#include "common/base/file.h"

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

const char *alternative_display(struct call *call, const char *name)
{
    return TOOL_OUTPUT(call, PROGRAM, "--display", name);
}
