/*
 * The external pillar stack: a template lists YAML templates, each of which sees the data of those before it.
 */
#include <errno.h>
#include <glob.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/format/yaml.h"
#include "common/pattern/glob.h"
#include "common/value/path.h"
#include "common/value/print.h"
#include "fileserver/env_dirs.h"
#include "fileserver/seen_roots.h"
#include "pillar/ext/stack/merge.h"
#include "pillar/ext_pillar.h"
#include "render/jinja/jinja.h"
#include "render/jinja/tpl_vars.h"

struct stack_builder {
    struct compiler *compiler;
    struct host host; /* with Jinja's own defaults, whatever the options say */
    struct value *pillar;
    struct value *stack;
    const char *config_path;
    const char *directory;
    struct error *err;
};

static bool load_template(void *argument, struct arena *arena, UNUSED const char *saltenv, const char *name,
                          struct bytes *text, struct error *err)
{
    return file_read(arena, path_join(arena, ((struct stack_builder *)argument)->directory, name), text, err);
}

static const struct value *render(struct stack_builder *stacking, const char *path, struct value *pillar)
{
    const struct compiler *compiler = stacking->compiler;
    struct value *context = MAP_PICK(compiler->arena, compiler->config.values, "minion_id", "pillarenv");
    struct template_loader loader = {load_template, stacking};
    struct render_source source = {&stacking->host,
                                   .name = path,
                                   .context = context,
                                   .loader = &loader,
                                   .stack_config = stacking->config_path,
                                   .changed_context = value_map(compiler->arena)};

    stacking->host.pillar = pillar;
    map_set(context, "stack", stacking->stack);
    map_set_text(context, "ymlpath", path);
    if (!file_read(compiler->arena, path, &source.text, stacking->err))
        return NULL;

    const struct value *text =
        jinja_render(compiler->arena, &source, value_string(compiler->arena, source_without_bom(source.text)),
                     stacking->err);

    /* As after {% do stack.update(...) %}. */
    if (map_get(source.changed_context, "stack"))
        stacking->stack = map_get(source.changed_context, "stack");
    return text;
}

static bool add_file(struct stack_builder *stacking, const char *path)
{
    const struct value *text = render(stacking, path, stacking->pillar);
    struct value *data = text ? yaml_load(stacking->compiler->arena, text->text, path, stacking->err) : NULL;

    if (!data)
        return false;
    if (data->type != VALUE_MAP)
        return !value_truthy(data) ||
               error_set(stacking->err, "%s holds a %s, not a dictionary", path, value_type_name(data));
    stacking->stack = stack_merge(stacking->stack, data, stacking->err);
    return stacking->stack || error_prefix(stacking->err, "%s", path);
}

/* A grain may be part of the pattern, and so it must not lead out of the directory. */
static bool add_matching(struct stack_builder *stacking, struct bytes pattern)
{
    struct arena *arena = stacking->compiler->arena;
    struct bytes prefix = bytes_of(path_join(arena, stacking->directory, ""));
    bool is_absolute = bytes_starts_with(pattern, BYTES("/"));
    const char *within =
        is_absolute && !bytes_starts_with(pattern, prefix)
            ? NULL
            : tpl_vars_resolve(arena, BYTES(""), bytes_from(pattern, is_absolute ? prefix.len : 0));
    glob_t found = {0};

    if (!within)
        return error_set(stacking->err, "%s lists %.*s, which is outside its directory",
                         stacking->config_path, BYTES_ARGS(pattern));

    const char *whole = path_join(arena, stacking->directory, within);
    bool ok = glob(whole, GLOB_NOESCAPE, env_dirs_glob_stops, &found) != GLOB_ABORTED ||
              error_errno(stacking->err, "cannot list %s", whole);

    if (ok && !found.gl_pathc)
        ok = seen_roots_check_way(&stacking->compiler->config, whole, stacking->err);
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        /* A part such as ".*" matches "..". */
        if (!strstr(found.gl_pathv[i] + prefix.len - 1, "/../"))
            ok = add_file(stacking, found.gl_pathv[i]);
    }
    globfree(&found);
    return ok;
}

