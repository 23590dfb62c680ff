/* Where a file's content comes from: `source`, checked against `source_hash` and its signatures. */
#pragma once

#include "system/file/signature.h"
#include "system/tool.h"

/* clang-format off */
/* The parameters that file_source_arguments reads. */
#define DOWNLOAD_PARAMS                                     \
    OPTIONAL("source_hash", PARAM_CSTRING, "None"),         \
    OPTIONAL("source_hash_name", PARAM_CSTRING, "None"),    \
    OPTIONAL("skip_verify", PARAM_BOOL, "False"),           \
    OPTIONAL("verify_ssl", PARAM_BOOL, "True"),             \
    OPTIONAL("use_etag", PARAM_BOOL, "False"),              \
    OPTIONAL("signature", PARAM_ANY, "None"),               \
    OPTIONAL("source_hash_sig", PARAM_ANY, "None"),         \
    OPTIONAL("signed_by_any", PARAM_ANY, "None"),           \
    OPTIONAL("signed_by_all", PARAM_ANY, "None"),           \
    OPTIONAL("keyring", PARAM_CSTRING, "None"),             \
    OPTIONAL("gnupghome", PARAM_CSTRING, "None"),           \
    OPTIONAL("sig_backend", PARAM_CSTRING, "'gpg'")
/* clang-format on */

/* Only `source` and `saltenv` must be set. */
struct file_source_request {
    /* A URL or a path; or a list of those and of {URL: its hash}, of which the first that exists counts. */
    const struct value *source;
    const char *saltenv;
    const char *hash;      /* a hash, or the URL of a list of hashes */
    const char *hash_name; /* the line to take from that list */
    const char *target;    /* the file that it is for, whose name may be in that list too */
    bool skips_verifying;
    bool unverified_tls;
    bool uses_etag;
    bool verifies_master; /* `hash` holds for a salt:// source too */
    bool refetches;       /* under `skips_verifying`, a copy in the cache will not do */
    /* Each is True for a signature within the file, or the URL of a detached one, or a list of those. */
    const struct value *signature;
    const struct value *hash_signature;
    struct signers signers;
};

struct file_source {
    struct file_source_request request;
    const char *url;
    const char *hash_type; /* both are NULL if the hash is not known in advance */
    const char *hash;
    int mode; /* or -1 */
};

/* From a function that has DOWNLOAD_PARAMS, and its source under the name `source`. */
struct file_source_request file_source_arguments(const struct call *call, const char *source,
                                                 const char *target);

/* Fetches no more than a list of hashes. */
bool file_source_find(struct call *call, const struct file_source_request *request,
                      struct file_source *source);
/* A path on this machine with the right content and signature. */
const char *file_source_fetch(struct call *call, const struct file_source *source);
/* Its content, as a template of `engine` unless that is NULL. */
struct value *file_source_render(struct call *call, const struct file_source *source, const char *engine,
                                 const struct value *variables);
/* The cached copy, if it can be used without asking the server; or NULL. */
const char *file_source_good_copy(struct call *call, const struct file_source *source);
/* The cache's copy, or NULL. */
const char *file_source_cached(struct call *call, const char *url, const char *saltenv);
/* Removes that copy. A local file is never removed. */
void file_source_drop_cached(struct call *call, const char *url, const char *saltenv);

/* Fills the source's hash from its request's. */
bool file_source_read_hash(struct call *call, struct file_source *source);
