/* The states that give a file its whole content. */
#include <unistd.h>

#include "common/base/base64.h"
#include "common/base/encoding.h"
#include "common/base/utf8.h"
#include "common/value/merge.h"
#include "common/value/path.h"
#include "modules/exec/file/install.h"
#include "modules/states/file/settle.h"
#include "render/renderer.h"
#include "store/files/hash.h"
#include "store/files/url.h"

static const struct value *looked_up(struct call *call, const struct value *data, const char *kind,
                                     const struct value *keys, struct bytes delimiter)
{
    const struct value *paths = words_from(call->arena, keys);
    struct value *found = value_list(call->arena);

    for (size_t i = 0; i < paths->count; i++) {
        const struct value *one = value_at_path(data, paths->items[i]->text, delimiter);

        if (!one)
            return call_fail(call, "%s %s does not exist", kind, word_at(paths, i));
        if (keys->type != VALUE_LIST)
            return one;
        list_append(found, one);
    }
    return found;
}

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
    if (given->type == VALUE_MAP)
        return call_fail(call, "Contents specified by contents/contents_pillar/contents_grains is not a "
                               "string or list of strings, and is not binary data. SLS is likely malformed.");
    for (size_t i = 0; i < (is_list ? given->count : 1); i++) {
        const struct value *part = is_list ? given->items[i] : given;

        add_lines(&out, value_is_string(part) ? part->text : bytes_of(value_str(call->arena, part)));
    }
    while (!call_bool(call, "contents_newline") && out.len && out.data[out.len - 1] == '\n')
        out.len--;
    return value_from_buffer(call->arena, &out);
}

static struct value *inline_text(struct call *call, const char *path)
{
    struct bytes delimiter = call_bytes(call, "contents_delimiter");
    const struct value *given = call_given(call, "contents");

    if (call_given(call, "contents_pillar"))
        given = looked_up(call, call->host->pillar, "Pillar", call_value(call, "contents_pillar"), delimiter);
    else if (call_given(call, "contents_grains"))
        given = looked_up(call, call->host->grains, "Grain", call_value(call, "contents_grains"), delimiter);
    if (given && !value_truthy(given) && !call_bool(call, "allow_empty"))
        return call_fail(
            call,
            "The contents would be empty. Set allow_empty to True to allow the managed file to be empty.");

    struct value *text =
        given ? as_lines(call, given->type == VALUE_NULL ? value_text(call->arena, "") : given) : NULL;

    if (!text || !call_bool(call, "template"))
        return text;

    struct render_source source = {call->host, text->text, path, .saltenv = call_saltenv(call),
                                   .context = arguments_variables(call, path, NULL)};

    return source.context
               ? renderer_run_template(call->arena, &source,
                                       str_of(call->arena, call_value(call, "template")), call->err)
               : NULL;
}

static bool take_source(struct call *call, struct wanted_file *wanted)
{
    struct origin_request request = origin_arguments(call, "source", wanted->path);
    struct origin *origin = arena_alloc(call->arena, sizeof *origin);

    if (!origin_find(call, &request, origin))
        return false;
    wanted->origin = origin;
    if (value_is_text(call_value(call, "mode"), "keep"))
        wanted->perms.mode = origin->mode;
    if (!call_bool(call, "template"))
        return true;

    const struct value *variables = arguments_variables(call, wanted->path, origin->url);

    wanted->text =
        variables ? origin_render(call, origin, str_of(call->arena, call_value(call, "template")), variables)
                  : NULL;
    return wanted->text != NULL;
}

static bool encode(struct call *call, struct wanted_file *wanted)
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

/* The arguments that file.managed and file.serialize share. */
static bool describe(struct call *call, struct wanted_file *wanted)
{
    const char *backup = call_bool(call, "backup") ? str_of(call->arena, call_value(call, "backup"))
                                                   : call->host->config->backup_mode;

    *wanted = (struct wanted_file){path_absolute_argument(call, "name"),
                                   .folder_mode = -1,
                                   .makes_folders = call_bool(call, "makedirs"),
                                   .backs_up = str_is(backup, "minion") || str_is(backup, "both"),
                                   .check_cmd =
                                       call_bool(call, "check_cmd") ? call_cstring(call, "check_cmd") : NULL,
                                   .tmp_dir = call_cstring(call, "tmp_dir"),
                                   .tmp_ext = call_cstring(call, "tmp_ext")};
    return wanted->path && arguments_perms(call, "mode", &wanted->perms);
}

