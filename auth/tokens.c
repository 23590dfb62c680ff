#include "auth/tokens.h"

#include <errno.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "crypto/digest.h"
#include "crypto/envelope.h"

enum {
    BUCKET_DIGITS = 3,
    BUCKET_FORMAT = 1,
};

const char *token_new(struct arena *arena)
{
    return arena_printf(arena, "%s%s", nonce_new(arena), nonce_new(arena));
}

const char *token_hash(struct arena *arena, struct bytes token)
{
    return digest_sha256_hex(arena, token);
}

const char *token_bucket_name(struct arena *arena, const char *hash)
{
    return arena_printf(arena, "%.*s", BUCKET_DIGITS, hash);
}

static bool is_current(const struct value *login)
{
    return value_number(map_get(login, "expire"), 0) > (double)clock_unix_micros() / 1e6;
}

const struct value *token_bucket_find(const struct value *bucket, const char *hash)
{
    const struct value *login = map_get(map_get(bucket, "tokens"), hash);

    return is_current(login) ? login : value_null();
}

struct value *token_bucket_change(struct arena *arena, const struct value *bucket, const struct value *change)
{
    const struct value *old = map_get(bucket, "tokens");
    struct value *tokens = value_map(arena);
    struct value *changed = value_map(arena);

    for (size_t i = 0; value_is(old, VALUE_MAP) && i < old->count; i++) {
        if (is_current(old->entries[i].value))
            map_put(tokens, old->entries[i].key, old->entries[i].value);
    }
    if (map_get(change, "login"))
        map_put(tokens, map_get(change, "hash"), map_get(change, "login"));
    else
        map_delete(tokens, map_get(change, "hash"));
    map_set_int(changed, "version", BUCKET_FORMAT);
    map_set(changed, "tokens", tokens);
    return changed;
}

/* Salt's own tokens are in the same directory, under longer names. */
static const char *path_of(struct arena *arena, const struct config *config, const char *hash)
{
    return arena_printf(arena, "%s/tokens/%s", config->cachedir, token_bucket_name(arena, hash));
}

static const struct value *read_bucket(struct arena *arena, const char *path, struct error *err)
{
    struct bytes packed;

    if (!file_read(arena, path, &packed, err))
        return err->code == ENOENT ? value_null() : NULL;

    const struct value *bucket = msgpack_unpack(arena, packed, err);

    if (value_number(map_get(bucket, "version"), 0) == BUCKET_FORMAT)
        return bucket;
    error_format(err, "%s is damaged, or from a later Brine; deleting it ends only the logins that it holds",
                 path);
    return NULL;
}

const struct value *token_files_find(struct arena *arena, const struct config *config, const char *hash,
                                     struct error *err)
{
    const struct value *bucket = read_bucket(arena, path_of(arena, config, hash), err);

    return bucket ? token_bucket_find(bucket, hash) : NULL;
}

bool token_files_change(struct arena *arena, const struct config *config, const struct value *change,
                        struct error *err)
{
    const char *path = path_of(arena, config, map_cstring(change, "hash"));
    const struct value *bucket = read_bucket(arena, path, err);

    return bucket && dir_make(path_parent(arena, path), 0700, err) &&
           file_replace(path, msgpack_pack(arena, token_bucket_change(arena, bucket, change)), 0600, err);
}
