#include "crypto/rsa.h"

#include <stdlib.h>

#include <openssl/core_names.h>
#include <openssl/decoder.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "crypto/digest.h"
#include "crypto/start.h"

enum {
    /* OAEP with SHA-224 needs 134 bytes of modulus to carry a key. */
    FEWEST_BITS = 1072,
    MOST_BITS = 16384,
    LONGEST_PEM = 16384,
};

struct rsa_key {
    EVP_PKEY *pkey;
};

static const char *const hash_names[] = {[RSA_SHA1] = "SHA1", [RSA_SHA224] = "SHA224"};

bool rsa_hash_parse(const char *scheme, const char *name, enum rsa_hash *hash)
{
    struct bytes named_scheme;
    struct bytes named_hash;

    *hash = RSA_SHA1;
    if (!name)
        return true;
    bytes_cut(bytes_of(name), BYTES("-"), &named_scheme, &named_hash);
    for (size_t i = 0; i < COUNT_OF(hash_names); i++) {
        if (bytes_is(named_scheme, scheme) && bytes_is(named_hash, hash_names[i])) {
            *hash = (enum rsa_hash)i;
            return true;
        }
    }
    return false;
}

static struct rsa_key *adopt(EVP_PKEY *pkey, const char *kind, struct error *err)
{
    int bits = pkey ? EVP_PKEY_get_bits(pkey) : 0;

    ERR_clear_error();
    if (bits >= FEWEST_BITS && bits <= MOST_BITS) {
        struct rsa_key *key = xmalloc(sizeof *key);

        key->pkey = pkey;
        return key;
    }
    if (pkey)
        error_set(err, "an RSA key must have from %d to %d bits, not %d", FEWEST_BITS, MOST_BITS, bits);
    else
        error_set(err, "it is not %s", kind);
    EVP_PKEY_free(pkey);
    return NULL;
}

void rsa_free(struct rsa_key *key)
{
    if (key)
        EVP_PKEY_free(key->pkey);
    free(key);
}

struct rsa_key *rsa_generate(size_t bits, struct error *err)
{
    crypto_start();
    if (bits < 2048 || bits > MOST_BITS) {
        error_set(err, "keysize must be from 2048 to %d, not %zu", MOST_BITS, bits);
        return NULL;
    }
    return adopt(EVP_PKEY_Q_keygen(NULL, NULL, "RSA", bits), "possible to generate a key", err);
}

/* OpenSSL looks an encrypted PEM's cipher up in a table that crypto_start leaves empty. */
static void offer_passphrase(OSSL_DECODER_CTX *decoder, const char *passphrase)
{
    const EVP_CIPHER *ciphers[] = {EVP_aes_128_cbc(), EVP_aes_192_cbc(), EVP_aes_256_cbc(),
                                   EVP_des_ede3_cbc()};

    for (size_t i = 0; i < COUNT_OF(ciphers); i++)
        EVP_add_cipher(ciphers[i]);
    OSSL_DECODER_CTX_set_passphrase(decoder, (const unsigned char *)passphrase, strlen(passphrase));
}

static EVP_PKEY *decode(struct bytes pem, int selection, const char *passphrase)
{
    EVP_PKEY *pkey = NULL;
    OSSL_DECODER_CTX *decoder =
        OSSL_DECODER_CTX_new_for_pkey(&pkey, "PEM", NULL, "RSA", selection, NULL, NULL);
    const unsigned char *data = (const unsigned char *)pem.data;

    crypto_must(decoder != NULL, "read keys");
    if (passphrase)
        offer_passphrase(decoder, passphrase);
    OSSL_DECODER_from_data(decoder, &data, &pem.len);
    OSSL_DECODER_CTX_free(decoder);
    return pkey;
}

/*
 * The usual form, SubjectPublicKeyInfo, unwrapped by hand: the general decoder takes a hundred times as long.
 */
