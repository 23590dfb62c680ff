#include "system/kmod.h"

#include <sys/utsname.h>

#include "system/line_file.h"

/* Salt's file, so that what it listed is still found. */
#define BOOT_LIST "/etc/modules-load.d/salt_managed.conf"

const char *kmod_canonical(struct arena *arena, const char *name)
{
    return str_translated(arena, name, '-', '_');
}

/* The first word of each line; or of a list of files, each module's name. */
static struct value *names_in(struct call *call, const char *path)
{
    const struct line_file *list = line_file_load(call->arena, path, call->err);
    struct value *names = value_list(call->arena);

    for (size_t i = 0; list && i < list->lines->count; i++) {
        if (*line_file_code(list, i))
            list_append_text(
                names,
                kmod_canonical(call->arena,
                               str_before(call->arena,
                                          basename(str_before(call->arena, line_file_code(list, i), " :")),
                                          ".")));
    }
    return list ? strlist_distinct(names) : NULL;
}

static struct value *names_of_kernel(struct call *call, const char *file)
{
    struct utsname system;

    uname(&system);
    return names_in(call, arena_printf(call->arena, "/lib/modules/%s/%s", system.release, file));
}

struct value *kmod_list_loaded(struct call *call)
{
    return names_in(call, "/proc/modules");
}

struct value *kmod_list_persistent(struct call *call)
{
    return names_in(call, BOOT_LIST);
}

struct value *kmod_list_available(struct call *call)
{
    struct value *names = names_of_kernel(call, "modules.dep");
    const struct value *built_in = names ? names_of_kernel(call, "modules.builtin") : NULL;

    if (!built_in)
        return NULL;
    list_extend(names, built_in);
    return strlist_distinct(names);
}

bool kmod_is_loaded(struct call *call, const char *name)
{
    const struct value *loaded = kmod_list_loaded(call);
    const struct value *built_in = names_of_kernel(call, "modules.builtin");

    name = kmod_canonical(call->arena, name);
    return (loaded && strlist_has(loaded, name)) || (built_in && strlist_has(built_in, name));
}

/* An alias, such as fs-xfs, is never listed itself. */
static bool is_loaded_by_alias(struct call *call, const char *name)
{
    const char *resolved = TOOL_OUTPUT(call, "modprobe", "--resolve-alias", name);
    const struct value *names = strlist_split_at(call->arena, resolved ? resolved : "", "\n");

    for (size_t i = 0; i < names->count; i++) {
        if (kmod_is_loaded(call, strlist_at(names, i)))
            return true;
    }
    return false;
}

/* modprobe also succeeds where a rule such as `install NAME /bin/true` bars the module. */
bool kmod_set_loaded(struct call *call, const char *name, bool loaded)
{
    return tool_check_name(call, name) && TOOL_OUTPUT(call, "modprobe", loaded ? NULL : "--remove", name) &&
           (kmod_is_loaded(call, name) == loaded || (loaded && is_loaded_by_alias(call, name)) ||
            error_set(call->err, "modprobe succeeded, but it is %s loaded", loaded ? "not" : "still"));
}

bool kmod_set_persistent(struct call *call, const char *name, bool persistent, bool comments, bool test,
                         bool *changed)
{
    struct line_file *list = line_file_load(call->arena, BOOT_LIST, call->err);
    bool is_listed = false;

    if (!list || !field_check("the name of the module", name,
                              FIELD(.is_word = true, .never = "#;", .not_first = "-"), call->err))
        return false;
    for (size_t i = list->lines->count; i-- > 0;) {
        if (!str_is(kmod_canonical(call->arena, line_file_code(list, i)), kmod_canonical(call->arena, name)))
            continue;
        is_listed = true;
        if (!persistent && comments)
            line_file_set(list, i, arena_printf(call->arena, "#%s", line_file_line(list, i)));
        else if (!persistent)
            line_file_remove(list, i, i + 1);
    }
    if (persistent && !is_listed)
        line_file_append(list, name);
    *changed = line_file_changed(list);
    return test || line_file_save(call, list);
}
