#include "crypto/tunnel.h"

#include <stdlib.h>

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

#include "crypto/envelope.h"
#include "crypto/start.h"

enum {
    KEY_SIZE = 32,
    IV_SIZE = 12,
    TAG_SIZE = 16,
};

struct direction {
    EVP_CIPHER_CTX *cipher;
    uint64_t count;
};

struct tunnel {
    EVP_PKEY *ephemeral; /* until the keys are agreed */
    unsigned char token[TUNNEL_TOKEN_SIZE];
    struct direction sending;
    struct direction receiving;
};

struct tunnel *tunnel_new(void)
{
    struct tunnel *tunnel = xcalloc(1, sizeof *tunnel);
    size_t len = sizeof tunnel->token;

    crypto_start();
    tunnel->ephemeral = EVP_PKEY_Q_keygen(NULL, NULL, "X25519");
    crypto_must(tunnel->ephemeral && EVP_PKEY_get_raw_public_key(tunnel->ephemeral, tunnel->token, &len),
                "make an X25519 key");
    return tunnel;
}

void tunnel_free(struct tunnel *tunnel)
{
    if (!tunnel)
        return;
    EVP_PKEY_free(tunnel->ephemeral);
    EVP_CIPHER_CTX_free(tunnel->sending.cipher);
    EVP_CIPHER_CTX_free(tunnel->receiving.cipher);
    free(tunnel);
}

struct bytes tunnel_token(const struct tunnel *tunnel)
{
    return (struct bytes){(const char *)tunnel->token, sizeof tunnel->token};
}

static bool exchange(EVP_PKEY *own, struct bytes token, unsigned char shared[KEY_SIZE])
{
    EVP_PKEY *other =
        EVP_PKEY_new_raw_public_key_ex(NULL, "X25519", NULL, (const unsigned char *)token.data, token.len);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(NULL, own, NULL);
    size_t len = KEY_SIZE;
    bool ok = other && context && EVP_PKEY_derive_init(context) > 0 &&
              EVP_PKEY_derive_set_peer(context, other) > 0 && EVP_PKEY_derive(context, shared, &len) > 0;

    ERR_clear_error();
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(other);
    return ok;
}

static void expand(unsigned char shared[KEY_SIZE], struct bytes transcript, unsigned char keys[2][KEY_SIZE])
{
    char hash[] = "SHA256";
    OSSL_PARAM settings[] = {
        OSSL_PARAM_utf8_string(OSSL_KDF_PARAM_DIGEST, hash, 0),
        OSSL_PARAM_octet_string(OSSL_KDF_PARAM_KEY, shared, KEY_SIZE),
        OSSL_PARAM_octet_string(OSSL_KDF_PARAM_SALT, (char *)transcript.data, transcript.len),
        OSSL_PARAM_END,
    };
    EVP_KDF *hkdf = EVP_KDF_fetch(NULL, "HKDF", NULL);
    EVP_KDF_CTX *context = EVP_KDF_CTX_new(hkdf);

    crypto_must(context && EVP_KDF_derive(context, keys[0], sizeof(unsigned char[2][KEY_SIZE]), settings) > 0,
                "derive keys");
    EVP_KDF_CTX_free(context);
    EVP_KDF_free(hkdf);
}

static void start_direction(struct direction *direction, const unsigned char *key, bool encrypts)
{
    direction->cipher = EVP_CIPHER_CTX_new();
    crypto_must(direction->cipher &&
                    EVP_CipherInit_ex2(direction->cipher, EVP_aes_256_gcm(), key, NULL, encrypts, NULL),
                "provide AES-256-GCM");
}

bool tunnel_agree(struct tunnel *tunnel, struct bytes other_token, struct bytes transcript, bool dialled)
{
    unsigned char shared[KEY_SIZE];
    unsigned char keys[2][KEY_SIZE];

    if (!exchange(tunnel->ephemeral, other_token, shared))
        return false;
    expand(shared, transcript, keys);
    start_direction(&tunnel->sending, keys[dialled], true);
    start_direction(&tunnel->receiving, keys[!dialled], false);
    WIPE(shared);
    WIPE(keys);
    EVP_PKEY_free(tunnel->ephemeral);
    tunnel->ephemeral = NULL;
    return true;
}

/* Everything but the tag. */
static void transform(struct direction *direction, struct bytes input, char *out)
{
    unsigned char iv[IV_SIZE] = {0};
    uint64_t count = htobe64(direction->count++);
    int len = 0;

    memcpy(iv + IV_SIZE - sizeof count, &count, sizeof count);
    crypto_must(EVP_CipherInit_ex2(direction->cipher, NULL, NULL, iv, -1, NULL) &&
                    EVP_CipherUpdate(direction->cipher, (unsigned char *)out, &len,
                                     (const unsigned char *)input.data, (int)input.len),
                "use AES-256-GCM");
}

void tunnel_seal(struct tunnel *tunnel, struct buffer *out, size_t start)
{
    EVP_CIPHER_CTX *cipher = tunnel->sending.cipher;
    unsigned char *tag = (unsigned char *)buffer_reserve(out, TAG_SIZE);
    int len = 0;

    transform(&tunnel->sending, bytes_from(buffer_bytes(out), start), out->data + start);
    crypto_must(EVP_CipherFinal_ex(cipher, tag, &len) &&
                    EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag),
                "use AES-256-GCM");
    out->len += TAG_SIZE;
}

bool tunnel_open(struct tunnel *tunnel, struct bytes sealed, struct buffer *plain)
{
    if (sealed.len < TAG_SIZE)
        return false;

    EVP_CIPHER_CTX *cipher = tunnel->receiving.cipher;
    struct bytes content = bytes_slice(sealed, 0, sealed.len - TAG_SIZE);
    char *room = buffer_reserve(plain, sealed.len);
    int len = 0;

    transform(&tunnel->receiving, content, room);
    if (EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, (char *)sealed.data + content.len) <=
            0 ||
        EVP_CipherFinal_ex(cipher, (unsigned char *)room + content.len, &len) <= 0) {
        ERR_clear_error();
        return false;
    }
    plain->len += content.len;
    return true;
}