static struct value *not_created(struct call *call)
{
    const char *path = path_argument(call, "name");

    if (call_bool(call, "create") || path_type(path, true) == S_IFREG)
        return NULL;
    return state_good(call, "File %s is not present and is not set for creation", path);
}

static bool take_content(struct call *call, struct wanted_file *wanted)
{
    int ways = !!call_given(call, "contents") + !!call_given(call, "contents_pillar") +
               !!call_given(call, "contents_grains");

    if (ways && call_bool(call, "source"))
        return error_set(call->err, "'source' cannot be used in combination with 'contents', "
                                    "'contents_pillar', or 'contents_grains'");
    if (ways > 1)
        return error_set(call->err,
                         "Only one of 'contents', 'contents_pillar', and 'contents_grains' is permitted");
    if (wanted->keeps_content && file_exists(wanted->path))
        return true;
    if (call_bool(call, "source"))
        return take_source(call, wanted);
    wanted->text = ways ? inline_text(call, wanted->path) : NULL;
    return !ways || wanted->text;
}

struct value *file_managed(struct call *call)
{
    struct wanted_file wanted;
    struct value *result = not_created(call);

    if (result)
        return result;
    if (!describe(call, &wanted) ||
        !perms_read_mode(call->arena, call_value(call, "dir_mode"), &wanted.folder_mode, call->err))
        return NULL;
    wanted.keeps_content = !call_bool(call, "replace");
    wanted.replaces_link = !call_bool(call, "follow_symlinks");
    wanted.diffs_new_file = call_bool(call, "new_file_diff");
    if (!take_content(call, &wanted) || !encode(call, &wanted))
        return NULL;
    result = settle_file_as_state(call, &wanted);

    const char *cached = wanted.origin && !call_bool(call, "keep_source")
                             ? origin_cached(call, wanted.origin->url, call_saltenv(call))
                             : NULL;

    if (cached)
        unlink(cached);
    return result;
}

static struct value *convert(struct call *call, const char *function, const char *serializer,
                             const struct value *subject, struct value *options)
{
    struct value *args = WORDS(call->arena, serializer);

    list_append(args, subject);
    return call_other(call, function, args, options);
}

static struct value *serialized(struct call *call, const char *serializer, const struct value *data)
{
    const struct value *given = call_value(call, "serializer_opts");
    struct value *options = value_map(call->arena);

    if (str_is(serializer, "json")) {
        map_set_int(options, "indent", 2);
        map_set(options, "sort_keys", value_bool(true));
    } else if (str_is(serializer, "yaml")) {
        map_set(options, "default_flow_style", value_bool(false));
    }
    for (size_t i = 0; i < given->count; i++) {
        if (given->items[i]->type != VALUE_MAP)
            return call_fail(call, "serializer_opts must be a list of maps");
        map_update(options, given->items[i]);
    }

    struct value *text = convert(call, "slsutil.serialize", serializer, data, options);

    return value_is(text, VALUE_TEXT) && !str_is(serializer, "msgpack")
               ? value_printf(call->arena, "%s\n", text->text.data)
               : text;
}

/* If merging changes nothing, the file keeps its layout and comments. */
static const struct value *merged_with_file(struct call *call, const char *serializer,
                                            const struct value *data, struct wanted_file *wanted)
{
    struct bytes text;

    if (!file_read(call->arena, wanted->path, &text, call->err))
        return NULL;

    const struct value *old =
        convert(call, "slsutil.deserialize", serializer, value_string(call->arena, text), NULL);

    if (!old) {
        error_format_prefix(call->err, "Failed to deserialize existing data");
        return NULL;
    }
    if (old->type != VALUE_NULL && (old->type != VALUE_MAP || data->type != VALUE_MAP))
        return call_fail(call, "merge_if_exists needs a map, both in %s and as the dataset", wanted->path);
    if (old->type == VALUE_NULL)
        return data;

    struct value *merged = value_copy(call->arena, old);

    map_merge(merged, data, false);
    wanted->keeps_content = value_equal(merged, old);
    return merged;
}

