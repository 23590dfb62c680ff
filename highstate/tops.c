#include "highstate/tops.h"

#include <errno.h>

#include "common/value/merge.h"
#include "common/value/print.h"
#include "highstate/catalog.h"
#include "render/renderer.h"
#include "render/top.h"
#include "store/files/client.h"

static const struct value *render_into(struct session *session, struct value *top,
                                       const struct render_source *source)
{
    struct error err;
    const struct value *file = renderer_run(session->arena, source, NULL, &err);

    if (file && top_add(top, file, &err))
        return file;
    session_error(session, "Unable to render the top file '%s:%s': %s", source->saltenv, source->name,
                  err.text);
    return NULL;
}

static void queue_includes(struct session *session, const char *saltenv, const struct value *file,
                           struct value *queue)
{
    const struct value *patterns = map_get(file, "include");

    for (size_t i = 0; value_is(patterns, VALUE_LIST) && i < patterns->count; i++)
        list_add_missing(queue,
                         catalog_expand(session, saltenv, value_str(session->arena, patterns->items[i])));
}

/* With all that it includes. NULL if the environment has none. */
static struct value *read_top(struct session *session, const char *saltenv)
{
    struct arena *arena = session->arena;
    const char *name = session->host.config->state_top;
    struct salt_url url = salt_url_parse(arena, name ? name + strspn(name, "/") : "", saltenv);
    struct render_source source = {&session->host, .name = url.name, .saltenv = saltenv};
    struct value *top = value_map(arena);
    struct value *queue = value_list(arena);
    struct error err;

    if (!file_client_read(&session->host, arena, url, &source.text, &err)) {
        if (err.code != ENOENT)
            session_error(session, "Cannot read the top file of '%s': %s", saltenv, err.text);
        return NULL;
    }
    queue_includes(session, saltenv, render_into(session, top, &source), queue);
    for (size_t i = 0; i < queue->count; i++) {
        source.sls = queue->items[i]->text.data;
        if (catalog_read(session, &source, &err))
            queue_includes(session, saltenv, render_into(session, top, &source), queue);
        else if (err.code != ENOENT)
            session_error(session, "Cannot read the top file '%s:%s': %s", saltenv, source.sls, err.text);
    }
    return top;
}

static struct value *environments(struct session *session)
{
    struct value *names = value_list(session->arena);
    struct error err;
    const struct value *served = file_client_environments(&session->host, session->arena, &err);

    if (!served) {
        session_error(session, "Cannot list the environments: %s", err.text);
        return names;
    }
    list_extend(names, session->host.config->env_order);
    if (!names->count)
        list_append_text(names, "base");
    list_add_missing(names, served);
    return names;
}

static void take_section(struct value *merged, const struct value *top, const struct value *saltenv)
{
    if (map_find(top, saltenv) && !map_find(merged, saltenv))
        map_put(merged, saltenv, map_find(top, saltenv));
}

static struct value *merged_top(struct session *session)
{
    const struct config *config = session->host.config;
    const char *only = config->saltenv ? config->saltenv : config->state_top_saltenv;
    bool base_rules = strcmp(config->top_file_merging_strategy, "merge") == 0;
    struct value *merged = only || base_rules ? read_top(session, only ? only : "base") : NULL;
    const struct value *names = only ? value_list(session->arena) : environments(session);

    if (!merged)
        merged = value_map(session->arena);
    for (size_t i = 0; i < names->count; i++) {
        if (base_rules && (value_is_text(names->items[i], "base") || map_find(merged, names->items[i])))
            continue;

        const struct value *top = read_top(session, value_str(session->arena, names->items[i]));

        if (!top && strcmp(config->top_file_merging_strategy, "same") == 0 && config->default_top)
            top = read_top(session, config->default_top);
        if (top && strcmp(config->top_file_merging_strategy, "merge_all") == 0)
            map_merge(merged, top, false);
        else
            take_section(merged, top, names->items[i]);
    }
    return merged;
}

/* What the master's option master_tops assigns to this minion. */
static void add_masters(struct session *session, struct value *matches)
{
    struct value *load = value_map(session->arena);
    struct error err;

    map_set(load, "opts",
            MAP_PICK(session->arena, session->host.config->values, "id", "saltenv", "pillarenv"));
    map_set(load, "grains", session->host.grains);

    const struct value *tops = session_ask_master(session, "_master_tops", load, &err);

    if (!tops)
        session_error(session, "Cannot get the master_tops data: %s", err.text);
    for (size_t i = 0; tops && i < tops->count; i++) {
        struct entry section = tops->entries[i];

        if (!map_find(matches, section.key))
            map_put(matches, section.key, value_map(session->arena));
        for (size_t j = 0; section.value->type == VALUE_LIST && j < section.value->count; j++)
            map_put(map_find(matches, section.key), section.value->items[j], value_bool(false));
    }
}

struct value *tops_matches(struct session *session)
{
    const struct host *host = &session->host;
    struct target_subject subject = {host->config->id, host->grains, host->pillar};
    struct value *matches =
        top_matches(session->arena, merged_top(session), &subject, host->config->nodegroups);

    add_masters(session, matches);
    return host->config->saltenv ? MAP_PICK(session->arena, matches, host->config->saltenv) : matches;
}
