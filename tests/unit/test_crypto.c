#include "tests/unit/sample.h"

#include <errno.h>

#include <openssl/pem.h>

#include "crypto/bulk.h"
#include "crypto/keypair.h"
#include "crypto/tunnel.h"

static struct rsa_key *private_key;

static const struct envelope_kind {
    struct bytes (*seal)(struct arena *, const struct secret *, const struct value *, struct bytes);
    struct value *(*open)(struct arena *, const struct secret *, struct bytes, struct bytes, struct error *);
} salts = {envelope_seal, envelope_open}, bulk = {bulk_seal, bulk_open};

static void assert_gives_back(struct arena *arena, const struct envelope_kind *kind)
{
    struct secret key;
    struct error err;

    secret_generate(&key);
    for (int turn = 0; turn < 200; turn++) {
        const struct value *content = sample_value(arena, 3);
        struct bytes nonce = turn % 2 ? bytes_of(nonce_new(arena)) : BYTES("");
        struct bytes sealed = kind->seal(arena, &key, content, nonce);

        assert_true(value_equal(kind->open(arena, &key, sealed, nonce, &err), content));
        assert_false(bytes_equal(kind->seal(arena, &key, content, nonce), sealed));
    }
}

static void an_envelope_gives_back_what_was_sealed(void **state)
{
    assert_gives_back(*state, &salts);
    assert_gives_back(*state, &bulk);
}

static void assert_stays_shut(struct arena *arena, const struct envelope_kind *kind)
{
    struct secret key;
    struct secret other;
    struct error err;

    secret_generate(&key);
    secret_generate(&other);

    struct bytes nonce = bytes_of(nonce_new(arena));
    struct bytes sealed = kind->seal(arena, &key, value_text(arena, "content"), nonce);

    for (size_t at = 0; at < sealed.len; at++) {
        char *changed = arena_copy(arena, sealed);

        changed[at] ^= 1;
        assert_null(kind->open(arena, &key, (struct bytes){changed, sealed.len}, nonce, &err));
        assert_null(kind->open(arena, &key, bytes_slice(sealed, 0, at), nonce, &err));
    }
    assert_null(kind->open(arena, &other, sealed, nonce, &err));
    assert_int_equal(err.code, EBADMSG);
    assert_null(kind->open(arena, &key, sealed, bytes_of(nonce_new(arena)), &err));
    sample_assert_contains(err.text, "another request");
}

static void a_damaged_or_misdirected_envelope_stays_shut(void **state)
{
    assert_stays_shut(*state, &salts);
    assert_stays_shut(*state, &bulk);
}

static void a_derived_key_depends_on_its_parent_and_label_alone(void **state UNUSED)
{
    struct secret parents[2];
    struct secret derived[4];
    struct secret_text text;

    secret_generate(&parents[0]);
    secret_generate(&parents[1]);
    secret_derive(&derived[0], &parents[0], BYTES("web1"));
    secret_derive(&derived[1], &parents[0], BYTES("web1"));
    secret_derive(&derived[2], &parents[0], BYTES("web2"));
    secret_derive(&derived[3], &parents[1], BYTES("web1"));
    assert_memory_equal(&derived[0], &derived[1], SECRET_SIZE);
    assert_memory_not_equal(&derived[0], &derived[2], SECRET_SIZE);
    assert_memory_not_equal(&derived[0], &derived[3], SECRET_SIZE);

    assert_true(secret_from_text(&derived[2], secret_to_text(&derived[0], &text)));
    assert_memory_equal(&derived[0], &derived[2], SECRET_SIZE);
    assert_false(secret_from_text(&derived[2], BYTES("too short")));
}

static struct rsa_key *public_half(struct arena *arena)
{
    struct error err;

    return rsa_from_public_pem(bytes_of(rsa_public_pem(arena, private_key)), &err);
}

static void signatures_fit_their_content_and_hash(void **state)
{
    struct rsa_key *public_key = public_half(*state);
    struct bytes signature = rsa_sign(*state, private_key, RSA_SHA224, BYTES("content"));

    assert_true(rsa_verify(public_key, RSA_SHA224, BYTES("content"), signature));
    assert_false(rsa_verify(public_key, RSA_SHA1, BYTES("content"), signature));
    assert_false(rsa_verify(public_key, RSA_SHA224, BYTES("contend"), signature));
    assert_false(rsa_verify(public_key, RSA_SHA224, BYTES("content"), BYTES("")));

    /* About half of these are sent as their complement. */
    for (int turn = 0; turn < 16; turn++) {
        struct bytes content = bytes_of(arena_printf(*state, "%d", turn));

        signature = rsa_x931_sign(*state, private_key, content);
        assert_true((unsigned char)signature.data[0] < 0x80);
        assert_true(rsa_x931_verify(public_key, content, signature));
        assert_false(rsa_x931_verify(public_key, BYTES("other"), signature));
    }
    assert_false(rsa_x931_verify(public_key, BYTES("salt"), BYTES("")));
    rsa_free(public_key);
}

