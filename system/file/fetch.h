/* Fetching the files that a function is given by URL, through the fileclient. */
#pragma once

#include "common/registry/call.h"
#include "fileserver/download.h"

/* The path in a file:// URL or an absolute path. Anything else is an error. */
const char *fetch_local_path(struct call *call, const char *url);
/* A path on this machine for any URL, or NULL. */
const char *fetch_to_cache(struct call *call, const struct download *download, const char *saltenv);

/* The current state's saltenv, or else the configured one. */
const char *fetch_saltenv(const struct call *call);
/*
 * A path on this machine, for an absolute path or a salt, file, http, https or ftp URL. An argument
 * `saltenv` counts.
 */
const char *fetch_file(struct call *call, const struct download *download);
/* The content has a NUL after it. */
bool fetch_content(struct call *call, const char *url, struct bytes *content);
