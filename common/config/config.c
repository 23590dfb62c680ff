#include "common/config/config.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/config/advice.h"
#include "common/config/cluster.h"
#include "common/config/companion.h"
#include "common/config/files.h"
#include "common/config/generation.h"
#include "common/config/identity.h"
#include "common/config/limits.h"
#include "common/config/option.h"
#include "common/config/sdb.h"
#include "common/value/print.h"

#define USUAL_DIR "/etc/salt"

enum {
    SECONDS_PER_HOUR = 3600,
    /* Salt's clients look in cachedir for the sockets when sock_dir is longer than it by more than this. */
    SOCK_DIR_SLACK = 10,
};

const char *role_name(enum role role)
{
    return role == ROLE_MASTER ? "master" : "minion";
}

bool config_note_problem(struct value *problems, const struct error *err)
{
    if (problems && !list_contains(problems, value_text(problems->arena, err->text)))
        list_append_text(problems, err->text);
    return problems != NULL;
}

static struct config *config_new(enum role role)
{
    static uint64_t serial;
    struct arena *arena = arena_new();
    struct config *config = arena_alloc(arena, sizeof *config);

    config->arena = arena;
    config->generation = generation_new(arena, false);
    config->serial = ++serial;
    config->role = role;
    config->remarks = value_list(arena);
    config->unused = value_map(arena);
    return config;
}

void config_free(struct config *config)
{
    if (!config)
        return;
    generation_release(config->generation);
    arena_free(config->arena);
}

void config_adopt(struct config *config, struct config *newer)
{
    struct generation *next = generation_new(newer->arena, true);
    struct generation *current = config->generation;
    struct arena *own = config->arena;

    for (const struct option_row *row = option_rows; row->name; row++) {
        if (row->flags & AT_START)
            option_copy(newer, config, row);
    }
    *config = *newer;
    config->arena = own;
    config->generation = next;
    generation_replace(current, next);
    config_apply_limits(config);
}

void config_hold(const struct config *config, struct arena *arena)
{
    generation_hold(config->generation, arena);
}

void config_keep(struct config *config)
{
    arena_defer(config->arena, generation_release, config->generation);
    config->generation = generation_new(config->arena, false);
}

static struct value *over_defaults(struct config *config, const struct value *settings)
{
    struct value *values = value_map(config->arena);

    for (const struct option_row *row = option_rows; row->name; row++) {
        if (row->defaults[config->role])
            map_set(values, row->name, option_default(config->arena, row, config->role));
    }
    map_update(values, settings);
    return values;
}

static const char *place_of(const struct value *places, const struct value *key)
{
    const char *place = value_cstring(map_find(places, key));

    return place ? place : "the command line";
}

static bool fill_fields(struct config *config, const struct value *places, struct error *err)
{
    for (const struct option_row *row = option_rows; row->name; row++) {
        bool in_role = row->defaults[config->role];

        if (!in_role && row->type != OPTION_LIST && row->type != OPTION_MAP)
            continue;
        if (!option_store(config, row, in_role ? map_get(config->values, row->name) : value_null(), err))
            return error_prefix(err, "%s", place_of(places, value_text(config->arena, row->name)));
    }
    config->companion = companion_of(config->values);
    config->conf_file = map_cstring(config->values, "conf_file");
    config->conf_dir = map_cstring(config->values, "config_dir");
    return true;
}

/* Read from `values`, as no field can have such a name: `return`, or a section like syslog.level. */
static bool is_read_from_values(const char *name)
{
    return strcmp(name, "return") == 0 || strcmp(name, "id_function") == 0 ||
           strcmp(name, PAM_SERVICE_OPTION) == 0 || strstr(name, "syslog") || strstr(name, "rawfile_json");
}

/* A faulty setting is taken out, so that the rest can be checked with the default in its place. */
static void drop_faulty(struct config *config, const struct config_files *files)
{
    struct error err;

    for (const struct option_row *row = option_rows; row->name; row++) {
        const struct value *setting =
            row->defaults[config->role] ? map_get(files->settings, row->name) : NULL;

        if (!setting || option_store(config, row, setting, &err))
            continue;
        error_format_prefix(&err, "%s", place_of(files->places, value_text(config->arena, row->name)));
        config_note_problem(files->problems, &err);
        map_remove(files->settings, row->name);
    }
}

