#include "crypto/record.h"

#include <stdlib.h>

#include <openssl/err.h>
#include <openssl/evp.h>

#include "crypto/start.h"

enum {
    IV_SIZE = 12,
    TAG_SIZE = 16,
};

void record_key_generate(struct record_key *key)
{
    arc4random_buf(key->raw, sizeof key->raw);
    key->count = 0;
}

bool record_key_from_bytes(struct record_key *key, struct bytes raw)
{
    if (raw.len != sizeof key->raw)
        return false;
    memcpy(key->raw, raw.data, raw.len);
    key->count = 0;
    return true;
}

struct bytes record_key_bytes(const struct record_key *key)
{
    return (struct bytes){(const char *)key->raw, sizeof key->raw};
}

/*
 * One context for all keys: a context is thirty times the size of a key, and a publisher has a key for each
 * minion.
 */
static EVP_CIPHER_CTX *cipher_context(void)
{
    static EVP_CIPHER_CTX *context;

    if (context)
        return context;
    crypto_start();
    context = EVP_CIPHER_CTX_new();
    crypto_must(context && EVP_EncryptInit_ex2(context, EVP_aes_256_gcm(), NULL, NULL, NULL),
                "provide AES-256-GCM");
    return context;
}

/* Everything but the tag. */
static void transform(struct record_key *key, bool encrypts, struct bytes about, struct bytes input,
                      char *out)
{
    EVP_CIPHER_CTX *cipher = cipher_context();
    unsigned char iv[IV_SIZE] = {0};
    uint64_t count = htobe64(key->count++);
    int len = 0;

    memcpy(iv + IV_SIZE - sizeof count, &count, sizeof count);
    crypto_must(EVP_CipherInit_ex2(cipher, NULL, key->raw, iv, encrypts, NULL) &&
                    EVP_CipherUpdate(cipher, NULL, &len, (const unsigned char *)about.data, (int)about.len) &&
                    EVP_CipherUpdate(cipher, (unsigned char *)out, &len, (const unsigned char *)input.data,
                                     (int)input.len),
                "use AES-256-GCM");
}

void record_seal(struct record_key *key, struct bytes about, struct buffer *out, size_t start)
{
    unsigned char *tag = (unsigned char *)buffer_reserve(out, TAG_SIZE);
    int len = 0;

    transform(key, true, about, bytes_from(buffer_bytes(out), start), out->data + start);
    crypto_must(EVP_CipherFinal_ex(cipher_context(), tag, &len) &&
                    EVP_CIPHER_CTX_ctrl(cipher_context(), EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag),
                "use AES-256-GCM");
    out->len += TAG_SIZE;
}

bool record_open(struct record_key *key, struct bytes about, struct bytes sealed, struct buffer *plain)
{
    if (sealed.len < TAG_SIZE)
        return false;

    EVP_CIPHER_CTX *cipher = cipher_context();
    struct bytes content = bytes_slice(sealed, 0, sealed.len - TAG_SIZE);
    char *room = buffer_reserve(plain, sealed.len);
    int len = 0;

    transform(key, false, about, content, room);
    if (EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, (char *)sealed.data + content.len) <=
            0 ||
        EVP_CipherFinal_ex(cipher, (unsigned char *)room + content.len, &len) <= 0) {
        ERR_clear_error();
        return false;
    }
    plain->len += content.len;
    return true;
}