struct value *file_serialize(struct call *call)
{
    const char *serializer = call_cstring(call, call_given(call, "formatter") ? "formatter" : "serializer");
    const struct value *data = call_given(call, "dataset");
    struct value *result = not_created(call);
    struct wanted_file wanted;

    if (result)
        return result;
    if (!data == !call_given(call, "dataset_pillar"))
        return call_fail(call, "Exactly one of 'dataset' and 'dataset_pillar' is needed");
    if (!data)
        data = looked_up(call, call->host->pillar, "Pillar", call_value(call, "dataset_pillar"), BYTES(":"));
    if (!data || !describe(call, &wanted))
        return NULL;

    struct buffer lower = {0};

    utf8_lower(&lower, bytes_of(serializer));
    serializer = buffer_finish(&lower, call->arena).data;
    if (call_bool(call, "merge_if_exists") && file_exists(wanted.path))
        data = merged_with_file(call, serializer, data, &wanted);
    wanted.text = data ? serialized(call, serializer, data) : NULL;
    return wanted.text && encode(call, &wanted) ? settle_file_as_state(call, &wanted) : NULL;
}

struct value *file_decode(struct call *call)
{
    const struct value *encoded = call_given(call, "encoded_data");
    struct wanted_file wanted = {path_absolute_argument(call, "name"), PERMS_ANY, -1};
    struct bytes raw;

    if (!encoded == !call_given(call, "contents_pillar"))
        return call_fail(call, "Exactly one of 'encoded_data' and 'contents_pillar' is needed");
    if (!encoded)
        encoded =
            looked_up(call, call->host->pillar, "Pillar", call_value(call, "contents_pillar"), BYTES(":"));
    if (!encoded || !wanted.path)
        return NULL;
    if (!value_is_string(encoded) || !base64_decode(call->arena, encoded->text, &raw))
        return call_fail(call, "The data is not base64");
    wanted.text = value_bytes(call->arena, raw);

    struct value *result = settle_file_as_state(call, &wanted);

    if (result && map_get(result_changes(result), "diff"))
        state_change_text(result, "diff", "Decoded");
    return result;
}

struct value *file_cached(struct call *call)
{
    struct origin_request request = origin_arguments(call, "name", NULL);
    struct origin origin;

    request.doubts_master = request.refetches = true;
    if (!origin_find(call, &request, &origin))
        return NULL;

    const char *path = origin_good_copy(call, &origin);

    if (path)
        return state_good(call, "File is already cached to %s", path);
    if (call_is_dry(call) && (download_is_url(origin.url) || salt_url_is(origin.url)))
        return state_pending(call, "File will be cached");

    const char *type = origin.hash_type ? origin.hash_type : call->host->config->hash_type;
    const char *before = origin_cached(call, origin.url, request.saltenv);
    const char *old = before ? hash_of_file(call->arena, before, type, call->err) : NULL;

    path = origin_fetch(call, &origin);
    if (!path || !origin_cached(call, origin.url, request.saltenv))
        return path ? state_good(call, "File %s is present on the minion", path) : NULL;

    const char *new = origin.hash ? origin.hash : hash_of_file(call->arena, path, type, call->err);
    struct value *result = state_good(call, "File is cached to %s", path);

    if (!new)
        return NULL;
    return str_is(old, new) ? result : state_change(result, "hash", old_and_new_text(call->arena, old, new));
}

struct value *file_not_cached(struct call *call)
{
    const char *path = origin_cached(call, call_cstring(call, "name"), call_saltenv(call));

    if (!path)
        return state_good(call, "The file is not cached");
    if (!call_is_dry(call) && !folder_remove(path, call->err))
        return NULL;
    return state_change(state_changed(call, "%s %s deleted", path, state_tense(call, "would be", "was")),
                        "deleted", value_bool(true));
}
