#include "crypto/keypair.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "crypto/digest.h"

struct rsa_key *keypair_read_private(const char *path, const char *passphrase, struct error *err)
{
    struct arena *arena = arena_new();
    struct rsa_key *key = NULL;
    struct bytes pem;

    if (file_read(arena, path, &pem, err)) {
        key = rsa_from_private_pem(pem, passphrase, err);
        if (!key)
            error_prefix(err, "cannot use %s", path);
        explicit_bzero((char *)pem.data, pem.len);
    }
    arena_free(arena);
    return key;
}

struct rsa_key *keypair_load(const char *dir, const char *name, struct error *err)
{
    char *path = xasprintf("%s/%s.pem", dir, name);
    struct rsa_key *key = keypair_read_private(path, NULL, err);

    free(path);
    return key;
}

static bool write_public(const char *dir, const char *name, const struct rsa_key *key, bool replace,
                         struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = arena_printf(arena, "%s/%s.pub", dir, name);
    bool ok =
        (!replace && file_exists(path)) ||
        file_replace(path, bytes_of(arena_printf(arena, "%s\n", rsa_public_pem(arena, key))), 0644, err);

    arena_free(arena);
    return ok;
}

bool keypair_generate(const char *dir, const char *name, size_t bits, struct error *err)
{
    struct rsa_key *key = rsa_generate(bits, err);
    if (!key)
        return false;

    struct arena *arena = arena_new();
    struct buffer pem = {0};

    rsa_private_pem(&pem, key, NULL);

    bool ok = file_create(arena_printf(arena, "%s/%s.pem", dir, name), buffer_bytes(&pem), 0400, err) &&
              write_public(dir, name, key, true, err);

    explicit_bzero(pem.data, pem.len);
    buffer_free(&pem);
    arena_free(arena);
    rsa_free(key);
    return ok;
}

struct rsa_key *keypair_ensure(const char *dir, const char *name, size_t bits, struct error *err)
{
    struct rsa_key *key = keypair_load(dir, name, err);

    if (!key && err->code == ENOENT) {
        log_info("Generating the key pair %s in %s", name, dir);
        /* Another process may get there first; its key is then the one. */
        if (dir_make(dir, 0700, err) && (keypair_generate(dir, name, bits, err) || err->code == EEXIST))
            key = keypair_load(dir, name, err);
    }
    if (key && !write_public(dir, name, key, false, err)) {
        rsa_free(key);
        return NULL;
    }
    return key;
}

struct bytes pem_normalise(struct arena *arena, struct bytes pem)
{
    struct buffer clean = {0};
    struct bytes rest = bytes_trim(bytes_without_bom(pem));

    while (rest.len) {
        struct bytes line;
        bool more = bytes_cut(rest, BYTES("\n"), &line, &rest);

        buffer_add(&clean, bytes_trim(line));
        buffer_repeat(&clean, '\n', more);
    }
    return buffer_finish(&clean, arena);
}

bool pem_read(struct arena *arena, const char *path, struct bytes *pem, struct error *err)
{
    if (!file_read(arena, path, pem, err))
        return false;
    *pem = pem_normalise(arena, *pem);
    return true;
}

char *pem_fingerprint(struct arena *arena, struct bytes pem, const char *hash_type, struct error *err)
{
    struct bytes first_line;
    struct bytes body;

    bytes_cut(pem_normalise(arena, pem), BYTES("\n"), &first_line, &body);
    while (body.len && body.data[body.len - 1] != '\n')
        body.len--;

    const char *hex = digest_hex(arena, hash_type, body, err);
    if (!hex)
        return NULL;

    struct buffer pairs = {0};

    for (const char *pair = hex; *pair; pair += 2)
        buffer_printf(&pairs, "%s%.2s", pair == hex ? "" : ":", pair);
    return (char *)buffer_finish(&pairs, arena).data;
}
