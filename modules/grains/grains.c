#include "modules/grains/grains.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/atomic_file.h"
#include "common/base/file.h"
#include "common/format/yaml.h"
#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "common/value/merge.h"
#include "common/value/print.h"
#include "modules/grains/detect.h"
#include "modules/python/grains.h"

static const char *file_path(struct arena *arena, const struct config *config)
{
    return path_join(arena, config->conf_dir, "grains");
}

struct value *grains_read_file(struct arena *arena, const struct config *config, struct error *err)
{
    struct bytes text;

    if (!config->conf_dir)
        return value_map(arena);

    const char *path = file_path(arena, config);

    if (!file_read(arena, path, &text, err))
        return err->code == ENOENT || err->code == EISDIR ? value_map(arena) : NULL;

    struct value *grains = yaml_load(arena, text, path, err);

    if (!grains || grains->type == VALUE_MAP)
        return grains;
    if (grains->type == VALUE_NULL)
        return value_map(arena);
    error_format(err, "%s, line 1: expected lines of the form 'grain: value', but the file holds a %s", path,
                 value_type_name(grains));
    return NULL;
}

bool grains_write_file(const struct config *config, const struct value *grains, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = file_path(arena, config);
    struct atomic_file *atomic_file = atomic_file_start(arena, path, true, err);
    struct buffer text = {0};
    bool ok = atomic_file && yaml_write(&text, grains, &(struct yaml_style){YAML_LAYOUT_BLOCK}, err) &&
              atomic_file_add(atomic_file, buffer_bytes(&text), err) && atomic_file_commit(atomic_file, err);

    buffer_free(&text);
    arena_free(arena);
    return ok;
}

/* The directory is locked, since the file is replaced. */
int grains_lock_file(const struct config *config, struct error *err)
{
    int fd = open(config->conf_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd != -1 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0)
        return fd;
    error_format_errno(err, "cannot lock %s", config->conf_dir);
    if (fd != -1)
        close(fd);
    return -1;
}

/* As in Salt, a pattern is tried as a glob and then as a regular expression. */
static bool is_blacklisted(struct arena *arena, const struct value *patterns, const struct value *key)
{
    struct bytes name = bytes_of(value_str(arena, key));

    for (size_t i = 0; i < patterns->count; i++) {
        struct bytes pattern = bytes_of(value_str(arena, patterns->items[i]));
        struct error only_a_glob;
        struct regex *regex = regex_compile(arena, pattern, 0, &only_a_glob);

        if (glob_matches(pattern, name) || (regex && regex_test(regex, name, REGEX_WHOLE)))
            return true;
    }
    return false;
}

static struct value *without_blacklisted(struct arena *arena, const struct config *config,
                                         const struct value *grains)
{
    struct value *kept = value_map(arena);

    for (size_t i = 0; i < grains->count; i++) {
        if (!is_blacklisted(arena, config->grains_blacklist, grains->entries[i].key))
            map_put(kept, grains->entries[i].key, grains->entries[i].value);
    }
    return kept;
}

static struct value *detect_all(struct arena *arena, const struct config *config, pid_t pid)
{
    struct probe probe = {arena, config, "", value_map(arena)};

    detect_interfaces(&probe);

    struct name_lookup lookup = detect_names_start(&probe, config->enable_fqdns_grains);

    detect_routes(&probe);
    detect_resolver(&probe);
    detect_minion(&probe);
    detect_system(&probe);
    detect_os(&probe);
    detect_hardware(&probe);
    detect_virtual(&probe);
    detect_names_finish(&probe, lookup);
    map_set_int(probe.grains, "pid", pid);
    return probe.grains;
}

struct value *grains_look_up_fqdns(struct arena *arena, const struct config *config)
{
    struct probe probe = {arena, config, "", value_map(arena)};

    detect_interfaces(&probe);
    detect_names_finish(&probe, detect_names_start(&probe, true));
    return map_get(probe.grains, "fqdns");
}

static void lay_over(const struct config *config, struct value *grains, const struct value *more)
{
    if (config->grains_deep_merge)
        map_merge(grains, more, false);
    else
        map_update(grains, more);
}

static struct value *with_each_over(const struct config *config, struct value *grains,
                                    const struct value *maps)
{
    for (size_t i = 0; i < maps->count; i++)
        lay_over(config, grains, maps->items[i]);
    return grains;
}

struct value *grains_gather(struct arena *arena, const struct config *config, pid_t pid)
{
    struct value *grains = detect_all(arena, config, pid);

    return with_each_over(config, grains, python_grains(arena, config, grains));
}

struct value *grains_gather_with_last_good(struct arena *arena, const struct config *config, pid_t pid,
                                           struct error *err)
{
    const struct value *custom = python_last_good_grains(arena, config, err);

    return custom ? with_each_over(config, detect_all(arena, config, pid), custom) : NULL;
}

struct value *grains_add_static(struct arena *arena, const struct config *config, struct value *gathered,
                                struct error *err)
{
    const struct value *saved = grains_read_file(gathered->arena, config, err);

    if (!saved)
        return NULL;
    lay_over(config, gathered, saved);

    struct value *grains = value_copy(arena, without_blacklisted(gathered->arena, config, gathered));

    lay_over(config, grains, value_copy(arena, config->grains));
    return grains;
}

struct value *grains_load(struct arena *arena, const struct config *config, struct error *err)
{
    struct arena *scratch = arena_new(); /* the files that are read would otherwise stay in memory */
    struct value *grains = grains_add_static(arena, config, grains_gather(scratch, config, getpid()), err);

    arena_free(scratch);
    return grains;
}

/* Grains are a minion's, so they are detected with a minion's defaults. */
struct value *grains_of_master(struct arena *arena, const struct config *config, const char *id,
                               struct error *err)
{
    struct value *settings =
        MAP_PICK(arena, config->values, "grains", "grains_dirs", "module_dirs", "utils_dirs",
                 "extension_modules", "cachedir", "python_executable", "use_installed_salt");

    map_set_text(settings, "id", id);
    map_set(settings, "enable_fqdns_grains", value_bool(false));

    struct config *as_minion = config_from_values(ROLE_MINION, settings, err);

    if (!as_minion)
        return NULL;
    as_minion->conf_file = config->conf_file;
    as_minion->conf_dir = config->conf_dir;

    struct value *grains = grains_load(arena, as_minion, err);

    config_free(as_minion);
    return grains;
}
