#include "modules/states/archive/hash_record.h"

#include "common/base/file.h"
#include "common/base/redact.h"
#include "crypto/digest.h"
#include "fileserver/hash.h"

enum {
    OWN_RECORDS = 2,
};

static const char *records_dir(const struct call *call)
{
    return path_join(call->arena, call->host->config->cachedir, "archive_hash");
}

/* A new release may change the state's ID or its source, so there is a record under each. */
static struct value *own_records(const struct call *call, const char *dir, const struct file_source *source)
{
    const char *id = str_of(call->arena, map_get(call->host->run.low, "__id__"));
    const char *url = url_without_credentials(call->arena, source->url);
    /* state.single has no ID but the name, which other archives may share. */
    const char *keys[OWN_RECORDS] = {id && map_cstring(call->host->run.low, "__sls__") ? id : url, url};
    struct value *paths = value_list(call->arena);

    for (size_t i = 0; i < OWN_RECORDS; i++) {
        const char *key = arena_printf(call->arena, "%s %s", dir, keys[i]);

        list_append_text(
            paths, path_join(call->arena, records_dir(call), digest_sha256_hex(call->arena, bytes_of(key))));
    }
    return paths;
}

/* The record that Salt left, on a machine that ran Salt before. */
static const char *salt_record(const struct call *call, const char *path)
{
    const char *cachedir = call->host->config->cachedir;

    if (str_starts(path, cachedir))
        return arena_printf(call->arena, "%s/%s.hash", records_dir(call), path + strlen(cachedir));
    return arena_printf(call->arena, "%s/local%s", records_dir(call), path);
}

enum hash_record_state hash_record_compare(struct call *call, const char *dir,
                                           const struct file_source *source, const char *path)
{
    const struct value *records =
        STRLIST_ADD(own_records(call, dir, source), path ? salt_record(call, path) : NULL);

    for (size_t i = 0; i < records->count; i++) {
        struct bytes content;

        if (!file_read(call->arena, strlist_at(records, i), &content, call->err))
            continue;

        const struct value *fields = strlist_split_at(call->arena, content.data, ":\n");
        const char *type = strlist_at(fields, 0);
        bool is_same = str_is(type, source->hash_type)
                           ? str_is(strlist_at(fields, 1), source->hash)
                           : path && hash_matches_file(call->arena, path, type, strlist_at(fields, 1));

        if (fields->count >= 2)
            return is_same ? RECORD_SAME : RECORD_OTHER;
    }
    return RECORD_MISSING;
}

bool hash_record_save(struct call *call, const char *dir, const struct file_source *source)
{
    const struct value *records = own_records(call, dir, source);
    struct bytes wanted = bytes_of(arena_printf(call->arena, "%s:%s\n", source->hash_type, source->hash));

    for (size_t i = 0; i < records->count; i++) {
        struct bytes content;

        if (file_read(call->arena, strlist_at(records, i), &content, call->err) &&
            bytes_equal(content, wanted))
            continue;
        if (!dir_make(records_dir(call), 0700, call->err) ||
            !file_replace(strlist_at(records, i), wanted, 0600, call->err))
            return false;
    }
    return true;
}