static bool review_unknown(struct config *config, const struct config_files *files, struct error *err)
{
    struct value *unused = value_map(config->arena);

    config->unused = unused;
    for (size_t i = 0; i < files->settings->count; i++) {
        struct entry entry = files->settings->entries[i];
        const char *name = value_str(config->arena, entry.key);
        const char *place = place_of(files->places, entry.key);
        const struct option_row *row = option_find(config->role, name);
        struct sdb_address address;
        bool is_unread = row && sdb_parse(&address, entry.value, files->settings);
        bool restricts = !row && option_would_restrict(config->arena, config->role, name, entry.value);

        if (is_unread)
            error_format(err, "%s: %s can come from the sdb drivers env and yaml only, and not through gpg",
                         place, name);
        if (restricts)
            error_format(err,
                         "%s: %s restricts access, and Brine does not implement it; it will not run "
                         "without that restriction",
                         place, name);
        if ((is_unread || restricts) && !config_note_problem(files->problems, err))
            return false;
        if (row || restricts || is_read_from_values(name) ||
            map_get(entry.value, "driver")) /* an sdb profile */
            continue;
        map_set_text(unused, name, place);
        list_append(files->remarks, config_unused_remark(config->arena, config->role, name, place));
    }
    return true;
}

static const char *absolute(struct arena *arena, const char *path)
{
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    char *whole = here ? path_join(arena, here, path) : arena_copy(arena, bytes_of(path));

    for (size_t len = strlen(whole); len > 1 && whole[len - 1] == '/'; len--)
        whole[len - 1] = '\0';
    free(here);
    return whole;
}

static const char *under_root(struct arena *arena, const char *root, const char *path)
{
    struct bytes rest = bytes_from(bytes_of(path), strlen(root));
    bool inside = bytes_starts_with(bytes_of(path), bytes_of(root)) && (!rest.len || rest.data[0] == '/');

    return inside ? path : path_join(arena, root, path + strspn(path, "/"));
}

/* A path that a flag gives is taken as it is, not under root_dir. */
static bool resolve_paths(struct config *config, struct value *values, const struct value *overrides,
                          struct error *err)
{
    struct arena *arena = config->arena;
    const char *root = absolute(arena, config->root_dir ? config->root_dir : "/");

    if (!config->pki_dir || !config->cachedir || !config->sock_dir || !config->pidfile || !config->log_file)
        return error_set(err, "%s: pki_dir, cachedir, sock_dir, pidfile and log_file cannot be empty",
                         config->conf_file);
    if (strlen(config->sock_dir) > strlen(config->cachedir) + SOCK_DIR_SLACK)
        map_set_text(values, "sock_dir", path_join(arena, config->cachedir, ".salt-unix"));
    map_set_text(values, "root_dir", root);
    for (const struct option_row *row = option_rows; row->name; row++) {
        const char *path = row->type == OPTION_PATH ? map_cstring(values, row->name) : NULL;

        if (path && *path && !strstr(path, "://"))
            map_set_text(values, row->name,
                         map_get(overrides, row->name) ? absolute(arena, path)
                                                       : under_root(arena, root, path));
    }
    return true;
}

static void append_id_to_paths(const struct config *config, struct value *values, const char *id)
{
    static const char *const directories[] = {"pki_dir", "cachedir", "extension_modules"};
    struct arena *arena = config->arena;
    const char *pidfile = map_cstring(values, "pidfile");

    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        const char *path = map_cstring(values, directories[i]);

        if (path && list_contains(config->append_minionid_config_dirs, value_text(arena, directories[i])))
            map_set_text(values, directories[i], path_join(arena, path, id));
    }
    if (list_contains(config->append_minionid_config_dirs, value_text(arena, "pidfile")))
        map_set(values, "pidfile",
                value_printf(arena, "%s/salt/%s/%s", path_parent(arena, pidfile), id, basename(pidfile)));
}

static bool resolve_id(struct config *config, struct value *values, struct error *err)
{
    if (value_truthy(map_get(values, "id_function")) && !identity_is_known(config))
        return error_set(
            err, "%s: Brine does not implement id_function; set id, or write it to the file minion_id",
            config->conf_file);

    const char *id = identity_find(config);

    if (config->role == ROLE_MINION && !identity_valid(bytes_of(id)))
        return error_set(err,
                         "%s: the id '%s' cannot be used: it must be a file name that starts with no dot",
                         config->conf_file, id);
    map_set(values, "__id_generated", value_bool(!config->id));
    map_set_text(values, "id", id);
    append_id_to_paths(config, values, id);
    return true;
}

