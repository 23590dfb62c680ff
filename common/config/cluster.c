#include "common/config/cluster.h"

#include "common/config/identity.h"
#include "common/config/option.h"

#define GENERATED_ENDING BYTES("_master")

enum {
    FINGERPRINT_DIGITS = 64,
};

const char *config_keys_dir(const struct config *config)
{
    return config->cluster_id && config->cluster_pki_dir ? config->cluster_pki_dir : config->pki_dir;
}

const char *config_member_name(struct arena *arena, const char *id)
{
    struct bytes name = bytes_of(id);

    if (bytes_ends_with(name, GENERATED_ENDING))
        name.len -= GENERATED_ENDING.len;
    return arena_copy(arena, name);
}

static const char *place_of(const struct config_files *files, const char *option)
{
    const char *place = map_cstring(files->places, option);

    return place ? place : "the command line";
}

static void remark_on_ignored(const struct config *config, const struct config_files *files)
{
    for (const struct option_row *row = option_rows; row->name; row++) {
        if (bytes_starts_with(bytes_of(row->name), BYTES("cluster_")) &&
            value_truthy(map_get(files->settings, row->name)))
            list_append(files->remarks, value_printf(config->arena, "%s: %s is ignored without cluster_id",
                                                     place_of(files, row->name), row->name));
    }
}

static void remark_on_job_cache(const struct config *config, const struct config_files *files)
{
    const char *cache = config->master_job_cache;

    if (cache && strcmp(cache, "local_cache") != 0 && strcmp(cache, "salt_cache") != 0)
        list_append_text(
            files->problems ? files->problems : files->remarks,
            arena_printf(config->arena,
                         "%s: Brine does not act on the master option master_job_cache: %s, and keeps "
                         "jobs in its own database",
                         place_of(files, "master_job_cache"), cache));
}

static bool is_fingerprint(const char *text)
{
    return strlen(text) == FINGERPRINT_DIGITS && strspn(text, "0123456789abcdefABCDEF") == FINGERPRINT_DIGITS;
}

bool config_resolve_cluster(const struct config *config, const struct config_files *files,
                            struct value *values, struct error *err)
{
    remark_on_job_cache(config, files);
    if (!config->cluster_id) {
        remark_on_ignored(config, files);
        return true;
    }

    const char *name = config_member_name(config->arena, map_cstring(values, "id"));

    if (!identity_valid(bytes_of(name)))
        return error_set(err,
                         "%s: '%s' cannot be a member's name: set id to the host name or address that "
                         "the others dial",
                         place_of(files, "id"), name);
    if (config->cluster_pub_fingerprint && !is_fingerprint(config->cluster_pub_fingerprint))
        return error_set(err,
                         "%s: cluster_pub_fingerprint must be the 64 hex digits that sha256sum gives for "
                         "cluster.pub",
                         place_of(files, "cluster_pub_fingerprint"));
    if (!map_get(files->settings, "cluster_pool_port"))
        map_set_int(values, "cluster_pool_port", config->cluster_port);
    return true;
}
