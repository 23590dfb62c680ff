/*
 * The external pillar file_tree: each file under hosts/ID or nodegroups/NAME is a key, and holds its value.
 */
#include "common/base/file.h"
#include "common/config/identity.h"
#include "common/pattern/glob.h"
#include "common/value/path.h"
#include "common/value/print.h"
#include "fileserver/seen_roots.h"
#include "pillar/ext_pillar.h"
#include "pillar/tree.h"
#include "render/renderer.h"

static const char *const known_settings[] = {
    "root_dir", "follow_dir_links", "keep_newline", "template", "render_default", "debug", NULL};

struct file_tree_reader {
    struct compiler *compiler;
    const struct value *settings;
    struct value *data;
    struct error *err;
};

static bool keeps_newline(const struct file_tree_reader *reading, struct bytes name)
{
    const struct value *globs = map_get(reading->settings, "keep_newline");

    if (!value_is(globs, VALUE_LIST))
        return value_truthy(globs);
    for (size_t i = 0; i < globs->count; i++) {
        if (glob_matches(bytes_of(value_str(reading->compiler->arena, globs->items[i])), name))
            return true;
    }
    return false;
}

static const struct value *content_of(const struct file_tree_reader *reading, const char *dir,
                                      struct bytes name)
{
    struct arena *arena = reading->compiler->arena;
    struct render_source source = {&reading->compiler->host, .name = path_join(arena, dir, name.data)};

    if (!file_read(arena, source.name, &source.text, reading->err))
        return NULL;
    if (bytes_ends_with(source.text, BYTES("\n")) && !keeps_newline(reading, name))
        source.text = value_string(arena, bytes_slice(source.text, 0, source.text.len - 1))->text;
    if (!value_truthy(map_get(reading->settings, "template")))
        return value_string(arena, source.text);
    return renderer_run(arena, &source, map_cstring(reading->settings, "render_default"), reading->err);
}

static bool read_dir(const struct file_tree_reader *reading, const char *dir)
{
    struct arena *arena = reading->compiler->arena;
    bool follow = value_truthy(map_get(reading->settings, "follow_dir_links"));
    struct root root = {dir, .links = follow ? LINKS_TRUSTED : LINKS_CONFINED};
    const struct value *dirs = root_list(&root, arena, LISTING_DIRS, "", reading->err);
    const struct value *files = dirs ? root_list(&root, arena, LISTING_FILES, "", reading->err) : NULL;

    if (!files || !seen_roots_check_way(&reading->compiler->config, dir, reading->err))
        return false;
    for (size_t i = 0; i < dirs->count; i++)
        map_merge(reading->data, value_under_path(arena, dirs->items[i]->text, BYTES("/"), value_map(arena)),
                  false);
    for (size_t i = 0; i < files->count; i++) {
        const struct value *content = content_of(reading, dir, files->items[i]->text);

        if (!content)
            return false;
        map_merge(reading->data, value_under_path(arena, files->items[i]->text, BYTES("/"), content), false);
    }
    return true;
}

static bool read_root(const struct file_tree_reader *reading, const char *root_dir,
                      const struct value *groups)
{
    struct arena *arena = reading->compiler->arena;
    const char *id = reading->compiler->request.id;

    if (seen_roots_status(&reading->compiler->config, root_dir, reading->err) >= ROOT_GONE)
        return false;
    for (size_t i = 0; i < groups->count; i++) {
        if (!read_dir(reading,
                      arena_printf(arena, "%s/nodegroups/%s", root_dir, value_str(arena, groups->items[i]))))
            return false;
    }
    return !identity_valid(bytes_of(id)) ||
           read_dir(reading, arena_printf(arena, "%s/hosts/%s", root_dir, id));
}

/* A relative root_dir is within each directory of the pillarenv. */
static bool read_roots(const struct file_tree_reader *reading, const char *root_dir,
                       const struct value *groups)
{
    struct compiler *compiler = reading->compiler;

    if (*root_dir == '/')
        return (dir_exists(root_dir) || error_set(reading->err, "there is no directory %s", root_dir)) &&
               read_root(reading, root_dir, groups);
    if (!compiler->request.pillarenv)
        return error_set(reading->err, "root_dir is relative, but no pillarenv is set");

    struct tree tree = tree_of_roots(compiler);
    const struct tree_environment *environment = tree_environment(&tree, compiler->request.pillarenv);

    for (const struct root *root = environment ? environment->roots : NULL; root; root = root->next) {
        if (root->fault)
            return error_set(reading->err, "%s", root->fault);
        if (!read_root(reading, path_join(compiler->arena, root->dir, root_dir), groups))
            return false;
    }
    return true;
}

static bool check_settings(struct arena *arena, const struct value *settings, struct error *err)
{
    if (!map_cstring(settings, "root_dir"))
        return error_set(err, "it needs the setting root_dir");

    const struct value *other = map_other_key(settings, known_settings);

    return !other || error_set(err, "Brine does not implement the setting %s", value_str(arena, other));
}

static struct value *read_source(struct compiler *compiler, const struct value *settings,
                                 const struct value *pillar UNUSED, struct error *err)
{
    struct file_tree_reader reading = {compiler, settings, value_map(compiler->arena), err};
    const struct value *groups =
        check_settings(compiler->arena, settings, err) ? compiler_nodegroups(compiler, err) : NULL;

    return groups && read_roots(&reading, map_cstring(settings, "root_dir"), groups) ? reading.data : NULL;
}

const struct ext_pillar ext_pillar_file_tree = {"file_tree", read_source, .matches = true};
