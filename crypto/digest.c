#include "crypto/digest.h"

#include <limits.h>

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "crypto/start.h"

enum {
    GMAC_IV_SIZE = 12,
};

struct digest {
    struct arena *arena;
    EVP_MD_CTX *context;
    EVP_MAC_CTX *keyed; /* in its place */
};

/* Fetching is slow, so each is fetched once. */
static const EVP_MD *find_algorithm(const char *name, struct error *err)
{
    static struct {
        const char *name;
        EVP_MD *fetched;
    } known[] = {{"sha256"}, {"sha1"}, {"md5"}, {"sha224"}, {"sha384"}, {"sha512"}};

    crypto_start();
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(name, known[i].name) != 0)
            continue;
        if (!known[i].fetched)
            known[i].fetched = EVP_MD_fetch(NULL, name, NULL);
        if (known[i].fetched)
            return known[i].fetched;
    }
    error_set(err, "the hash type '%s' is not available", name);
    return NULL;
}

static void free_context(void *context)
{
    EVP_MD_CTX_free(context);
}

struct digest *digest_new(struct arena *arena, const char *algorithm, struct error *err)
{
    const EVP_MD *type = find_algorithm(algorithm, err);
    if (!type)
        return NULL;

    struct digest *digest = arena_alloc(arena, sizeof *digest);

    digest->arena = arena;
    digest->context = EVP_MD_CTX_new();
    arena_defer(arena, free_context, digest->context);
    crypto_must(digest->context && EVP_DigestInit_ex(digest->context, type, NULL), "start a hash");
    return digest;
}

static void free_keyed(void *context)
{
    EVP_MAC_CTX_free(context);
}

struct digest *digest_new_keyed(struct arena *arena, struct bytes key, struct error *err)
{
    char cipher[] = "AES-256-GCM";
    char iv[GMAC_IV_SIZE] = {0};
    OSSL_PARAM settings[] = {OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_CIPHER, cipher, 0),
                             OSSL_PARAM_octet_string(OSSL_MAC_PARAM_IV, iv, sizeof iv), OSSL_PARAM_END};

    if (key.len != DIGEST_KEY_SIZE) {
        error_set(err, "the key of a hash must have %d bytes", DIGEST_KEY_SIZE);
        return NULL;
    }
    crypto_start();

    struct digest *digest = arena_alloc(arena, sizeof *digest);
    EVP_MAC *gmac = EVP_MAC_fetch(NULL, "GMAC", NULL);

    *digest = (struct digest){arena, .keyed = gmac ? EVP_MAC_CTX_new(gmac) : NULL};
    arena_defer(arena, free_keyed, digest->keyed);
    crypto_must(digest->keyed &&
                    EVP_MAC_init(digest->keyed, (const unsigned char *)key.data, key.len, settings),
                "provide GMAC");
    EVP_MAC_free(gmac);
    return digest;
}

void digest_add(struct digest *digest, struct bytes more)
{
    const unsigned char *data = (const unsigned char *)more.data;

    crypto_must(digest->keyed ? EVP_MAC_update(digest->keyed, data, more.len)
                              : EVP_DigestUpdate(digest->context, data, more.len),
                "hash");
}

struct bytes digest_finish(struct digest *digest)
{
    unsigned char *hash = arena_alloc(digest->arena, EVP_MAX_MD_SIZE);
    size_t len = digest->keyed ? EVP_MAC_CTX_get_mac_size(digest->keyed)
                               : (size_t)EVP_MD_CTX_get_size(digest->context);

    crypto_must(digest->keyed ? EVP_MAC_final(digest->keyed, hash, &len, len)
                              : EVP_DigestFinal_ex(digest->context, hash, NULL),
                "finish a hash");
    return (struct bytes){(const char *)hash, len};
}

static char *to_hex(struct arena *arena, struct bytes raw)
{
    struct buffer hex = {0};

    buffer_add_hex(&hex, raw);
    return (char *)buffer_finish(&hex, arena).data;
}

char *digest_finish_hex(struct digest *digest)
{
    return to_hex(digest->arena, digest_finish(digest));
}

char *digest_hex(struct arena *arena, const char *algorithm, struct bytes content, struct error *err)
{
    struct digest *digest = digest_new(arena, algorithm, err);
    if (!digest)
        return NULL;

    digest_add(digest, content);
    return digest_finish_hex(digest);
}

bool digest_hmac(struct arena *arena, const char *algorithm, struct bytes key, struct bytes content,
                 struct bytes *mac, struct error *err)
{
    const EVP_MD *type = find_algorithm(algorithm, err);
    if (!type)
        return false;

    unsigned char *out = arena_alloc(arena, EVP_MAX_MD_SIZE);
    unsigned len = 0;

    crypto_must(HMAC(type, key.data, (int)key.len, (const unsigned char *)content.data, content.len, out,
                     &len) != NULL,
                "compute an HMAC");
    *mac = (struct bytes){(const char *)out, len};
    return true;
}

void digest_sha256(struct bytes content, unsigned char hash[SHA256_SIZE])
{
    struct error err;

    crypto_must(EVP_Digest(content.data, content.len, hash, NULL, find_algorithm("sha256", &err), NULL),
                "hash");
}

char *digest_sha256_hex(struct arena *arena, struct bytes content)
{
    unsigned char hash[SHA256_SIZE];

    digest_sha256(content, hash);
    return to_hex(arena, (struct bytes){(const char *)hash, sizeof hash});
}

bool secrets_equal(struct bytes left, struct bytes right)
{
    return left.len == right.len && CRYPTO_memcmp(left.data, right.data, left.len) == 0;
}
