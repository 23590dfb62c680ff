#include "pillar/tree.h"

#include <errno.h>

#include "common/pattern/glob.h"
#include "common/value/print.h"
#include "fileserver/env_dirs.h"
#include "fileserver/url.h"
#include "render/renderer.h"

#define SLS_SUFFIX BYTES(".sls")
#define INIT_SUFFIX BYTES("/init.sls")

struct tree_environment *tree_environment(const struct tree *tree, const char *saltenv)
{
    struct tree_environment *environment = tree->environments;

    while (environment && strcmp(environment->name, saltenv) != 0)
        environment = environment->next;
    return environment;
}

const char *tree_top_name(const struct compiler *compiler, const char *saltenv)
{
    const char *setting = compiler->config.state_top ? compiler->config.state_top : "";
    const char *name = salt_url_parse(compiler->arena, setting, saltenv).name;

    return name + strspn(name, "/");
}

/* Without one it gives no pillar, as the empty directory of a site that has only external ones. */
static bool may_have_top(const struct compiler *compiler, const char *saltenv, const struct root *roots)
{
    struct arena *scratch = arena_new();
    struct served_file top;
    struct error err;
    bool may = root_open(roots, scratch, tree_top_name(compiler, saltenv), &top, &err) || err.code != ENOENT;

    arena_free(scratch);
    return may;
}

static void add_environment(struct tree *tree, const char *name, const struct root *like)
{
    struct arena *arena = tree->compiler->arena;
    const struct root *roots =
        env_dirs_roots(arena, &tree->compiler->config, tree->compiler->config.pillar_roots, name, like);
    const char *pillarenv = tree->compiler->request.pillarenv;
    struct tree_environment **end = &tree->environments;

    if (pillarenv && strcmp(name, pillarenv) == 0 && root_any_known(roots))
        compiler_note_environments(tree->compiler, true);
    else if (pillarenv && may_have_top(tree->compiler, name, roots))
        compiler_note_environments(tree->compiler, false);
    if (!roots || tree_environment(tree, name))
        return;
    while (*end)
        end = &(*end)->next;
    *end = arena_alloc(arena, sizeof **end);
    **end = (struct tree_environment){name, roots};
}

static const char *environment_asked_for(const struct pillar_request *request)
{
    if (request->pillarenv)
        return request->pillarenv;
    return request->saltenv ? request->saltenv : "base";
}

struct tree tree_of_roots(struct compiler *compiler)
{
    const struct config *config = &compiler->config;
    struct root like = {.links = config->fileserver_followsymlinks ? LINKS_TRUSTED : LINKS_CONFINED};
    struct tree tree = {compiler, .whole = true};
    struct error err;

    like.ignore = ignore_new(compiler->arena, config, &err);
    if (!like.ignore || !env_dirs_check(config->pillar_roots, "pillar_roots", &err)) {
        compiler_report(compiler, "%s", err.text);
        return tree;
    }
    if (map_get(config->pillar_roots, "base"))
        add_environment(&tree, "base", &like);
    for (size_t i = 0; i < config->pillar_roots->count; i++) {
        const char *name = value_str(compiler->arena, config->pillar_roots->entries[i].key);

        add_environment(&tree,
                        strcmp(name, ANY_ENVIRONMENT) == 0 ? environment_asked_for(&compiler->request) : name,
                        &like);
    }
    return tree;
}

bool tree_read(struct arena *arena, const struct tree_environment *environment, const char *name,
               struct tree_file *file, struct error *err)
{
    struct arena *scratch = arena_new(); /* so that the file is closed at once */
    struct served_file served;
    bool ok = root_open(environment ? environment->roots : NULL, scratch, name, &served, err) &&
              root_read(arena, &served, &file->text, err);

    file->name = name;
    file->path = ok ? arena_copy(arena, bytes_of(served.path)) : NULL;
    arena_free(scratch);
    return ok;
}

static char *with_replaced(struct arena *arena, struct bytes text, char old, char new)
{
    char *copy = arena_copy(arena, text);

    for (char *at = strchr(copy, old); at; at = strchr(at + 1, old))
        *at = new;
    return copy;
}

bool tree_read_sls(struct arena *arena, const struct tree_environment *environment, const char *sls,
                   struct tree_file *file, struct error *err)
{
    const char *stem = with_replaced(arena, bytes_of(sls), '.', '/');

    return tree_read(arena, environment, arena_printf(arena, "%s.sls", stem), file, err) ||
           (err->code == ENOENT &&
            tree_read(arena, environment, arena_printf(arena, "%s/init.sls", stem), file, err));
}

static const struct value *list_sls_names(struct compiler *compiler,
                                          const struct tree_environment *environment)
{
    struct arena *arena = compiler->arena;
    struct error err;
    const struct value *files = root_list(environment->roots, arena, LISTING_FILES, "", &err);
    struct value *names = value_map(arena);

    if (!files)
        compiler_report_cause(compiler,
                              arena_printf(arena, "Listing the environment '%s'", environment->name), &err);
    for (size_t i = 0; files && i < files->count; i++) {
        struct bytes file = files->items[i]->text;
        struct bytes suffix = bytes_ends_with(file, INIT_SUFFIX) ? INIT_SUFFIX : SLS_SUFFIX;

        if (bytes_ends_with(file, suffix))
            map_set(names, with_replaced(arena, bytes_slice(file, 0, file.len - suffix.len), '/', '.'),
                    value_null());
    }
    return map_keys(arena, map_sorted(arena, names));
}

struct value *tree_expand(struct compiler *compiler, struct tree_environment *environment,
                          const char *pattern)
{
    struct arena *arena = compiler->arena;
    struct value *names = value_list(arena);

    if (glob_has_wildcards(bytes_of(pattern))) {
        struct bytes dotted = bytes_of(with_replaced(arena, bytes_of(pattern), '/', '.'));

        if (!environment->sls_names)
            environment->sls_names = list_sls_names(compiler, environment);
        for (size_t i = 0; i < environment->sls_names->count; i++) {
            if (glob_matches(dotted, environment->sls_names->items[i]->text))
                list_append(names, environment->sls_names->items[i]);
        }
    }
    if (!names->count)
        list_append_text(names, pattern);
    return names;
}

static bool load_template(void *tree, struct arena *arena, const char *saltenv, const char *name,
                          struct bytes *text, struct error *err)
{
    struct tree_file file = {0};
    bool ok = tree_read(arena, tree_environment(tree, saltenv), name, &file, err);

    *text = file.text;
    return ok;
}

struct value *tree_render(const struct tree *tree, const char *saltenv, const struct tree_file *file,
                          const char *sls, const struct value *context, struct error *err)
{
    struct compiler *compiler = tree->compiler;
    struct template_loader loader = {load_template, (void *)tree};
    struct render_source source = {&compiler->host, file->text, file->name, file->path,
                                   saltenv,         sls,        context,    &loader};

    return renderer_run(compiler->arena, &source, NULL, err);
}
