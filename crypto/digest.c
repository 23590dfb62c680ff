#include "crypto/digest.h"

#include <limits.h>

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "crypto/start.h"

struct digest {
    struct arena *arena;
    EVP_MD_CTX *context;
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

void digest_add(struct digest *digest, struct bytes more)
{
    crypto_must(EVP_DigestUpdate(digest->context, more.data, more.len), "hash");
}

struct bytes digest_finish(struct digest *digest)
{
    unsigned char *hash = arena_alloc(digest->arena, EVP_MAX_MD_SIZE);
    unsigned len = 0;

    crypto_must(EVP_DigestFinal_ex(digest->context, hash, &len), "finish a hash");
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