static const char *main_file(struct arena *arena, const struct config_source *source)
{
    const char *dir = source->dir ? source->dir : getenv("SALT_CONFIG_DIR");
    const char *named = getenv(source->role == ROLE_MASTER ? "SALT_MASTER_CONFIG" : "SALT_MINION_CONFIG");

    if (!dir && named && file_exists(named))
        return absolute(arena, named);
    return path_join(arena, absolute(arena, dir ? dir : USUAL_DIR), role_name(source->role));
}

static bool load(struct config *config, const struct config_source *source, struct error *err)
{
    struct arena *arena = config->arena;
    const char *path = main_file(arena, source);
    struct config_files files = {.problems = source->problems};

    if (!config_files_read(arena, config->role, path, &files, err) ||
        (!sdb_resolve_settings(arena, files.settings, err) && !config_note_problem(files.problems, err)) ||
        !review_unknown(config, &files, err))
        return false;
    if (files.problems)
        drop_faulty(config, &files);

    struct value *values = over_defaults(config, files.settings);
    const struct value *overrides =
        source->companion ? companion_overrides(arena, source, &files, err) : source->overrides;

    if (source->companion && !overrides)
        return false;
    for (size_t i = 0; overrides && i < overrides->count; i++)
        map_delete(files.places, overrides->entries[i].key);
    if (overrides)
        map_update(values, value_copy(arena, overrides));
    map_set_text(values, "conf_file", path);
    map_set_text(values, "config_dir", path_parent(arena, path));
    map_set_text(values, "__role", role_name(config->role));
    if (value_truthy(map_get(values, "environment")) && value_is_none(map_get(values, "saltenv"))) {
        map_set(values, "saltenv", map_get(values, "environment"));
        map_set(files.places, "saltenv",
                value_printf(arena, "%s, under its older name environment",
                             place_of(files.places, value_text(arena, "environment"))));
    }
    config->values = values;
    config->remarks = files.remarks;
    config->places = files.places;
    if (!fill_fields(config, files.places, err) || !resolve_paths(config, values, overrides, err) ||
        ((source->needs_id || config->cluster_id || config->append_minionid_config_dirs->count ||
          (files.problems && value_truthy(map_get(values, "id_function")))) &&
         !resolve_id(config, values, err) && !config_note_problem(files.problems, err)) ||
        (config->role == ROLE_MASTER && !config_resolve_cluster(config, &files, values, err) &&
         !config_note_problem(files.problems, err)))
        return false;
    if (config->master_alive_interval > 0 &&
        (config->heartbeat_interval == 0 || config->heartbeat_interval > config->master_alive_interval))
        map_set(values, "heartbeat_interval", value_float(arena, config->master_alive_interval));
    if (config->role == ROLE_MASTER && !map_get(files.settings, "keep_jobs_seconds"))
        map_set_int(values, "keep_jobs_seconds", (int64_t)(config->keep_jobs * SECONDS_PER_HOUR));
    return fill_fields(config, files.places, err) &&
           (config_check_limits(config, err) || config_note_problem(files.problems, err));
}

static struct config *kept_if(bool ok, struct config *config)
{
    if (ok)
        return config;
    config_free(config);
    return NULL;
}

struct config *config_load(const struct config_source *source, struct error *err)
{
    struct config *config = config_new(source->role);
    bool ok = load(config, source, err);

    if (ok && !source->problems) /* they may be among the problems */
        config_apply_limits(config);
    return kept_if(ok, config);
}

static bool keep_start_settings(struct config *config, const struct config *running, struct error *err)
{
    struct value *values = value_copy(config->arena, config->values);
    struct value *remarks = value_copy(config->arena, config->remarks);

    for (const struct option_row *row = option_rows; row->name; row++) {
        const struct value *old = map_get(running->values, row->name);

        if (!(row->flags & AT_START) || !old || value_equal(old, map_get(values, row->name)))
            continue;
        map_set(values, row->name, value_copy(config->arena, old));
        list_append(remarks, value_printf(config->arena, "the change to %s needs a restart", row->name));
    }
    config->values = values;
    config->remarks = remarks;
    return fill_fields(config, NULL, err);
}

struct config *config_reload(const struct config_source *source, const struct config *running,
                             struct error *err)
{
    struct config *config = config_new(source->role);

    return kept_if(load(config, source, err) && keep_start_settings(config, running, err), config);
}

struct config *config_from_values(enum role role, const struct value *values, struct error *err)
{
    struct config *config = config_new(role);

    config->values = over_defaults(config, value_copy(config->arena, values));
    return kept_if(fill_fields(config, NULL, err), config);
}
