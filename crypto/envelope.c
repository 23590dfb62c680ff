#include "crypto/envelope.h"

#include <errno.h>
#include <stdlib.h>

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include "common/format/msgpack.h"
#include "crypto/digest.h"
#include "crypto/start.h"

#define PLAIN_PREFIX BYTES("pickle::")

enum {
    AES_KEY_SIZE = 24,
    MAC_KEY_SIZE = SECRET_SIZE - AES_KEY_SIZE,
    BLOCK_SIZE = 16,
    MAC_SIZE = SHA256_SIZE,
};

/* This context and the cipher's are kept, since making one costs more than a small message's work. */
static EVP_MAC_CTX *mac_context(void)
{
    static EVP_MAC_CTX *context;
    char hash[] = "SHA256";
    OSSL_PARAM settings[] = {OSSL_PARAM_utf8_string(OSSL_MAC_PARAM_DIGEST, hash, 0), OSSL_PARAM_END};

    if (context)
        return context;
    crypto_start();

    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);

    context = hmac ? EVP_MAC_CTX_new(hmac) : NULL;
    crypto_must(context && EVP_MAC_CTX_set_params(context, settings), "provide HMAC-SHA256");
    EVP_MAC_free(hmac);
    return context;
}

static EVP_CIPHER_CTX *cipher_context(void)
{
    static EVP_CIPHER_CTX *context;

    if (context)
        return context;
    crypto_start();
    context = EVP_CIPHER_CTX_new();
    crypto_must(context && EVP_EncryptInit_ex2(context, EVP_aes_192_cbc(), NULL, NULL, NULL),
                "provide AES-192-CBC");
    return context;
}

static void compute_mac(const unsigned char *key, size_t key_len, struct bytes content,
                        unsigned char mac[MAC_SIZE])
{
    EVP_MAC_CTX *context = mac_context();
    size_t len = 0;

    crypto_must(EVP_MAC_init(context, key, key_len, NULL) &&
                    EVP_MAC_update(context, (const unsigned char *)content.data, content.len) &&
                    EVP_MAC_final(context, mac, &len, MAC_SIZE),
                "compute an HMAC");
}

/* `out` needs room for a block more than `input`. Returns false for bad padding. */
static bool run_cipher(const struct secret *key, const unsigned char *iv, bool encrypt, struct bytes input,
                       unsigned char *out, size_t *out_len)
{
    EVP_CIPHER_CTX *context = cipher_context();
    int most = 0;
    int last = 0;

    crypto_must(input.len < INT_MAX - BLOCK_SIZE &&
                    EVP_CipherInit_ex2(context, NULL, key->raw, iv, encrypt, NULL) &&
                    EVP_CipherUpdate(context, out, &most, (const unsigned char *)input.data, (int)input.len),
                "run AES");

    bool ok = EVP_CipherFinal_ex(context, out + most, &last);

    *out_len = (size_t)most + (size_t)last;
    return ok;
}

void secret_generate(struct secret *secret)
{
    arc4random_buf(secret->raw, sizeof secret->raw);
}

/* HKDF's expansion, two blocks of it. */
void secret_derive(struct secret *secret, const struct secret *parent, struct bytes label)
{
    unsigned char blocks[2 * MAC_SIZE];
    struct buffer input = {0};

    for (size_t i = 0; i < 2; i++) {
        input.len = 0;
        buffer_add(&input, (struct bytes){(const char *)blocks, i * MAC_SIZE});
        buffer_add(&input, label);
        buffer_add_char(&input, (char)(i + 1));
        compute_mac(parent->raw, SECRET_SIZE, buffer_bytes(&input), blocks + i * MAC_SIZE);
    }
    memcpy(secret->raw, blocks, SECRET_SIZE);
    WIPE(blocks);
    explicit_bzero(input.data, input.len);
    buffer_free(&input);
}

bool secret_is(const struct secret *secret, const struct secret *other)
{
    return CRYPTO_memcmp(secret->raw, other->raw, SECRET_SIZE) == 0;
}

