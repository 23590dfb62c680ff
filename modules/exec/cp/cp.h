/* The functions of the execution module cp, by file, and their helpers in common.c. */
#pragma once

#include "common/registry/call.h"
#include "fileserver/client.h"
#include "system/file/fetch.h"

/* The argument `saltenv`, or else the option, or else base. */
const char *cp_saltenv(const struct call *call);
/*
 * A file that is missing gives `instead`, which templates test for, and a failing code. Other failures are
 * errors.
 */
struct value *cp_if_missing(struct call *call, struct value *instead);
/* Likewise, where `paths` is empty because the argument `path` names no directory. */
struct value *cp_if_no_directory(struct call *call, struct salt_url url, struct value *paths);
/* The sorted paths of the files at any depth in a directory of this machine. */
struct value *cp_files_in(struct arena *arena, const char *dir, struct error *err);
/* The last part of a path. */
const char *cp_base_name(const char *path);

/* fetch.c */
struct value *cp_get_file(struct call *call);
struct value *cp_get_dir(struct call *call);
struct value *cp_get_url(struct call *call);
struct value *cp_get_template(struct call *call);

/* cache.c */
/* A path on this machine for any URL, or NULL. */
const char *cp_cached(struct call *call, const char *url);
struct value *cp_get_file_str(struct call *call);
struct value *cp_cache_file(struct call *call);
struct value *cp_cache_files(struct call *call);
struct value *cp_cache_dir(struct call *call);
struct value *cp_cache_master(struct call *call);
struct value *cp_cache_local_file(struct call *call);
struct value *cp_cache_dest(struct call *call);
struct value *cp_is_cached(struct call *call);
struct value *cp_list_minion(struct call *call);

/* list.c */
struct value *cp_envs(struct call *call);
struct value *cp_list_master(struct call *call);
struct value *cp_list_master_dirs(struct call *call);
struct value *cp_list_master_symlinks(struct call *call);
struct value *cp_list_states(struct call *call);
struct value *cp_hash_file(struct call *call);
struct value *cp_stat_file(struct call *call);
/* The names of that kind within the salt:// directory `url`. */
struct value *cp_names_in(struct call *call, struct salt_url url, enum listing kind);

/* send.c */
struct value *cp_push(struct call *call);
struct value *cp_push_dir(struct call *call);
struct value *cp_recv(struct call *call);
struct value *cp_recv_chunked(struct call *call);