/* It renders to a YAML list, or to a name on each line. */
static bool add_config(struct stack_builder *stacking, const char *path)
{
    struct arena *arena = stacking->compiler->arena;
    enum root_status found = seen_roots_status(&stacking->compiler->config, path, stacking->err);
    struct error not_yaml;

    if (found >= ROOT_GONE)
        return false;
    if (found == ROOT_NEVER) {
        log_info("The stack %s does not exist, and adds nothing", path);
        return true;
    }
    stacking->config_path = path;
    stacking->directory = path_parent(arena, path);

    /* It chooses the files, as a top file does. */
    const struct value *text = render(stacking, path, stacking->compiler->pillar_to_match);
    const struct value *patterns = text ? yaml_load(arena, text->text, path, &not_yaml) : NULL;

    if (!text)
        return false;
    if (!value_is(patterns, VALUE_LIST))
        patterns = list_split(arena, text->text, BYTES("\n"));
    for (size_t i = 0; i < patterns->count; i++) {
        struct bytes pattern = bytes_trim(bytes_of(value_str(arena, patterns->items[i])));

        if (pattern.len && pattern.data[0] != '#' && !add_matching(stacking, pattern))
            return false;
    }
    return true;
}

/* `paths` is one, or a list. With `saltenv`, that takes the place of __env__ in each. */
static bool add_configs(struct stack_builder *stacking, const struct value *paths, const char *saltenv)
{
    struct arena *arena = stacking->compiler->arena;

    for (size_t i = 0; i < (value_is(paths, VALUE_LIST) ? paths->count : !value_is_none(paths)); i++) {
        const char *given = value_str(arena, paths->type == VALUE_LIST ? paths->items[i] : paths);
        struct bytes rest = bytes_of(given);
        struct buffer path = {0};
        struct bytes before;

        while (saltenv && bytes_cut(rest, BYTES(ANY_ENVIRONMENT), &before, &rest))
            buffer_printf(&path, "%.*s%s", BYTES_ARGS(before), saltenv);
        buffer_add(&path, saltenv ? before : rest);

        const char *whole = buffer_finish(&path, arena).data;

        if (strcmp(whole, given) != 0)
            compiler_note_environments(stacking->compiler, file_exists(whole));
        if (!add_config(stacking, whole))
            return false;
    }
    return true;
}

/* {"grains:KEY": {its value: paths}}, or likewise for pillar or opts. */
static bool add_selected(struct stack_builder *stacking, struct entry selector)
{
    const struct pillar_request *request = &stacking->compiler->request;
    const struct host *host = &stacking->host;
    const char *saltenv = request->pillarenv ? request->pillarenv
                          : request->saltenv ? request->saltenv
                                             : "base";
    struct bytes place;
    struct bytes key;
    bool has_key = bytes_cut(value_content(selector.key), BYTES(":"), &place, &key);
    const struct value *data = bytes_is(place, "pillar")   ? stacking->compiler->pillar_to_match
                               : bytes_is(place, "grains") ? host->grains
                               : bytes_is(place, "opts")   ? host->config->values
                                                           : NULL;

    if (!has_key || !data)
        return error_set(stacking->err, "'%.*s' must start with pillar:, grains: or opts:",
                         BYTES_ARGS(value_content(selector.key)));

    const struct value *found = value_at_path(data, key, BYTES(":"));
    const struct value *paths = map_find(selector.value, found ? found : value_null());

    if (!paths && value_is_text(found, saltenv))
        paths = map_get(selector.value, ANY_ENVIRONMENT);
    if (paths && strstr(saltenv, ".."))
        return error_set(stacking->err, "the environment '%s' cannot be part of a path", saltenv);
    if (value_is_text(selector.key, "opts:pillarenv") || value_is_text(selector.key, "opts:saltenv"))
        compiler_note_environments(stacking->compiler,
                                   value_is_text(found, saltenv) && paths &&
                                       !strstr(value_str(host->arena, paths), ANY_ENVIRONMENT));
    return add_configs(stacking, paths, saltenv);
}

static struct value *read_source(struct compiler *compiler, const struct value *settings,
                                 const struct value *pillar, struct error *err)
{
    struct config config = compiler->config;
    struct stack_builder stacking = {compiler, compiler->host, (struct value *)pillar,
                                     value_map(compiler->arena), .err = err};
    bool ok = !glob_has_wildcards(bytes_of(compiler->request.id)) ||
              error_set(err, "the minion's id would match the files of others");

    config.allow_undefined = true;
    config.jinja_env = value_map(compiler->arena);
    config.jinja_trim_blocks = config.jinja_lstrip_blocks = false;
    stacking.host.config = &config;
    if (settings->type != VALUE_MAP)
        ok = ok && add_configs(&stacking, settings, NULL);
    for (size_t i = 0; ok && settings->type == VALUE_MAP && i < settings->count; i++)
        ok = add_selected(&stacking, settings->entries[i]);
    return ok ? stacking.stack : NULL;
}

const struct ext_pillar ext_pillar_stack = {"stack", read_source, .matches = true};
