#include "highstate/tops.h"

#include "common/base/log.h"
#include "common/value/print.h"
#include "highstate/top_files.h"
#include "render/master_tops.h"
#include "render/top.h"

static struct value *names_in(struct value *matches, const struct value *saltenv)
{
    if (!map_find(matches, saltenv))
        map_put(matches, saltenv, value_list(matches->arena));
    return map_find(matches, saltenv);
}

static void add_name(struct value *matches, const struct value *saltenv, const struct value *name)
{
    struct value *names = names_in(matches, saltenv);
    const struct value *text = value_text(matches->arena, value_str(matches->arena, name));

    if (!list_contains(names, text))
        list_append(names, text);
}

static void add_targets(struct session *session, struct value *matches, const struct value *saltenv,
                        const struct value *targets);

/* Beside the names, a target's list may hold {saltenv: name}, and {subfilter: further targets}. */
static void add_setting(struct session *session, struct value *matches, const struct value *saltenv,
                        struct entry setting)
{
    if (value_is_text(setting.key, "match"))
        return;
    if (value_is_text(setting.key, "subfilter") && setting.value->type == VALUE_MAP)
        add_targets(session, matches, saltenv, setting.value);
    else if (list_contains(top_files_environments(session), setting.key))
        add_name(matches, setting.key, setting.value);
    else if (setting.value->type == VALUE_TEXT)
        session_error(session,
                      "Cannot match the top file of '%s': in '- %s: %s', there is no such environment",
                      value_str(session->arena, saltenv), value_str(session->arena, setting.key),
                      setting.value->text.data);
    else /* such as order and ignore_missing, which only a pillar's top file has */
        log_warning("The top file's '- %s: %s' is passed over: there is no such environment",
                    value_str(session->arena, setting.key), value_str(session->arena, setting.value));
}

static bool is_meant(struct session *session, const struct value *saltenv, struct entry entry)
{
    const struct host *host = &session->host;
    struct error err;
    const struct target *target = top_target(session->arena, entry, host->config->nodegroups, &err);

    if (target && (!target_needs_pillar(target) || session_may_use_pillar(session, &err)))
        return target_matches(target, &(struct target_subject){host->config->id, host->grains, host->pillar});
    session_error(session, "Cannot match the top file of '%s': %s", value_str(session->arena, saltenv),
                  err.text);
    return false;
}

static void add_targets(struct session *session, struct value *matches, const struct value *saltenv,
                        const struct value *targets)
{
    for (size_t i = 0; i < targets->count; i++) {
        struct entry target = targets->entries[i];

        if (target.value->type != VALUE_LIST) {
            target.value = value_list(session->arena);
            list_append(target.value, targets->entries[i].value);
        }
        if (!is_meant(session, saltenv, target))
            continue;
        names_in(matches, saltenv);
        for (size_t j = 0; j < target.value->count; j++) {
            const struct value *item = target.value->items[j];

            for (size_t k = 0; item->type == VALUE_MAP && k < item->count; k++)
                add_setting(session, matches, saltenv, item->entries[k]);
            if (item->type == VALUE_TEXT || item->type == VALUE_INT)
                add_name(matches, saltenv, item);
        }
    }
}

static const struct value *master_tops(struct session *session, struct error *err)
{
    struct host *host = &session->host;
    const struct value *has_any = map_get(session->master_options, TOPS_MASTER_HAS_ANY);
    struct value *opts = value_map(session->arena);
    struct value *load = value_map(session->arena);

    if (session_has_master(session) ? has_any && !value_truthy(has_any) : !host->config->master_tops->count)
        return opts;
    if (!session_may_use_pillar(session, err))
        return NULL;
    map_update(opts, host->config->values);
    map_set(opts, "grains", host->grains);
    map_set(opts, "pillar", host->pillar);
    map_set(load, "opts", opts);
    return session_has_master(session) ? session_ask_master(session, "_master_tops", load, err)
                                       : master_tops_gather(session->arena, host, opts, err);
}

static void add_all(struct value *matches, const struct value *more)
{
    for (size_t i = 0; more && i < more->count; i++) {
        struct entry section = more->entries[i];

        names_in(matches, section.key);
        for (size_t j = 0; section.value->type == VALUE_LIST && j < section.value->count; j++)
            add_name(matches, section.key, section.value->items[j]);
    }
}

static struct value *match_all(struct session *session)
{
    const struct config *config = session->host.config;
    const struct value *top = top_files_merged(session);
    struct value *own = value_map(session->arena);
    struct value *matches = value_map(session->arena);
    struct error err;

    for (size_t i = 0; i < top->count; i++) {
        if (!config->saltenv || value_is_text(top->entries[i].key, config->saltenv))
            add_targets(session, own, top->entries[i].key, top->entries[i].value);
    }

    const struct value *further = master_tops(session, &err);

    if (!further)
        session_error(session, "Cannot get the master_tops data: %s", err.text);
    for (size_t i = 0; i < own->count; i++) /* the top file's environments come first either way */
        names_in(matches, own->entries[i].key);
    add_all(matches, config->master_tops_first ? further : own);
    add_all(matches, config->master_tops_first ? own : further);
    return matches;
}

/* A run's own pillar= and pillarenv= are for its states: they do not choose them. */
struct value *tops_matches(struct session *session)
{
    struct value *own = session->host.pillar;
    struct error err;
    struct value *usual = session_usual_pillar(session, &err);

    if (!usual) {
        session_error(session, "Cannot get the pillar that the top file matches: %s", err.text);
        return value_map(session->arena);
    }
    session->host.pillar = usual;

    struct value *matches = match_all(session);

    session->host.pillar = own;
    return matches;
}
