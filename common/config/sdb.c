#include "common/config/sdb.h"

#include <stdlib.h>

#include "common/base/file.h"
#include "common/format/yaml.h"
#include "common/value/merge.h"
#include "common/value/path.h"
#include "common/value/print.h"

#define SCHEME BYTES("sdb://")

bool sdb_parse(struct sdb_address *address, const struct value *uri, const struct value *settings)
{
    struct bytes profile;
    struct bytes key;

    if (!value_cstring(uri) || !bytes_starts_with(uri->text, SCHEME) ||
        !bytes_cut(bytes_from(uri->text, SCHEME.len), BYTES("/"), &profile, &key) || !key.len)
        return false;
    address->profile = map_get_bytes(settings, profile);
    address->driver = map_cstring(address->profile, "driver");
    address->key = key.data;
    return address->driver != NULL;
}

bool sdb_has_driver(const char *name)
{
    return strcmp(name, "env") == 0 || strcmp(name, "yaml") == 0 || strcmp(name, "rest") == 0;
}

bool sdb_is_plain(const struct sdb_address *address)
{
    return strcmp(address->driver, "env") == 0 ||
           (strcmp(address->driver, "yaml") == 0 && !value_truthy(map_get(address->profile, "gpg")));
}

static bool merge_file(struct value *merged, const char *path, struct merge_options merging,
                       struct error *err)
{
    struct bytes text;

    if (!file_read(merged->arena, path, &text, err))
        return false;

    const struct value *data = yaml_load(merged->arena, text, path, err);

    if (value_is(data, VALUE_MAP))
        map_merge_by(merged, data, merging);
    else if (value_truthy(data))
        return error_set(err, "%s holds a %s, not a dictionary", path, value_type_name(data));
    return data != NULL;
}

static struct value *read_yaml(struct arena *arena, const struct sdb_address *address, struct error *err)
{
    const struct value *files = map_get(address->profile, "files");
    const struct value *how = map_get(address->profile, "merge");
    const char *strategy = map_cstring(how, "strategy");
    struct value *merged = value_map(arena);
    struct merge_options merging;
    bool ok = value_is(files, VALUE_LIST) || error_set(err, "the sdb driver yaml needs a list of files");

    ok = ok && merge_options_parse(&merging, strategy ? strategy : "smart",
                                   value_truthy(map_get(how, "merge_lists")), err);
    for (size_t i = 0; ok && i < files->count; i++)
        ok = merge_file(merged, value_str(arena, files->items[i]), merging, err);
    if (!ok)
        return NULL;

    struct value *found = value_at_path(merged, bytes_of(address->key), BYTES(":"));

    return found ? found : value_null();
}

struct value *sdb_read(struct arena *arena, const struct sdb_address *address, struct error *err)
{
    if (strcmp(address->driver, "yaml") == 0)
        return read_yaml(arena, address, err);

    const char *variable = getenv(address->key);

    return variable ? value_text(arena, variable) : value_null();
}

static bool resolve_within(struct arena *arena, const struct value *settings, struct value **slot, int depth,
                           struct error *err)
{
    struct value *data = *slot;
    bool is_list = data->type == VALUE_LIST;
    struct sdb_address address;

    if (sdb_parse(&address, data, settings) && sdb_is_plain(&address)) {
        struct value *found = sdb_read(arena, &address, err);

        *slot = found ? found : data;
        return found || error_prefix(err, "%s", data->text.data);
    }
    for (size_t i = 0; (is_list || data->type == VALUE_MAP) && depth < VALUE_MAX_DEPTH && i < data->count;
         i++) {
        if (!resolve_within(arena, settings, is_list ? &data->items[i] : &data->entries[i].value, depth + 1,
                            err))
            return false;
    }
    return true;
}

bool sdb_resolve_settings(struct arena *arena, struct value *settings, struct error *err)
{
    return resolve_within(arena, settings, &settings, 0, err);
}
