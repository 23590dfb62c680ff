#include "pillar/pillar.h"

#include "common/base/version.h"
#include "common/value/path.h"
#include "common/value/print.h"
#include "fileserver/env_dirs.h"
#include "pillar/ext_pillar.h"
#include "pillar/files.h"
#include "render/gpg.h"
#include "render/top.h"
#include "transport/client/uplink.h"

static void merge_override(const struct compiler *compiler, struct value *pillar)
{
    if (compiler->request.override)
        map_merge_by(pillar, compiler->request.override, compiler->merging);
}

/* A pillar on its way: a step for the files, and one for each external source. */
struct pillar_progress {
    struct compiler *compiler;
    struct tree tree;
    const struct value *top;
    const struct value *sources;
    size_t steps_taken;
};

static struct pillar_progress progress_start(struct compiler *compiler)
{
    struct pillar_progress progress = {compiler, tree_of_roots(compiler)};

    progress.top = files_top(&progress.tree);
    progress.sources = ext_pillar_sources(compiler);
    if (compiler->config.ext_pillar_first)
        merge_override(compiler, compiler->host.pillar);
    return progress;
}

/* NULL for the files. */
static const struct value *next_source(const struct pillar_progress *progress)
{
    size_t step = progress->steps_taken;

    if (progress->compiler->config.ext_pillar_first)
        return step < progress->sources->count ? progress->sources->items[step] : NULL;
    return step ? progress->sources->items[step - 1] : NULL;
}

/* Whichever comes second sees the first in `pillar`, and wins over it. */
static void take_step(struct pillar_progress *progress)
{
    struct compiler *compiler = progress->compiler;
    const struct value *source = next_source(progress);
    struct value *pillar = compiler->host.pillar;
    struct value *from_files = value_map(compiler->arena);

    progress->steps_taken++;
    if (source) {
        ext_pillar_merge(compiler, source, pillar);
        return;
    }
    merge_override(compiler, from_files);
    files_merge(&progress->tree, progress->top, from_files);
    if (compiler->config.ext_pillar_first) {
        map_merge_by(pillar, from_files, compiler->merging);
    } else {
        map_update(pillar, from_files);
        merge_override(compiler, pillar);
    }
}

static bool next_step_matches(const struct pillar_progress *progress)
{
    const struct compiler *compiler = progress->compiler;

    if (next_source(progress))
        return ext_pillar_matches(next_source(progress));
    return compiler->config.ext_pillar_first &&
           top_needs_pillar(compiler->arena, progress->top, compiler->config.nodegroups);
}

/*
 * A minion chooses `override` and `ext`, and any source may pass them on. So what is matched is a second
 * pillar, compiled without them, and only as far as it is needed.
 */
static void catch_up(struct pillar_progress *plain, const struct pillar_progress *progress)
{
    struct compiler *compiler = progress->compiler;
    struct pillar_request request = compiler->request;

    request.override = request.ext = NULL;
    if (!plain->compiler)
        *plain = progress_start(
            compiler_new(compiler->arena, &compiler->config, compiler->host.functions, &request));
    while (plain->steps_taken < progress->steps_taken &&
           plain->steps_taken < plain->sources->count + !compiler->config.ext_pillar_first)
        take_step(plain);
    compiler->pillar_to_match = plain->compiler->host.pillar;
    list_add_missing(compiler->errors, plain->compiler->errors);
}

/*
 * A source that is not divided into environments may still read the name, and a site may have no pillar at
 * all.
 */
static void check_pillarenv(struct compiler *compiler)
{
    const struct config *config = &compiler->config;
    const char *pillarenv = compiler->request.pillarenv;

    if (!pillarenv || compiler->has_pillarenv || compiler->errors->count ||
        env_dirs_name(compiler->arena, config->pillar_roots, pillarenv))
        return;
    if (compiler->has_environments ||
        !(config->ext_pillar->count || (config->saltenv && strcmp(config->saltenv, pillarenv) == 0)))
        compiler_report(compiler, "The pillarenv '%.200s' is neither in pillar_roots nor in an ext_pillar",
                        pillarenv);
}

static struct value *from_all_sources(struct compiler *compiler)
{
    struct pillar_progress progress = progress_start(compiler);
    struct pillar_progress plain = {0};

    while (progress.steps_taken <= progress.sources->count) {
        if ((compiler->request.override || compiler->request.ext) && next_step_matches(&progress))
            catch_up(&plain, &progress);
        take_step(&progress);
    }
    check_pillarenv(compiler);
    return compiler->host.pillar;
}

