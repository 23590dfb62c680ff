/* Where a file's content comes from: `source`, checked against `source_hash` and its signatures. */
#pragma once

#include "system/file/signature.h"
#include "system/tool.h"

/* The parameters that origin_arguments reads. */
#define DOWNLOAD_PARAMS                                                                                      \
    MAYBE_TEXT("source_hash"), MAYBE_TEXT("source_hash_name"), SWITCH_OFF("skip_verify"),                    \
        SWITCH_ON("verify_ssl"), SWITCH_OFF("use_etag"), MAYBE_ANY("signature"),                             \
        MAYBE_ANY("source_hash_sig"), MAYBE_ANY("signed_by_any"), MAYBE_ANY("signed_by_all"),                \
        MAYBE_TEXT("keyring"), MAYBE_TEXT("gnupghome"), OPTIONAL("sig_backend", PARAM_CSTRING, "'gpg'")

/* Only `source` and `saltenv` must be set. */
struct origin_request {
    const struct value *source; /* a URL or a path; or a list of those and of {URL: its hash}, of which the
                                   first that exists counts */
    const char *saltenv;
    const char *hash;      /* a hash, or the URL of a list of hashes */
    const char *hash_name; /* the line to take from that list */
    const char *target;    /* the file that it is for, whose name may be in that list too */
    bool skips_verifying;
    bool unverified_tls;
    bool uses_etag;
    bool doubts_master; /* `hash` holds for a salt:// source too */
    bool refetches;     /* under `skips_verifying`, a copy in the cache will not do */
    /* Each is True for a signature within the file, or the URL of a detached one, or a list of those. */
    const struct value *signature;
    const struct value *hash_signature;
    struct signers signers;
};

struct origin {
    struct origin_request request;
    const char *url;
    const char *hash_type; /* both are NULL if the hash is not known in advance */
    const char *hash;
    int mode; /* or -1 */
};

/* From a function that has DOWNLOAD_PARAMS, and its source under the name `source`. */
struct origin_request origin_arguments(const struct call *call, const char *source, const char *target);

/* Fetches no more than a list of hashes. */
bool origin_find(struct call *call, const struct origin_request *request, struct origin *origin);
/* A path on this machine with the right content and signature. */
const char *origin_fetch(struct call *call, const struct origin *origin);
/* Its content, as a template of `engine` unless that is NULL. */
struct value *origin_render(struct call *call, const struct origin *origin, const char *engine,
                            const struct value *variables);
/* The cache's copy, if it will do without another word with the server; or NULL. */
const char *origin_good_copy(struct call *call, const struct origin *origin);
/* The cache's copy, or NULL. */
const char *origin_cached(struct call *call, const char *url, const char *saltenv);
/* Removes that copy. A local file is never removed. */
void origin_drop_cached(struct call *call, const char *url, const char *saltenv);

/* Fills the origin's hash from its request's. */
bool origin_read_hash(struct call *call, struct origin *origin);