bool secret_from_text(struct secret *secret, struct bytes text)
{
    unsigned char raw[SECRET_TEXT_SIZE / 4 * 3];
    bool ok = text.len == SECRET_TEXT_SIZE &&
              EVP_DecodeBlock(raw, (const unsigned char *)text.data, SECRET_TEXT_SIZE) == sizeof raw;

    if (ok)
        memcpy(secret->raw, raw, SECRET_SIZE);
    WIPE(raw);
    return ok;
}

struct bytes secret_to_text(const struct secret *secret, struct secret_text *text)
{
    EVP_EncodeBlock((unsigned char *)text->base64, secret->raw, SECRET_SIZE);
    return (struct bytes){text->base64, SECRET_TEXT_SIZE};
}

char *nonce_new(struct arena *arena)
{
    char raw[NONCE_SIZE / 2];
    struct buffer hex = {0};

    arc4random_buf(raw, sizeof raw);
    buffer_add_hex(&hex, (struct bytes){raw, sizeof raw});
    return (char *)buffer_finish(&hex, arena).data;
}

struct bytes envelope_seal(struct arena *arena, const struct secret *key, const struct value *content,
                           struct bytes nonce)
{
    struct buffer plain = {0};
    size_t len;

    buffer_add(&plain, PLAIN_PREFIX);
    buffer_add(&plain, nonce);
    msgpack_write(&plain, content);

    unsigned char *sealed = arena_alloc(arena, BLOCK_SIZE + plain.len + BLOCK_SIZE + MAC_SIZE);

    arc4random_buf(sealed, BLOCK_SIZE);
    crypto_must(run_cipher(key, sealed, true, buffer_bytes(&plain), sealed + BLOCK_SIZE, &len), "encrypt");
    buffer_free(&plain);
    len += BLOCK_SIZE;
    compute_mac(key->raw + AES_KEY_SIZE, MAC_KEY_SIZE, (struct bytes){(const char *)sealed, len},
                sealed + len);
    return (struct bytes){(const char *)sealed, len + MAC_SIZE};
}

static bool authentic(const struct secret *key, struct bytes sealed)
{
    unsigned char mac[MAC_SIZE];

    if (sealed.len < 2 * BLOCK_SIZE + MAC_SIZE)
        return false;
    compute_mac(key->raw + AES_KEY_SIZE, MAC_KEY_SIZE, bytes_slice(sealed, 0, sealed.len - MAC_SIZE), mac);
    return secrets_equal((struct bytes){(const char *)mac, MAC_SIZE},
                         bytes_from(sealed, sealed.len - MAC_SIZE));
}

static struct value *read_plain(struct arena *arena, struct bytes plain, struct bytes nonce,
                                struct error *err)
{
    struct bytes rest = bytes_from(plain, PLAIN_PREFIX.len);

    if (bytes_starts_with(plain, PLAIN_PREFIX) && bytes_starts_with(rest, nonce))
        return msgpack_unpack(arena, bytes_from(rest, nonce.len), err);
    error_set(err, "the message answers another request");
    return NULL;
}

struct value *envelope_open(struct arena *arena, const struct secret *key, struct bytes sealed,
                            struct bytes nonce, struct error *err)
{
    if (!authentic(key, sealed)) {
        error_set(err, "the message is damaged, or sealed with another key");
        err->code = EBADMSG;
        return NULL;
    }

    struct bytes encrypted = bytes_slice(sealed, BLOCK_SIZE, sealed.len - MAC_SIZE);
    unsigned char *plain = xmalloc(encrypted.len + BLOCK_SIZE);
    struct value *content = NULL;
    size_t len;

    if (run_cipher(key, (const unsigned char *)sealed.data, false, encrypted, plain, &len))
        content = read_plain(arena, (struct bytes){(const char *)plain, len}, nonce, err);
    else
        error_set(err, "the message has bad padding");
    free(plain);
    return content;
}