static EVP_PKEY *decode_usual_public(struct bytes pem)
{
    BIO *input = BIO_new_mem_buf(pem.data, (int)pem.len);
    unsigned char *der = NULL;
    long len = 0;
    EVP_PKEY *pkey = NULL;

    if (input && PEM_bytes_read_bio(&der, &len, NULL, PEM_STRING_PUBLIC, input, NULL, (char *)"")) {
        const unsigned char *at = der;
        ASN1_SEQUENCE_ANY *parts = d2i_ASN1_SEQUENCE_ANY(NULL, &at, len);
        const ASN1_TYPE *bits = sk_ASN1_TYPE_num(parts) == 2 ? sk_ASN1_TYPE_value(parts, 1) : NULL;

        if (bits && ASN1_TYPE_get(bits) == V_ASN1_BIT_STRING) {
            at = ASN1_STRING_get0_data(bits->value.bit_string);
            pkey = d2i_PublicKey(EVP_PKEY_RSA, NULL, &at, ASN1_STRING_length(bits->value.bit_string));
        }
        sk_ASN1_TYPE_pop_free(parts, ASN1_TYPE_free);
    }
    OPENSSL_free(der);
    BIO_free(input);
    return pkey;
}

struct rsa_key *rsa_from_public_pem(struct bytes pem, struct error *err)
{
    EVP_PKEY *pkey = NULL;

    crypto_start();
    if (pem.len <= LONGEST_PEM)
        pkey = decode_usual_public(pem);
    if (pem.len <= LONGEST_PEM && !pkey)
        pkey = decode(pem, EVP_PKEY_PUBLIC_KEY, NULL);
    return adopt(pkey, "an RSA public key in PEM form", err);
}

struct rsa_key *rsa_from_private_pem(struct bytes pem, const char *passphrase, struct error *err)
{
    crypto_start();
    return adopt(decode(pem, EVP_PKEY_KEYPAIR, passphrase),
                 passphrase ? "an RSA private key in PEM form, with that passphrase"
                            : "an RSA private key in PEM form, without a passphrase",
                 err);
}

static struct bytes written_to(BIO *memory)
{
    char *data = NULL;
    long len = BIO_get_mem_data(memory, &data);

    return (struct bytes){data, (size_t)len};
}

char *rsa_public_pem(struct arena *arena, const struct rsa_key *key)
{
    BIO *memory = BIO_new(BIO_s_mem());

    crypto_must(memory && PEM_write_bio_PUBKEY(memory, key->pkey), "write a public key");

    char *pem = arena_copy(arena, bytes_trim(written_to(memory)));

    BIO_free(memory);
    return pem;
}

void rsa_private_pem(struct buffer *out, const struct rsa_key *key, const char *passphrase)
{
    BIO *memory = BIO_new(BIO_s_secmem());
    const EVP_CIPHER *cipher = passphrase ? EVP_aes_256_cbc() : NULL;

    crypto_must(memory && PEM_write_bio_PrivateKey_traditional(memory, key->pkey, cipher, NULL, 0, NULL,
                                                               (char *)passphrase),
                "write a private key");
    buffer_add(out, written_to(memory));
    BIO_free(memory);
}

static EVP_PKEY_CTX *begin(const struct rsa_key *key, int (*start)(EVP_PKEY_CTX *), int padding)
{
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(NULL, key->pkey, NULL);

    crypto_must(context && start(context) > 0 && EVP_PKEY_CTX_set_rsa_padding(context, padding) > 0,
                "use RSA");
    return context;
}

static EVP_PKEY_CTX *begin_oaep(const struct rsa_key *key, int (*start)(EVP_PKEY_CTX *), enum rsa_hash hash)
{
    EVP_PKEY_CTX *context = begin(key, start, RSA_PKCS1_OAEP_PADDING);

    crypto_must(EVP_PKEY_CTX_set_rsa_oaep_md_name(context, hash_names[hash], NULL), "use OAEP");
    return context;
}

typedef int operation(EVP_PKEY_CTX *, unsigned char *, size_t *, const unsigned char *, size_t);

/* Frees the context. The result is empty on failure: a peer's key or message may be nonsense. */
static struct bytes apply(EVP_PKEY_CTX *context, operation *run, struct bytes input,
                          unsigned char out[MOST_BITS / 8])
{
    size_t len = MOST_BITS / 8;

    if (run(context, out, &len, (const unsigned char *)input.data, input.len) <= 0 || len > MOST_BITS / 8) {
        ERR_clear_error();
        len = 0;
    }
    EVP_PKEY_CTX_free(context);
    return (struct bytes){(const char *)out, len};
}

static struct bytes keep(struct arena *arena, struct bytes result)
{
    return (struct bytes){arena_copy(arena, result), result.len};
}

