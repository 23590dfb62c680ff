#include "modules/states/file/wanted.h"

#include "common/base/encoding.h"

struct value *wanted_not_created(struct call *call)
{
    const char *path = path_argument(call, "name");

    if (call_bool(call, "create") || path_type(path, true) == S_IFREG)
        return NULL;
    return state_good(call, "File %s is not present and is not set for creation", path);
}

bool wanted_describe(struct call *call, struct wanted_file *wanted)
{
    *wanted = (struct wanted_file){path_absolute_argument(call, "name"),
                                   .dir_mode = -1,
                                   .makes_dirs = call_bool(call, "makedirs"),
                                   .check_cmd =
                                       call_bool(call, "check_cmd") ? call_cstring(call, "check_cmd") : NULL,
                                   .tmp_dir = call_cstring(call, "tmp_dir"),
                                   .tmp_ext = call_cstring(call, "tmp_ext")};
    return wanted->path && arguments_perms(call, "mode", &wanted->perms) &&
           perms_read_mode(call->arena, call_value(call, "dir_mode"), &wanted->dir_mode, call->err);
}

bool wanted_describe_copy(struct call *call, struct wanted_file *wanted)
{
    static const char *const context_keys[] = {"seuser", "serole", "setype", "serange", NULL};

    wanted->keeps_content = !call_bool(call, "replace");
    wanted->replaces_link = !call_bool(call, "follow_symlinks");
    wanted->diffs_new_file = call_bool(call, "new_file_diff");
    wanted->drops_source = !call_bool(call, "keep_source");
    wanted->ignore = diff_ignore_arguments(call);
    wanted->context = call_bool(call, "selinux") ? call_value(call, "selinux") : NULL;
    return !wanted->context || !map_other_key(wanted->context, context_keys) ||
           error_set(call->err, "selinux takes only seuser, serole, setype and serange");
}

bool wanted_take_source(struct call *call, struct wanted_file *wanted,
                        const struct file_source_request *request, const char *mode_name)
{
    struct arena *arena = call->arena;
    struct file_source *file_source = arena_alloc(arena, sizeof *file_source);

    if (!file_source_find(call, request, file_source))
        return false;
    wanted->file_source = file_source;
    if (value_is_text(call_value(call, mode_name), "keep"))
        wanted->perms.mode = file_source->mode;
    if (!call_bool(call, "template"))
        return true;

    const char *local =
        str_starts(file_source->url, "file://") ? file_source->url + strlen("file://") : file_source->url;

    if (*local == '/' && str_is(path_canonical(arena, local), path_canonical(arena, wanted->path)))
        return error_set(call->err, "Source file cannot be the same as destination");

    const struct value *variables = arguments_variables(call, wanted->path, file_source->url);

    wanted->text = variables ? file_source_render(call, file_source,
                                                  str_of(arena, call_value(call, "template")), variables)
                             : NULL;
    return wanted->text && wanted_encode(call, wanted);
}

bool wanted_encode(struct call *call, struct wanted_file *wanted)
{
    const char *encoding = call_cstring(call, "encoding");
    struct bytes text = value_content(wanted->text);

    if (!encoding || !value_is(wanted->text, VALUE_TEXT))
        return true;
    if (!encoding_encode(call->arena, &text, encoding, call_cstring(call, "encoding_errors"), call->err))
        return false;
    wanted->text = value_bytes(call->arena, text);
    return true;
}
