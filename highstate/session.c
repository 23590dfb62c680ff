#include "highstate/session.h"

#include "common/config/option.h"
#include "common/value/redact.h"
#include "pillar/pillar.h"
#include "transport/client/uplink.h"

const struct config *session_configure(struct arena *arena, const struct config *config,
                                       const struct value *options, struct error *err)
{
    struct config *copy = arena_alloc(arena, sizeof *copy);
    struct value *values = value_map(arena);

    *copy = *config;
    copy->arena = arena;
    copy->values = values;
    map_update(values, config->values);
    for (size_t i = 0; i < options->count; i++) {
        struct entry option = options->entries[i];
        const struct option_row *row = option_find(ROLE_MINION, value_content(option.key).data);

        if (!row)
            continue;
        if (!option_store(copy, row, option.value, err))
            return NULL;
        map_put(values, option.key, option.value);
    }
    return copy;
}

bool session_has_master(const struct session *session)
{
    return session->host.uplink && strcmp(session->host.config->file_client, "local") != 0;
}

struct value *session_ask_master(struct session *session, const char *cmd, struct value *load,
                                 struct error *err)
{
    if (!session_has_master(session))
        return value_map(session->arena);
    map_set_text(load, "cmd", cmd);

    struct value *answer = uplink_request(session->host.uplink, session->arena, load, err);

    if (answer && answer->type != VALUE_MAP) {
        error_format(err, "the master answered %s with a %s", cmd, value_type_name(answer));
        return NULL;
    }
    return answer;
}

struct session *session_new(struct arena *arena, const struct host *host, const struct registry *states,
                            const struct value *options, struct error *err)
{
    struct session *session = arena_alloc(arena, sizeof *session);

    *session =
        (struct session){arena, *host, states, NULL, value_list(arena), value_map(arena), value_map(arena)};
    session->host.arena = arena;
    session->host.run.usual_config = host->run.usual_config ? host->run.usual_config : host->config;
    session->host.run.context = value_map(arena);
    session->host.run.cache = value_map(arena);
    session->host.run.low = value_map(arena);

    const struct value *masters = session_ask_master(session, "_master_opts", value_map(arena), err);

    if (!masters)
        return NULL;
    session->master_options = masters;
    session->excluded = value_map(arena);
    session->initialised = value_map(arena);

    struct value *settings =
        MAP_PICK(arena, masters, "default_top", "env_order", "jinja_env", "jinja_lstrip_blocks",
                 "jinja_sls_env", "jinja_trim_blocks", "nodegroups", "renderer", "state_auto_order",
                 "state_top", "state_top_saltenv", "top_file_merging_strategy");

    /* Either side may turn these on. */
    if (value_truthy(map_get(masters, "failhard")))
        map_set(settings, "failhard", value_bool(true));
    if (value_truthy(map_get(masters, "state_events")))
        map_set(settings, "state_events", value_bool(true));
    map_update(settings, options);
    session->host.config = session_configure(arena, host->config, settings, err);
    return session->host.config ? session : NULL;
}

void session_error(struct session *session, const char *format, ...)
{
    struct arena *arena = session->arena;
    va_list arguments;

    va_start(arguments, format);

    const char *text =
        redact_pillar_values(arena, session->host.pillar, arena_vprintf(arena, format, arguments));

    va_end(arguments);
    list_append(session->errors, redact_value_urls(arena, value_text(arena, text)));
}

bool session_fetch_pillar(struct session *session, struct error *err)
{
    struct pillar_request request =
        pillar_request_of(session->arena, session->host.config, session->host.grains);

    request.override = session->pillar_override;

    struct value *pillar = pillar_fetch(session->arena, &session->host, &request, err);

    if (pillar)
        session->host.pillar = pillar;
    return pillar != NULL;
}

bool session_may_use_pillar(const struct session *session, struct error *err)
{
    return session->is_forced || pillar_is_whole(session->host.pillar, err);
}

bool session_reload_pillar(struct session *session, struct error *err)
{
    return session_fetch_pillar(session, err) && session_may_use_pillar(session, err);
}

struct value *session_usual_pillar(struct session *session, struct error *err)
{
    struct arena *arena = session->arena;
    struct host host = session->host;
    struct pillar_request own = pillar_request_of(arena, host.config, host.grains);
    struct pillar_request usual = pillar_request_of(arena, host.run.usual_config, host.grains);

    if (host.compiling_pillar ||
        (!session->pillar_override &&
         value_equal(pillar_request_environments(arena, &own), pillar_request_environments(arena, &usual))))
        return host.pillar;
    host.config = host.run.usual_config;
    return pillar_fetch(arena, &host, &usual, err);
}
