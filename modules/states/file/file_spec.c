#include "modules/states/file/file_spec.h"

#include "common/base/encoding.h"

struct value *file_spec_not_created(struct call *call)
{
    const char *path = path_argument(call, "name");

    if (call_bool(call, "create") || path_type(path, true) == S_IFREG)
        return NULL;
    return state_good(call, "File %s is not present and is not set for creation", path);
}

bool file_spec_read(struct call *call, struct file_spec *spec)
{
    *spec =
        (struct file_spec){path_absolute_argument(call, "name"),
                           .dir_mode = -1,
                           .makes_dirs = call_bool(call, "makedirs"),
                           .check_cmd = call_bool(call, "check_cmd") ? call_cstring(call, "check_cmd") : NULL,
                           .tmp_dir = call_cstring(call, "tmp_dir"),
                           .tmp_ext = call_cstring(call, "tmp_ext")};
    return spec->path && arguments_perms(call, "mode", &spec->perms) &&
           perms_read_mode(call->arena, call_value(call, "dir_mode"), &spec->dir_mode, call->err);
}

bool file_spec_read_copy(struct call *call, struct file_spec *spec)
{
    static const char *const context_keys[] = {"seuser", "serole", "setype", "serange", NULL};

    spec->keeps_content = !call_bool(call, "replace");
    spec->replaces_link = !call_bool(call, "follow_symlinks");
    spec->diffs_new_file = call_bool(call, "new_file_diff");
    spec->drops_source = !call_bool(call, "keep_source");
    spec->ignore = diff_ignore_arguments(call);
    spec->context = call_bool(call, "selinux") ? call_value(call, "selinux") : NULL;
    return !spec->context || !map_other_key(spec->context, context_keys) ||
           error_set(call->err, "selinux takes only seuser, serole, setype and serange");
}

bool file_spec_set_source(struct call *call, struct file_spec *spec,
                          const struct file_source_request *request, const char *mode_name)
{
    struct arena *arena = call->arena;
    struct file_source *source = arena_alloc(arena, sizeof *source);

    if (!file_source_find(call, request, source))
        return false;
    spec->source = source;
    if (value_is_text(call_value(call, mode_name), "keep"))
        spec->perms.mode = source->mode;
    if (!call_bool(call, "template"))
        return true;

    const char *local = str_starts(source->url, "file://") ? source->url + strlen("file://") : source->url;

    if (*local == '/' && str_is(path_canonical(arena, local), path_canonical(arena, spec->path)))
        return error_set(call->err, "Source file cannot be the same as destination");

    const struct value *variables = arguments_variables(call, spec->path, source->url);

    spec->text =
        variables ? file_source_render(call, source, str_of(arena, call_value(call, "template")), variables)
                  : NULL;
    return spec->text && file_spec_encode(call, spec);
}

bool file_spec_encode(struct call *call, struct file_spec *spec)
{
    const char *encoding = call_cstring(call, "encoding");
    struct bytes text = value_content(spec->text);

    if (!encoding || !value_is(spec->text, VALUE_TEXT))
        return true;
    if (!encoding_encode(call->arena, &text, encoding, call_cstring(call, "encoding_errors"), call->err))
        return false;
    spec->text = value_bytes(call->arena, text);
    return true;
}
