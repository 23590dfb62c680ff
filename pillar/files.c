#include "pillar/files.h"

#include <errno.h>

#include "common/value/print.h"
#include "fileserver/seen_roots.h"
#include "pillar/sls.h"
#include "render/top.h"

/* Gives the rendered file. */
static const struct value *add_top_file(const struct tree *tree, const char *saltenv,
                                        const struct tree_file *file, struct value *top, struct error *err)
{
    const struct value *rendered = tree_render(tree, saltenv, file, NULL, NULL, err);

    if (rendered && !top_add(top, rendered, err)) {
        error_format_prefix(err, "%s", file->name);
        return NULL;
    }
    return rendered;
}

static bool add_included_top(const struct tree *tree, const struct tree_environment *environment,
                             const char *sls, struct value *top, struct error *err)
{
    struct tree_file file;
    const struct value *rendered = tree_read_sls(tree->compiler->arena, environment, sls, &file, err)
                                       ? add_top_file(tree, environment->name, &file, top, err)
                                       : NULL;

    return rendered &&
           (!value_truthy(map_get(rendered, "include")) ||
            error_set(err, "%s has an include, which only a top file itself may have", file.name));
}

static void add_included_tops(const struct tree *tree, const struct tree_environment *environment,
                              const struct value *names, struct value *top)
{
    struct arena *arena = tree->compiler->arena;
    struct error err;

    if (value_truthy(names) && names->type != VALUE_LIST)
        compiler_report(tree->compiler, "The include of the top file of '%s' is not a list",
                        environment->name);
    for (size_t i = 0; value_is(names, VALUE_LIST) && i < names->count; i++) {
        const char *sls = value_str(arena, names->items[i]);

        if (!add_included_top(tree, environment, sls, top, &err))
            compiler_report_cause(tree->compiler, arena_printf(arena, "Rendering Top file %s", sls), &err);
    }
}

/* False if there is none. */
static bool add_main_top(const struct tree *tree, const struct tree_environment *environment,
                         struct value *top)
{
    struct compiler *compiler = tree->compiler;
    const char *name = tree_top_name(compiler, environment->name);
    struct tree_file file;
    struct error err;
    bool found = tree_read(compiler->arena, environment, name, &file, &err);
    const struct value *rendered = found ? add_top_file(tree, environment->name, &file, top, &err) : NULL;

    if (rendered)
        add_included_tops(tree, environment, map_get(rendered, "include"), top);
    else if (found || err.code != ENOENT)
        compiler_report_cause(compiler, arena_printf(compiler->arena, "Rendering Primary Top file %s", name),
                              &err);
    return found || err.code != ENOENT;
}

/* Without any top file the pillar is empty, which is right only where there never was one. */
static void check_not_gone(struct compiler *compiler, struct bytes paths, bool has_top)
{
    struct error err;

    if (paths.len && !seen_roots_check(&compiler->config, paths.data, has_top, &err))
        compiler_report_cause(compiler, "Finding the Top file", &err);
}

static void add_top_paths(struct buffer *paths, const struct tree *tree,
                          const struct tree_environment *environment)
{
    for (const struct root *root = environment->roots; tree->whole && root; root = root->next) {
        if (root->dir)
            buffer_printf(paths, "%s %s/%s", paths->len ? " or" : "the top file", root->dir,
                          tree_top_name(tree->compiler, environment->name));
    }
}

/* The one environment whose top file is read, or NULL for all. */
static const char *only_environment(const struct compiler *compiler)
{
    if (compiler->request.pillarenv || strcmp(compiler->config.pillar_source_merging_strategy, "none") != 0)
        return compiler->request.pillarenv;
    return compiler->request.saltenv ? compiler->request.saltenv : "base";
}

struct value *files_top(const struct tree *tree)
{
    const char *only = only_environment(tree->compiler);
    struct value *top = value_map(tree->compiler->arena);
    struct host *host = &tree->compiler->host;
    struct value *whole = host->pillar;
    struct buffer paths = {0};
    bool has_top = false;

    host->pillar = tree->compiler->pillar_to_match;
    for (const struct tree_environment *each = tree->environments; each; each = each->next) {
        if (only && strcmp(only, each->name) != 0)
            continue;
        has_top |= add_main_top(tree, each, top);
        add_top_paths(&paths, tree, each);
    }
    host->pillar = whole;
    check_not_gone(tree->compiler, buffer_finish(&paths, top->arena), has_top);
    return top;
}

static struct value *in_env_order(const struct compiler *compiler, const struct value *matches)
{
    const struct value *order = compiler->config.env_order;
    struct value *ordered = value_map(compiler->arena);

    for (size_t i = 0; i < order->count; i++) {
        if (map_find(matches, order->items[i]))
            map_put(ordered, order->items[i], value_null());
    }
    map_update(ordered, matches);
    return ordered;
}

void files_merge(const struct tree *tree, const struct value *top, struct value *pillar)
{
    struct compiler *compiler = tree->compiler;
    const char *only = compiler->request.pillarenv;
    struct target_subject subject = {compiler->request.id, compiler->host.grains, compiler->pillar_to_match};
    struct error err;
    const struct value *matches =
        top_matches(compiler->arena, only ? MAP_PICK(compiler->arena, top, only) : top, &subject,
                    compiler->config.nodegroups, &err);

    if (!matches) {
        compiler_report_cause(compiler, "Matching the Top file", &err);
        return;
    }
    matches = in_env_order(compiler, matches);
    for (size_t i = 0; i < matches->count; i++) {
        const char *saltenv = matches->entries[i].key->text.data;
        struct tree_environment *environment = tree_environment(tree, saltenv);

        if (environment)
            sls_merge_all(tree, environment, matches->entries[i].value, pillar);
        else if (tree->whole && strcmp(saltenv, "base") != 0)
            compiler_report(compiler,
                            "The top file names the pillar environment '%s', which pillar_roots lacks",
                            saltenv);
    }
}