static void a_wrapped_key_needs_the_same_hash(void **state)
{
    struct rsa_key *public_key = public_half(*state);
    struct secret sent;
    struct secret received;

    secret_generate(&sent);

    struct bytes wrapped = rsa_wrap(*state, public_key, RSA_SHA224, &sent);

    assert_false(rsa_unwrap(private_key, RSA_SHA1, wrapped, &received));
    assert_true(rsa_unwrap(private_key, RSA_SHA224, wrapped, &received));
    assert_memory_equal(&sent, &received, SECRET_SIZE);
    rsa_free(public_key);
}

static void a_fingerprint_ignores_how_the_file_was_saved(void **state)
{
    const struct bytes saved[] = {BYTES("-----BEGIN-----\nabc\n-----END-----"),
                                  BYTES("\xef\xbb\xbf-----BEGIN-----\r\nabc\r\n-----END-----\r\n\r\n")};
    struct error err;

    for (size_t i = 0; i < COUNT_OF(saved); i++)
        assert_string_equal(pem_fingerprint(*state, saved[i], "md5", &err),
                            "0b:ee:89:b0:7a:24:8e:27:c8:3f:c3:d5:95:12:13:c1");
    assert_null(rsa_from_public_pem(saved[0], &err));
    sample_assert_contains(err.text, "not an RSA public key");
}

static void a_new_key_has_its_size_and_passes_openssl_s_own_check(void **state UNUSED)
{
    static const int sizes[] = {2048, 3072};
    struct error err;

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct rsa_key *key = rsa_generate((size_t)sizes[i], &err);
        struct buffer pem = {0};

        rsa_private_pem(&pem, key, NULL);

        BIO *input = BIO_new_mem_buf(pem.data, (int)pem.len);
        EVP_PKEY *parsed = PEM_read_bio_PrivateKey(input, NULL, NULL, NULL);
        EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_pkey(NULL, parsed, NULL);

        assert_int_equal(EVP_PKEY_get_bits(parsed), sizes[i]);
        assert_int_equal(EVP_PKEY_check(context), 1);
        EVP_PKEY_CTX_free(context);
        EVP_PKEY_free(parsed);
        BIO_free(input);
        buffer_free(&pem);
        rsa_free(key);
    }
}

static struct bytes sealed_by(struct arena *arena, struct tunnel *tunnel, const char *text)
{
    struct buffer out = {0};

    buffer_add_text(&out, text);
    tunnel_seal(tunnel, &out, 0);
    return buffer_finish(&out, arena);
}

/* Whether the second of two messages gets through, after `meddle` has chosen what arrives in its place. */
static bool gets_through(struct arena *arena, struct bytes transcript,
                         struct bytes (*meddle)(struct arena *, const struct bytes *sent))
{
    struct tunnel *near = tunnel_new();
    struct tunnel *far = tunnel_new();
    struct buffer plain = {0};

    assert_true(tunnel_agree(near, tunnel_token(far), BYTES("said"), true));
    assert_true(tunnel_agree(far, tunnel_token(near), transcript, false));

    struct bytes sent[3] = {sealed_by(arena, near, "first")};

    sent[1] = sealed_by(arena, near, "second");
    sealed_by(arena, far, "first");
    sent[2] = sealed_by(arena, far, "second");

    bool opened = tunnel_open(far, sent[0], &plain) && tunnel_open(far, meddle(arena, sent), &plain);

    assert_true(!opened || bytes_is(buffer_bytes(&plain), "firstsecond"));
    buffer_free(&plain);
    tunnel_free(near);
    tunnel_free(far);
    return opened;
}

static struct bytes untouched(struct arena *arena UNUSED, const struct bytes *sent)
{
    return sent[1];
}

static struct bytes repeated(struct arena *arena UNUSED, const struct bytes *sent)
{
    return sent[0];
}

static struct bytes reflected(struct arena *arena UNUSED, const struct bytes *sent)
{
    return sent[2];
}

static struct bytes changed(struct arena *arena, const struct bytes *sent)
{
    char *copy = arena_copy(arena, sent[1]);

    copy[sample_number() % sent[1].len] ^= 1;
    return (struct bytes){copy, sent[1].len};
}

static void a_tunnel_carries_only_what_the_other_end_sent_next(void **state)
{
    assert_true(gets_through(*state, BYTES("said"), untouched));
    assert_false(gets_through(*state, BYTES("heard"), untouched));
    assert_false(gets_through(*state, BYTES("said"), repeated));
    assert_false(gets_through(*state, BYTES("said"), reflected));
    for (int turn = 0; turn < 50; turn++)
        assert_false(gets_through(*state, BYTES("said"), changed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(an_envelope_gives_back_what_was_sealed),
        SAMPLE_TEST(a_damaged_or_misdirected_envelope_stays_shut),
        SAMPLE_TEST(a_derived_key_depends_on_its_parent_and_label_alone),
        SAMPLE_TEST(signatures_fit_their_content_and_hash),
        SAMPLE_TEST(a_wrapped_key_needs_the_same_hash),
        SAMPLE_TEST(a_fingerprint_ignores_how_the_file_was_saved),
        SAMPLE_TEST(a_new_key_has_its_size_and_passes_openssl_s_own_check),
        SAMPLE_TEST(a_tunnel_carries_only_what_the_other_end_sent_next),
    };
    struct error err;

    private_key = rsa_generate(2048, &err);

    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    rsa_free(private_key);
    return failed;
}
