#include "crypto/bulk.h"

#include <errno.h>
#include <limits.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/buffer.h"
#include "common/format/msgpack.h"
#include "crypto/start.h"

/* A reply is the salt, the encrypted msgpack, and the tag. */
enum {
    SALT_SIZE = 16,
    KEY_SIZE = 32,
    TAG_SIZE = 16,
};

/* The salt keeps a request that is sent twice from getting one key for two replies. */
static EVP_CIPHER_CTX *start_cipher(const struct secret *session, const char *salt, struct bytes nonce,
                                    bool encrypts)
{
    struct buffer label = {0};
    struct secret key;

    buffer_add_text(&label, "bulk");
    buffer_add(&label, (struct bytes){salt, SALT_SIZE});
    buffer_add(&label, nonce);
    secret_derive(&key, session, buffer_bytes(&label));
    buffer_free(&label);

    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    const unsigned char *iv = key.raw + KEY_SIZE;
    crypto_must(cipher && EVP_CipherInit_ex2(cipher, EVP_aes_256_gcm(), key.raw, iv, encrypts, NULL),
                "provide AES-256-GCM");
    WIPE(key);
    return cipher;
}

/* `out` may be where `input` is. False for a wrong tag. */
static bool transform(EVP_CIPHER_CTX *cipher, struct bytes input, char *out)
{
    int len = 0;

    crypto_must(input.len < INT_MAX && EVP_CipherUpdate(cipher, (unsigned char *)out, &len,
                                                        (const unsigned char *)input.data, (int)input.len),
                "use AES-256-GCM");
    return EVP_CipherFinal_ex(cipher, (unsigned char *)out + len, &len) > 0;
}

struct bytes bulk_seal(struct arena *arena, const struct secret *session, const struct value *content,
                       struct bytes nonce)
{
    struct buffer sealed = {0};
    char salt[SALT_SIZE];
    char tag[TAG_SIZE];

    arc4random_buf(salt, sizeof salt);
    buffer_add(&sealed, (struct bytes){salt, sizeof salt});
    msgpack_write(&sealed, content);

    EVP_CIPHER_CTX *cipher = start_cipher(session, salt, nonce, true);
    crypto_must(transform(cipher, bytes_from(buffer_bytes(&sealed), SALT_SIZE), sealed.data + SALT_SIZE) &&
                    EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag),
                "use AES-256-GCM");
    EVP_CIPHER_CTX_free(cipher);
    buffer_add(&sealed, (struct bytes){tag, sizeof tag});
    return buffer_finish(&sealed, arena);
}

static struct value *refuse(struct error *err)
{
    ERR_clear_error();
    error_set(err, "the message is damaged, sealed with another key, or the answer to another request");
    err->code = EBADMSG;
    return NULL;
}

struct value *bulk_open(struct arena *arena, const struct secret *session, struct bytes sealed,
                        struct bytes nonce, struct error *err)
{
    if (sealed.len <= SALT_SIZE + TAG_SIZE)
        return refuse(err);

    struct bytes encrypted = bytes_slice(sealed, SALT_SIZE, sealed.len - TAG_SIZE);
    char *tag = (char *)encrypted.data + encrypted.len;
    char *plain = xmalloc(encrypted.len);
    EVP_CIPHER_CTX *cipher = start_cipher(session, sealed.data, nonce, false);
    bool is_authentic = EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE, tag) > 0 &&
                        transform(cipher, encrypted, plain);
    struct value *content =
        is_authentic ? msgpack_unpack(arena, (struct bytes){plain, encrypted.len}, err) : refuse(err);

    EVP_CIPHER_CTX_free(cipher);
    free(plain);
    return content;
}
