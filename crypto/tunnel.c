#include "crypto/tunnel.h"

#include <stdlib.h>

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/kdf.h>

#include "crypto/envelope.h"
#include "crypto/record.h"
#include "crypto/start.h"

enum {
    KEY_SIZE = RECORD_KEY_SIZE,
};

struct tunnel {
    EVP_PKEY *ephemeral; /* until the keys are agreed */
    unsigned char token[TUNNEL_TOKEN_SIZE];
    struct record_key sending;
    struct record_key receiving;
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
    WIPE(*tunnel);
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

bool tunnel_agree(struct tunnel *tunnel, struct bytes other_token, struct bytes transcript, bool dialled)
{
    unsigned char shared[KEY_SIZE];
    unsigned char keys[2][KEY_SIZE];

    if (!exchange(tunnel->ephemeral, other_token, shared))
        return false;
    expand(shared, transcript, keys);
    memcpy(tunnel->sending.raw, keys[dialled], KEY_SIZE);
    memcpy(tunnel->receiving.raw, keys[!dialled], KEY_SIZE);
    WIPE(shared);
    WIPE(keys);
    EVP_PKEY_free(tunnel->ephemeral);
    tunnel->ephemeral = NULL;
    return true;
}

void tunnel_seal(struct tunnel *tunnel, struct buffer *out, size_t start)
{
    record_seal(&tunnel->sending, BYTES(""), out, start);
}

bool tunnel_open(struct tunnel *tunnel, struct bytes sealed, struct buffer *plain)
{
    return record_open(&tunnel->receiving, BYTES(""), sealed, plain);
}