static bool decrypt_at(const struct compiler *compiler, struct value *pillar, struct bytes path,
                       const struct value *renderer, struct error *err)
{
    const struct config *config = &compiler->config;
    struct bytes delimiter =
        bytes_of(config->decrypt_pillar_delimiter ? config->decrypt_pillar_delimiter : ":");
    const struct value *sealed = value_at_path(pillar, path, delimiter);
    const struct value *allowed = config->decrypt_pillar_renderers;

    if (!sealed)
        return true;
    if (!value_truthy(renderer))
        renderer = value_text(compiler->arena, config->decrypt_pillar_default);
    if (!value_is_text(renderer, "gpg") || (allowed->count && !list_contains(allowed, renderer)))
        return error_set(err,
                         "'%s' cannot decrypt: the renderer must be gpg, and be in decrypt_pillar_renderers",
                         value_str(compiler->arena, renderer));

    const struct value *plain = gpg_decrypt(compiler->arena, config, sealed, err);

    if (plain)
        map_merge(pillar, value_under_path(compiler->arena, path, delimiter, plain), false);
    return plain != NULL;
}

/* decrypt_pillar is a map from keys to renderers, or a list of keys and of such maps. */
static struct value *keys_to_decrypt(const struct compiler *compiler)
{
    const struct value *setting = compiler->config.decrypt_pillar;
    bool is_list = value_is(setting, VALUE_LIST);
    struct value *keys = value_map(compiler->arena);

    for (size_t i = 0; i < (is_list ? setting->count : value_truthy(setting)); i++) {
        const struct value *item = is_list ? setting->items[i] : setting;

        if (item->type == VALUE_MAP)
            map_update(keys, item);
        else
            map_set(keys, value_str(compiler->arena, item), value_null());
    }
    return keys;
}

static void decrypt(struct compiler *compiler, struct value *pillar)
{
    const struct value *keys = keys_to_decrypt(compiler);
    struct error err;

    for (size_t i = 0; i < keys->count; i++) {
        const char *key = value_str(compiler->arena, keys->entries[i].key);

        if (!decrypt_at(compiler, pillar, bytes_of(key), keys->entries[i].value, &err))
            compiler_report_cause(compiler, arena_printf(compiler->arena, "Decrypting pillar key '%s'", key),
                                  &err);
    }
}

static struct value *compile(struct compiler *compiler)
{
    struct arena *arena = compiler->arena;
    struct value *pillar = from_all_sources(compiler);

    if (compiler->config.pillar_opts) {
        struct value *options = value_copy(arena, compiler->config.values);

        map_set_text(options, "saltversion", SALT_VERSION);
        map_set(pillar, "master", options);
    }
    merge_override(compiler, pillar);
    decrypt(compiler, pillar);
    if (compiler->errors->count)
        map_set(pillar, "_errors", compiler->errors);
    return pillar;
}

struct value *pillar_compile(struct arena *arena, const struct config *config,
                             const struct registry *functions, const struct pillar_request *request)
{
    return compile(compiler_new(arena, config, functions, request));
}

struct value *pillar_origins(struct arena *arena, const struct config *config,
                             const struct registry *functions, const struct pillar_request *request,
                             struct value *origins)
{
    struct compiler *compiler = compiler_new(arena, config, functions, request);

    compiler->origins = origins;
    return compile(compiler);
}

struct value *pillar_top(struct arena *arena, const struct config *config, const struct registry *functions,
                         const struct pillar_request *request)
{
    struct compiler *compiler = compiler_new(arena, config, functions, request);
    struct tree tree = tree_of_roots(compiler);
    const struct value *top = files_top(&tree);

    return compiler->errors->count ? compiler->errors : top_ordered(arena, top);
}

bool pillar_is_whole(const struct value *pillar, struct error *err)
{
    const struct value *errors = map_get(pillar, "_errors");

    if (!value_truthy(errors))
        return true;

    struct arena *arena = arena_new();

    error_format(err, "the pillar failed to render: %s", value_str(arena, errors));
    arena_free(arena);
    return false;
}

struct value *pillar_fetch(struct arena *arena, const struct host *host, const struct pillar_request *request,
                           struct error *err)
{
    if (!host->uplink)
        return pillar_compile(arena, host->config, host->functions, request);

    struct value *pillar = uplink_request(host->uplink, arena, pillar_request_write(arena, request), err);

    if (!pillar || pillar->type == VALUE_MAP)
        return pillar;
    error_format(err, "the master gave no pillar; its log says why");
    return NULL;
}
