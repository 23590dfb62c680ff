#include "workers/api/settings.h"

#include "common/base/log.h"
#include "common/registry/bind.h"
#include "common/value/print.h"
#include "workers/workers.h"

#define PATH(name, fallback) OPTIONAL(name, PARAM_CSTRING, fallback)

static const struct function settings = {
    "rest_cherrypy", NULL,
    PARAMS(REQUIRED("port", PARAM_INT), OPTIONAL("host", PARAM_CSTRING, "'0.0.0.0'"),
           OPTIONAL("disable_ssl", PARAM_BOOL, "False"), PATH("ssl_crt", "None"), PATH("ssl_key", "None"),
           PATH("ssl_chain", "None"), OPTIONAL("thread_pool", PARAM_INT, "100"),
           OPTIONAL("max_request_body_size", PARAM_INT, "1048576"), OPTIONAL("cors_origin", PARAM_LIST, "[]"),
           OPTIONAL("authorized_ips", PARAM_LIST, "None"), OPTIONAL("api_acl", PARAM_MAP, "{}"),
           OPTIONAL("enable_sessions", PARAM_BOOL, "True"),
           OPTIONAL("webhook_disable_auth", PARAM_BOOL, "False"),
           OPTIONAL("metrics_disable_auth", PARAM_BOOL, "False"), PATH("root_prefix", "'/'"),
           PATH("webhook_url", "'/hook'"), PATH("static", "None"), PATH("static_path", "'/static'"),
           PATH("app", "None"), PATH("app_path", "'/app'"), PATH("favicon", "None"), KWARGS("ignored"))};

static bool is_sound(const struct call *bound, struct error *err)
{
    if (call_int(bound, "port") < 1 || call_int(bound, "port") > UINT16_MAX)
        return error_set(err, "port must be from 1 to 65535");
    if (call_int(bound, "thread_pool") < 1 || call_int(bound, "max_request_body_size") < 1)
        return error_set(err, "thread_pool and max_request_body_size must be 1 or more");
    return call_bool(bound, "disable_ssl") ||
           (call_given(bound, "ssl_crt") && call_given(bound, "ssl_key")) ||
           error_set(err, "it needs ssl_crt and ssl_key, unless disable_ssl is set");
}

struct call *api_settings(struct arena *arena, const struct config *config, struct error *err)
{
    struct call *bound = arena_alloc(arena, sizeof *bound);

    *bound = (struct call){arena, .name = settings.name, .function = &settings, .err = err};
    if (bind_arguments(bound, NULL, value_copy(arena, config->rest_cherrypy)) == BIND_DONE &&
        is_sound(bound, err))
        return bound;
    error_format_prefix(err, "%s: rest_cherrypy", config->conf_file);
    return NULL;
}

bool api_check(const struct config *config, struct error *err)
{
    return api_settings(config->arena, config, err) != NULL;
}

bool api_prepare(const struct config *config, struct error *err)
{
    const struct call *bound = api_settings(config->arena, config, err);
    const struct value *ignored = bound ? call_value(bound, "ignored") : NULL;

    for (size_t i = 0; ignored && i < ignored->count; i++)
        log_warning("Brine does not act on rest_cherrypy's %s",
                    value_str(config->arena, ignored->entries[i].key));
    return bound != NULL;
}
