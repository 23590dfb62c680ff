#include "common/config/companion.h"

#define COMPANION_KEY "__companion"
#define LOWER_KEY "__lower_master"

const char *daemon_name(const struct config *config)
{
    static const char *const names[] = {[COMPANION_API] = "api", [COMPANION_SYNDIC] = "syndic"};

    return config->companion ? names[config->companion] : role_name(config->role);
}

enum companion companion_of(const struct value *values)
{
    const struct value *companion = map_get(values, COMPANION_KEY);

    return value_is(companion, VALUE_INT) && companion->integer >= 0 && companion->integer <= COMPANION_SYNDIC
               ? (enum companion)companion->integer
               : COMPANION_NONE;
}

const struct value *syndic_lower_values(const struct config *config)
{
    return map_get(config->values, LOWER_KEY);
}

static void derive(struct value *overrides, const char *option, const struct config *master, const char *from)
{
    if (value_truthy(map_get(master->values, from)))
        map_set(overrides, option, value_copy(overrides->arena, map_get(master->values, from)));
}

/* Its directories are its own, since the master beside it may be Salt's, and a minion may have its id. */
static bool derive_syndic(struct value *overrides, const struct config *master,
                          const struct config_files *files, struct error *err)
{
    struct arena *arena = overrides->arena;

    derive(overrides, "master", master, "syndic_master");
    derive(overrides, "master_port", master, "syndic_master_port");
    derive(overrides, "pidfile", master, "syndic_pidfile");
    derive(overrides, "log_file", master, "syndic_log_file");
    derive(overrides, "log_level", master, "log_level");
    map_set_text(overrides, "user", "");
    derive(overrides, "user", master, master->syndic_user ? "syndic_user" : "user");
    derive(overrides, "master_finger", master, "syndic_finger");
    if (value_truthy(map_get(files->settings, "syndic_finger")))
        map_set(overrides, "master_finger", map_get(files->settings, "syndic_finger"));
    map_set(overrides, "cachedir", value_printf(arena, "%s-syndic", master->cachedir));
    map_set(overrides, "sock_dir", value_printf(arena, "%s-syndic", master->sock_dir));
    map_set_text(overrides, "master_type", "str");
    map_set_text(overrides, "file_client", "remote");
    map_set_text(overrides, "startup_states", "");
    map_set(overrides, LOWER_KEY, value_copy(arena, master->values));
    return master->syndic_master->count || error_set(err, "%s does not set syndic_master", master->conf_file);
}

struct value *companion_overrides(struct arena *arena, const struct config_source *source,
                                  const struct config_files *files, struct error *err)
{
    struct config *master = config_load(&(struct config_source){ROLE_MASTER, source->dir}, err);
    struct value *overrides = value_map(arena);

    if (!master)
        return NULL;
    if (source->companion == COMPANION_API) {
        derive(overrides, "pidfile", master, "api_pidfile");
        derive(overrides, "log_file", master, "api_logfile");
    }

    bool ok = source->companion == COMPANION_API || derive_syndic(overrides, master, files, err);

    config_free(master);
    map_set_int(overrides, COMPANION_KEY, source->companion);
    if (source->overrides)
        map_update(overrides, source->overrides);
    return ok ? overrides : NULL;
}
