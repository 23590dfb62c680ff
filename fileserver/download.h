/* Files from http, https and ftp. A download that fails leaves the old file as it was, and nothing else. */
#pragma once

#include "common/config/config.h"

/* Only `url` must be set. */
struct download {
    const char *url;
    /* HEX or ALGORITHM=HEX: a copy that has it is kept, and other bytes are refused. */
    const char *source_hash;
    bool unverified; /* takes any certificate */
    bool use_etag;   /* the server is asked whether the cached copy is still good */
};

bool download_is_url(const char *url);

bool download_to_file(const struct config *config, const struct download *download, const char *dest,
                      struct error *err);
bool download_to_memory(struct arena *arena, const struct config *config, const struct download *download,
                        struct bytes *content, struct error *err);

/* Where the cache keeps the file, whether or not it is there. */
const char *download_cache_path(struct arena *arena, const struct config *config, const char *url,
                                const char *saltenv, struct error *err);
/* The path of a fresh copy in the cache. */
const char *download_to_cache(struct arena *arena, const struct config *config,
                              const struct download *download, const char *saltenv, struct error *err);
