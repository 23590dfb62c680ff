/* The execution module hashutil: hashes, base64 and signatures. */
#include "common/base/atomic_file.h"
#include "common/base/base64.h"
#include "common/base/file.h"
#include "crypto/digest.h"
#include "fileserver/hash.h"
#include "system/tool.h"

enum {
    MIME_LINE_BYTES = 57,
};

/* The row's `data` names the algorithm, unless the caller does. */
static struct value *hashutil_digest(struct call *call)
{
    const char *algorithm = call->function->data ? call->function->data : call_cstring(call, "checksum");

    return text_or_failure(call, digest_hex(call->arena, algorithm, call_bytes(call, "instr"), call->err));
}

static struct value *hashutil_digest_file(struct call *call)
{
    return text_or_failure(call, hash_of_file(call->arena, call_cstring(call, "infile"),
                                              call_cstring(call, "checksum"), call->err));
}

static struct value *hashutil_base64_b64encode(struct call *call)
{
    return value_text(call->arena, base64_encode(call->arena, call_bytes(call, "instr")));
}

static struct value *hashutil_base64_b64decode(struct call *call)
{
    struct bytes raw;

    return base64_decode(call->arena, call_bytes(call, "instr"), &raw)
               ? value_string(call->arena, raw)
               : call_fail(call, "instr is not base64");
}

static struct value *in_lines(struct arena *arena, struct bytes raw)
{
    struct buffer text = {0};

    for (size_t at = 0; at < raw.len; at += MIME_LINE_BYTES)
        buffer_printf(&text, "%s\n", base64_encode(arena, bytes_slice(raw, at, at + MIME_LINE_BYTES)));
    return value_from_buffer(arena, &text);
}

static struct value *hashutil_base64_encodestring(struct call *call)
{
    return in_lines(call->arena, call_bytes(call, "instr"));
}

static struct value *hashutil_base64_encodefile(struct call *call)
{
    struct bytes raw;

    return file_read(call->arena, call_cstring(call, "fname"), &raw, call->err) ? in_lines(call->arena, raw)
                                                                                : NULL;
}

static struct value *hashutil_base64_decodefile(struct call *call)
{
    const struct value *raw = hashutil_base64_b64decode(call);

    return true_or_failure(raw && atomic_file_write(call_cstring(call, "outfile"), raw->text, call->err));
}

static bool sign(struct call *call, const char *algorithm, struct bytes *mac)
{
    return digest_hmac(call->arena, algorithm, call_bytes(call, "shared_secret"), call_bytes(call, "string"),
                       mac, call->err);
}

static struct value *signature_in_hex(struct call *call, const char *algorithm)
{
    struct buffer hex = {0};
    struct bytes mac;

    if (!sign(call, algorithm, &mac))
        return NULL;
    buffer_add_hex(&hex, mac);
    return value_from_buffer(call->arena, &hex);
}

static struct value *hashutil_hmac_compute(struct call *call)
{
    return signature_in_hex(call, "sha256");
}

static struct value *hashutil_hmac_signature(struct call *call)
{
    struct bytes mac;

    if (!sign(call, "sha256", &mac))
        return NULL;
    return value_bool(
        secrets_equal(bytes_of(base64_encode(call->arena, mac)), call_bytes(call, "challenge_hmac")));
}

static struct value *hashutil_github_signature(struct call *call)
{
    struct bytes algorithm;
    struct bytes claimed;

    if (!bytes_cut(call_bytes(call, "challenge_hmac"), BYTES("="), &algorithm, &claimed))
        return call_refuse(call, "challenge_hmac must be like sha256=HEX");

    const struct value *right = signature_in_hex(call, arena_copy(call->arena, algorithm));

    return right ? value_bool(secrets_equal(right->text, claimed)) : NULL;
}

#define INSTR SECRET("instr", PARAM_STRING, NULL)
#define CHECKSUM OPTIONAL("checksum", PARAM_CSTRING, "'md5'")
#define SIGNED REQUIRED("string", PARAM_STRING), SECRET("shared_secret", PARAM_STRING, NULL)
#define CHALLENGE REQUIRED("challenge_hmac", PARAM_STRING)

static const struct function functions[] = {
    {"base64_b64decode", hashutil_base64_b64decode, PARAMS(INSTR), "Decode base64."},
    {"base64_b64encode", hashutil_base64_b64encode, PARAMS(INSTR), "Encode as one line of base64."},
    {"base64_decodefile", hashutil_base64_decodefile, PARAMS(INSTR, REQUIRED("outfile", PARAM_CSTRING)),
     "Decode base64 into a file."},
    ALIAS("base64_decodestring", "base64_b64decode"),
    {"base64_encodefile", hashutil_base64_encodefile, PARAMS(REQUIRED("fname", PARAM_CSTRING)),
     "Encode a file as lines of base64."},
    {"base64_encodestring", hashutil_base64_encodestring, PARAMS(INSTR), "Encode as lines of base64."},
    {"digest", hashutil_digest, PARAMS(INSTR, CHECKSUM), "Return a hash of text."},
    {"digest_file", hashutil_digest_file, PARAMS(REQUIRED("infile", PARAM_CSTRING), CHECKSUM),
     "Return a hash of a file."},
    {"github_signature", hashutil_github_signature, PARAMS(SIGNED, CHALLENGE),
     "Check a signature of the form sha256=HEX."},
    {"hmac_compute", hashutil_hmac_compute, PARAMS(SIGNED), "Return the HMAC with SHA-256, in hex."},
    {"hmac_signature", hashutil_hmac_signature, PARAMS(SIGNED, CHALLENGE),
     "Check an HMAC with SHA-256, in base64."},
    {"md5_digest", hashutil_digest, PARAMS(INSTR), "Return the MD5 of text.", .data = "md5"},
    {"sha256_digest", hashutil_digest, PARAMS(INSTR), "Return the SHA-256 of text.", .data = "sha256"},
    {"sha512_digest", hashutil_digest, PARAMS(INSTR), "Return the SHA-512 of text.", .data = "sha512"},
    {0},
};

const struct module exec_hashutil = {"hashutil", functions};
