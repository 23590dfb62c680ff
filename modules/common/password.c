#include "modules/common/password.h"

#include <crypt.h>

#include "common/base/library.h"

static __typeof__(crypt_rn) *hash_with;
static __typeof__(crypt_gensalt) *make_setting;

static bool load(struct error *err)
{
    static const struct library_symbol symbols[] = {{"crypt_rn", (void **)&hash_with},
                                                    {"crypt_gensalt", (void **)&make_setting}};

    return library_load("libcrypt.so.1", symbols, COUNT_OF(symbols), err);
}

static const char *hashed(struct arena *arena, const char *password, const char *setting)
{
    return hash_with(password, setting, arena_alloc(arena, sizeof(struct crypt_data)),
                     sizeof(struct crypt_data));
}

const char *password_hash(struct arena *arena, const char *password, const char *algorithm, const char *salt,
                          struct error *err)
{
    static const char *const prefixes[][2] = {{"sha512", "$6$"},    {"sha256", "$5$"},   {"md5", "$1$"},
                                              {"blowfish", "$2b$"}, {"yescrypt", "$y$"}, {"crypt", ""}};

    if (!load(err))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strcmp(prefixes[i][0], algorithm) != 0)
            continue;

        const char *setting = salt ? arena_printf(arena, "%s%s", prefixes[i][1], salt)
                                   : make_setting(prefixes[i][1], 0, NULL, 0);
        const char *hash = setting ? hashed(arena, password, setting) : NULL;

        if (!hash)
            error_format_errno(err, "cannot hash with %s and that salt", algorithm);
        return hash;
    }
    error_format(err, "there is no password hash %s", algorithm);
    return NULL;
}

bool password_matches(struct arena *arena, const char *password, const char *hash)
{
    struct error unloaded;
    const char *again = load(&unloaded) ? hashed(arena, password, hash) : NULL;

    return again && strcmp(again, hash) == 0;
}