struct bytes rsa_wrap(struct arena *arena, const struct rsa_key *key, enum rsa_hash hash,
                      const struct secret *secret)
{
    unsigned char out[MOST_BITS / 8];
    struct secret_text text;
    struct bytes wrapped = apply(begin_oaep(key, EVP_PKEY_encrypt_init, hash), EVP_PKEY_encrypt,
                                 secret_to_text(secret, &text), out);

    WIPE(text);
    return keep(arena, wrapped);
}

bool rsa_unwrap(const struct rsa_key *key, enum rsa_hash hash, struct bytes wrapped, struct secret *secret)
{
    unsigned char out[MOST_BITS / 8];
    bool ok = secret_from_text(
        secret, apply(begin_oaep(key, EVP_PKEY_decrypt_init, hash), EVP_PKEY_decrypt, wrapped, out));

    WIPE(out);
    return ok;
}

struct bytes rsa_sign(struct arena *arena, const struct rsa_key *key, enum rsa_hash hash,
                      struct bytes content)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    size_t len = (size_t)EVP_PKEY_get_size(key->pkey);
    unsigned char *signature = arena_alloc(arena, len);

    crypto_must(
        context && EVP_DigestSignInit_ex(context, NULL, hash_names[hash], NULL, NULL, key->pkey, NULL) &&
            EVP_DigestSign(context, signature, &len, (const unsigned char *)content.data, content.len),
        "sign");
    EVP_MD_CTX_free(context);
    return (struct bytes){(const char *)signature, len};
}

bool rsa_verify(const struct rsa_key *key, enum rsa_hash hash, struct bytes content, struct bytes signature)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool ok = context &&
              EVP_DigestVerifyInit_ex(context, NULL, hash_names[hash], NULL, NULL, key->pkey, NULL) &&
              EVP_DigestVerify(context, (const unsigned char *)signature.data, signature.len,
                               (const unsigned char *)content.data, content.len) == 1;

    ERR_clear_error();
    EVP_MD_CTX_free(context);
    return ok;
}

/*
 * OpenSSL 3.0.22 refuses RSA_X931_PADDING without a digest, so the padding is made here: 6B BB … BB BA, data,
 * CC.
 */
static struct bytes x931_block(const struct rsa_key *key, struct bytes content,
                               unsigned char out[MOST_BITS / 8])
{
    size_t len = (size_t)EVP_PKEY_get_size(key->pkey);

    memset(out, 0xbb, len);
    out[0] = 0x6b;
    out[len - content.len - 2] = 0xba;
    memcpy(out + len - content.len - 1, content.data, content.len);
    out[len - 1] = 0xcc;
    return (struct bytes){(const char *)out, len};
}

/* The modulus less `number`. X9.31 sends whichever of the two is smaller. */
static struct bytes complement(const struct rsa_key *key, struct bytes number,
                               unsigned char out[MOST_BITS / 8])
{
    BIGNUM *given = BN_bin2bn((const unsigned char *)number.data, (int)number.len, NULL);
    BIGNUM *modulus = NULL;
    int len = EVP_PKEY_get_size(key->pkey);

    crypto_must(given && EVP_PKEY_get_bn_param(key->pkey, OSSL_PKEY_PARAM_RSA_N, &modulus) &&
                    BN_sub(modulus, modulus, given) && BN_bn2binpad(modulus, out, len) == len,
                "subtract");
    BN_free(given);
    BN_free(modulus);
    return (struct bytes){(const char *)out, (size_t)len};
}

struct bytes rsa_x931_sign(struct arena *arena, const struct rsa_key *key, struct bytes content)
{
    unsigned char one[MOST_BITS / 8];
    unsigned char other[MOST_BITS / 8];
    struct bytes signature = apply(begin(key, EVP_PKEY_sign_init, RSA_NO_PADDING), EVP_PKEY_sign,
                                   x931_block(key, content, other), one);
    struct bytes alternative = complement(key, signature, other);

    return keep(arena, bytes_compare(signature, alternative) < 0 ? signature : alternative);
}

bool rsa_x931_verify(const struct rsa_key *key, struct bytes content, struct bytes signature)
{
    unsigned char block[MOST_BITS / 8];
    unsigned char one[MOST_BITS / 8];
    unsigned char other[MOST_BITS / 8];
    struct bytes expected = x931_block(key, content, block);
    struct bytes recovered = apply(begin(key, EVP_PKEY_verify_recover_init, RSA_NO_PADDING),
                                   EVP_PKEY_verify_recover, signature, one);

    if (!recovered.len)
        return false;
    return secrets_equal(expected, recovered) || secrets_equal(expected, complement(key, recovered, other));
}
