#include "highstate/top_files.h"

#include <errno.h>

#include "common/base/log.h"
#include "common/pattern/glob.h"
#include "common/value/merge.h"
#include "common/value/print.h"
#include "fileserver/client.h"
#include "highstate/catalog.h"
#include "highstate/tops.h"
#include "render/renderer.h"
#include "render/top.h"

/* Appends its top to `tops`, and returns what it includes, or NULL. */
static const struct value *render_into(struct session *session, struct value *tops,
                                       const struct render_source *source)
{
    struct error err;
    struct value *top = value_map(session->arena);
    bool is_plain = !bytes_has_any(source->text, "{") && !bytes_starts_with(source->text, BYTES("#!"));
    const struct value *file = is_plain || session_may_use_pillar(session, &err)
                                   ? renderer_run(session->arena, source, NULL, &err)
                                   : NULL;

    if (!file || !top_add(top, file, &err))
        session_error(session, "Unable to render the top file '%s:%s': %s", source->saltenv, source->name,
                      err.text);
    else if (value_truthy(file))
        list_append(tops, top);
    return map_get(file, "include");
}

/* A list of tops: the environment's own, and those that it includes. Empty if it has none. */
static struct value *read_tops(struct session *session, const char *saltenv)
{
    struct arena *arena = session->arena;
    const char *name = session->host.config->state_top;
    struct salt_url url = salt_url_parse(arena, name ? name + strspn(name, "/") : "", saltenv);
    struct render_source source = {&session->host, .name = url.name, .saltenv = saltenv};
    struct value *tops = value_list(arena);
    struct value *included = value_list(arena);
    struct error err;

    if (!fileclient_read(&session->host, arena, url, &source.text, &err)) {
        if (err.code != ENOENT)
            session_error(session, "Cannot read the top file of '%s': %s", saltenv, err.text);
        return tops;
    }

    const struct value *patterns = render_into(session, tops, &source);

    for (size_t i = 0; value_is(patterns, VALUE_LIST) && i < patterns->count; i++)
        list_add_missing(included, catalog_expand(session, saltenv, value_str(arena, patterns->items[i])));
    for (size_t i = 0; i < included->count; i++) {
        source.sls = included->items[i]->text.data;
        if (!catalog_read(session, &source, &err)) {
            if (err.code != ENOENT || !glob_has_wildcards(bytes_of(source.sls)))
                session_error(session, "Cannot read the top file '%s:%s': %s", saltenv, source.sls, err.text);
        } else if (render_into(session, tops, &source)) {
            log_warning("The include in %s is not followed: only a top file itself has any", source.name);
        }
    }
    return tops;
}

struct value *top_files_environments(struct session *session)
{
    struct arena *arena = session->arena;
    const struct value *roots = map_get(session->master_options, "file_roots");
    struct value *names = value_list(arena);
    struct error err;

    list_append_text(names, "base");
    if (value_is(roots, VALUE_MAP) && !map_get(session->master_options, TOPS_LACKS_ENVIRONMENTS)) {
        list_add_missing(names, map_keys(arena, roots));
        return names;
    }

    const struct value *served = fileclient_environments(&session->host, arena, &err);

    if (served)
        list_add_missing(names, top_environments_in_order(arena, session->host.config, served));
    else
        session_error(session, "Cannot list the environments: %s", err.text);
    return names;
}

/* With env_order, the top files of the other environments are not read. */
static struct value *environments_to_read(struct session *session)
{
    const struct config *config = session->host.config;
    const char *only = config->saltenv ? config->saltenv : config->state_top_saltenv;
    struct value *names = value_list(session->arena);

    if (only)
        list_append_text(names, only);
    for (size_t i = 0; !only && i < config->env_order->count; i++) {
        const struct value *name =
            value_text(session->arena, value_str(session->arena, config->env_order->items[i]));

        if (!list_contains(names, name))
            list_append(names, name);
    }
    return names->count ? names : top_files_environments(session);
}

/* A target that is there already gets the new list, or with `joins` gains its items. */
static void add_section(struct value *merged, const struct value *saltenv, const struct value *targets,
                        bool joins)
{
    if (targets)
        map_merge(map_within(merged, value_str(merged->arena, saltenv)), value_copy(merged->arena, targets),
                  joins);
}

static void add_all_sections(struct value *merged, const struct value *tops, bool joins)
{
    for (size_t i = 0; i < tops->count; i++) {
        for (size_t j = 0; j < tops->items[i]->count; j++)
            add_section(merged, tops->items[i]->entries[j].key, tops->items[i]->entries[j].value, joins);
    }
}

/* The top file of base speaks for any environment. Another speaks for its own, unless base has. */
static void merge(struct session *session, struct value *merged, const struct value *names)
{
    if (list_contains(names, value_text(session->arena, "base")))
        add_all_sections(merged, read_tops(session, "base"), false);
    for (size_t i = 0; i < names->count; i++) {
        const struct value *name = names->items[i];

        if (value_is_text(name, "base") || map_find(merged, name))
            continue;

        const struct value *tops = read_tops(session, value_str(session->arena, name));

        for (size_t j = 0; j < tops->count && !map_find(merged, name); j++)
            add_section(merged, name, map_find(tops->items[j], name), false);
    }
}

/* Each top file speaks for its own environment, and that of default_top for those that have none. */
static void merge_same(struct session *session, struct value *merged, const struct value *names)
{
    const char *fallback = session->host.config->default_top;
    bool has_fallback = fallback && list_contains(names, value_text(session->arena, fallback));

    for (size_t i = 0; i < names->count; i++) {
        const struct value *tops = read_tops(session, value_str(session->arena, names->items[i]));

        if (!tops->count && has_fallback)
            tops = read_tops(session, fallback);
        for (size_t j = 0; j < tops->count; j++)
            add_section(merged, names->items[i], map_find(tops->items[j], names->items[i]), false);
    }
}

struct value *top_files_merged(struct session *session)
{
    const char *strategy = session->host.config->top_file_merging_strategy;
    const struct value *names = environments_to_read(session);
    struct value *merged = value_map(session->arena);

    if (strcmp(strategy, "merge") == 0)
        merge(session, merged, names);
    else if (strcmp(strategy, "same") == 0)
        merge_same(session, merged, names);
    for (size_t i = 0; strcmp(strategy, "merge_all") == 0 && i < names->count; i++)
        add_all_sections(merged, read_tops(session, value_str(session->arena, names->items[i])), true);
    return merged;
}
