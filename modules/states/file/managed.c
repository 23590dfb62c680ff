/* The states that give a file its whole content (file.managed, decode), and file.cached. */

#include "common/base/base64.h"
#include "common/base/utf8.h"
#include "common/value/change.h"
#include "fileserver/hash.h"
#include "fileserver/url.h"
#include "modules/states/file/ensure.h"
#include "render/renderer.h"
#include "system/file/attributes.h"
#include "system/file/install.h"

static void add_lines(struct buffer *out, struct bytes text)
{
    for (struct bytes line; utf8_take_line(&text, &line);) {
        buffer_add(out, line);
        buffer_add_char(out, '\n');
    }
}

/* Text or a list of texts, with every line ended alike. Bytes stay as they are. */
static struct value *as_lines(struct call *call, const struct value *given)
{
    bool is_list = given->type == VALUE_LIST;
    struct buffer out = {0};

    if (given->type == VALUE_BYTES)
        return value_copy(call->arena, given);
    if (is_list && !given->count)
        return call_fail(call, "The contents are an empty list");
    for (size_t i = 0; i < (is_list ? given->count : 1); i++) {
        const struct value *part = is_list ? given->items[i] : given;

        add_lines(&out, value_is_string(part) ? part->text : bytes_of(value_str(call->arena, part)));
    }
    while (!call_bool(call, "contents_newline") && out.len && out.data[out.len - 1] == '\n')
        out.len--;
    return value_from_buffer(call->arena, &out);
}

/*
 * Several keys' values are joined as they are, so a value that ends in a newline is followed by an empty
 * line.
 */
static const struct value *looked_up(struct call *call, const struct value *data, const char *kind,
                                     const char *param)
{
    if (call_lists_none(call, param))
        return call_fail(call, "'%s' names no key", param);

    const struct value *keys = call_value(call, param);
    const struct value *found =
        arguments_look_up(call, data, kind, keys, call_bytes(call, "contents_delimiter"));

    return found && keys->type == VALUE_LIST
               ? value_text(call->arena, strlist_join(strlist_from(call->arena, found), "\n"))
               : found;
}

static bool take_inline_text(struct call *call, struct file_spec *spec)
{
    const struct value *given = call_given(call, "contents_pillar")
                                    ? looked_up(call, call->host->pillar, "Pillar", "contents_pillar")
                                : call_given(call, "contents_grains")
                                    ? looked_up(call, call->host->grains, "Grain", "contents_grains")
                                    : call_value(call, "contents");

    if (given && !value_truthy(given) && !call_bool(call, "allow_empty"))
        return error_set(call->err, "The contents are empty, and allow_empty is False");
    /* A key without a value does not empty the file. */
    if (value_is_none(given))
        return given != NULL;
    spec->text = as_lines(call, given);
    if (!spec->text || !call_bool(call, "template") || content_is_binary(spec->text->text))
        return spec->text != NULL;

    struct render_source source = {call->host, spec->text->text, spec->path, .saltenv = fetch_saltenv(call),
                                   .context = arguments_variables(call, spec->path, NULL)};

    spec->text = source.context
                     ? renderer_run_template(call->arena, &source,
                                             str_of(call->arena, call_value(call, "template")), call->err)
                     : NULL;
    return spec->text || hide_quoted_lines(call, spec->path);
}

static bool take_content(struct call *call, struct file_spec *spec)
{
    int ways = !!call_given(call, "contents") + !!call_given(call, "contents_pillar") +
               !!call_given(call, "contents_grains");

    if (ways && call_bool(call, "source"))
        return error_set(call->err, "source excludes contents, contents_pillar and contents_grains");
    if (ways && value_is_text(call_value(call, "mode"), "keep"))
        return error_set(call->err, "mode: keep needs a source to take the mode from");
    if (ways > 1)
        return error_set(call->err, "contents, contents_pillar and contents_grains exclude each other");
    if (spec->keeps_content && file_exists(spec->path))
        return true;
    if (!call_bool(call, "source"))
        return !ways || (take_inline_text(call, spec) && file_spec_encode(call, spec));

    struct file_source_request request = file_source_arguments(call, "source", spec->path);

    return file_spec_set_source(call, spec, &request, "mode");
}

struct value *file_managed(struct call *call)
{
    struct file_spec spec;
    struct value *result = file_spec_not_created(call);

    if (result)
        return result;
    if (!file_spec_read(call, &spec) || !file_spec_read_copy(call, &spec))
        return NULL;
    spec.flags = call_cstring(call, "attrs");
    if (spec.flags && !attributes_check_flags(spec.flags, call->err))
        return NULL;
    return take_content(call, &spec) ? ensure_file_state(call, &spec) : NULL;
}

struct value *file_decode(struct call *call)
{
    const struct value *encoded = call_bool(call, "encoded_data") ? call_value(call, "encoded_data") : NULL;
    struct file_spec spec = {path_absolute_argument(call, "name"), PERMS_ANY, -1, .keeps_inode = true};
    struct bytes raw;

    if (!encoded == !call_given(call, "contents_pillar"))
        return call_fail(call, "Exactly one of 'encoded_data' and 'contents_pillar' is needed");
    if (!encoded)
        encoded = arguments_look_up(call, call->host->pillar, "Pillar", call_value(call, "contents_pillar"),
                                    BYTES(":"));
    if (!encoded || !spec.path)
        return NULL;
    if (!value_is_string(encoded) || !base64_decode(call->arena, encoded->text, &raw))
        return call_fail(call, "The data is not base64");
    spec.text = value_bytes(call->arena, raw);

    struct value *result = ensure_file_state(call, &spec);

    if (result && map_get(result_changes(result), "diff"))
        state_change_text(result, "diff", "Decoded");
    return result;
}

struct value *file_cached(struct call *call)
{
    struct file_source_request request = file_source_arguments(call, "name", NULL);
    struct file_source source;

    request.verifies_master = request.refetches = true;
    if (!file_source_find(call, &request, &source))
        return NULL;

    const char *path = file_source_good_copy(call, &source);

    if (path)
        return state_good(call, "File is already cached to %s", path);
    if (call_is_test(call) && (download_is_url(source.url) || salt_url_is(source.url)))
        return state_pending(call, "File will be cached");

    const char *type = source.hash_type ? source.hash_type : call->host->config->hash_type;
    const char *before = file_source_cached(call, source.url, request.saltenv);
    const char *old = before ? hash_of_file(call->arena, before, type, call->err) : NULL;

    path = file_source_fetch(call, &source);
    if (!path || !file_source_cached(call, source.url, request.saltenv))
        return path ? state_good(call, "%s is a local file, and needs no caching", path) : NULL;

    const char *new = source.hash ? source.hash : hash_of_file(call->arena, path, type, call->err);
    struct value *result = state_good(call, "File is cached to %s", path);

    if (!new)
        return NULL;
    return str_is(old, new) ? result
                            : state_change(result, "hash", change_old_new_text(call->arena, old, new));
}

struct value *file_not_cached(struct call *call)
{
    const char *path = file_source_cached(call, call_cstring(call, "name"), fetch_saltenv(call));

    if (!path)
        return state_good(call, "The file is not cached");
    if (!call_is_test(call) && !dir_remove(path, call->err))
        return NULL;
    return state_change(state_changed(call, "%s %s deleted", path, state_tense(call, "would be", "was")),
                        "deleted", value_bool(true));
}
