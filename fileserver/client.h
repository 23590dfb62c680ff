/*
 * The fileclient: salt:// files, from the master through host->uplink, or else from this machine's own file
 * server. For a missing file, also in an unknown environment, err->code is ENOENT.
 */
#pragma once

#include "common/registry/host.h"
#include "fileserver/root.h"
#include "fileserver/url.h"

struct file_facts {
    const char *hash_type;
    const char *hash;
    int64_t mode; /* each is -1 if the master does not say */
    int64_t size;
};

bool fileclient_describe(struct host *host, struct arena *arena, struct salt_url url,
                         struct file_facts *facts, struct error *err);

/* The content has a NUL after it. */
bool fileclient_read(struct host *host, struct arena *arena, struct salt_url url, struct bytes *content,
                     struct error *err);

/*
 * Makes `dest` a copy, in constant memory, unless it is one. It is replaced only by bytes that have the
 * master's hash. `gzip` is a level of compression for the way, or 0.
 */
bool fileclient_copy(struct host *host, struct salt_url url, const char *dest, int64_t gzip,
                     struct error *err);

/* Where the cache keeps the file, whether or not it is there. */
const char *fileclient_cache_path(const struct host *host, struct arena *arena, struct salt_url url,
                                  struct error *err);
/* The path of an up-to-date copy in the cache. */
const char *fileclient_cache(struct host *host, struct arena *arena, struct salt_url url, struct error *err);

/* As fileserver_list, for the names that start with url.name. */
struct value *fileclient_list(struct host *host, struct arena *arena, struct salt_url url, enum listing kind,
                              struct error *err);
struct value *fileclient_environments(struct host *host, struct arena *arena, struct error *err);
