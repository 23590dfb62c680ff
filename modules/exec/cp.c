/*
 * The execution module cp: files from the file server and the web, and to the master. The functions are in
 * cp/.
 */
#include "modules/exec/cp/cp.h"
#include "common/registry/module.h"

#define PATH REQUIRED("path", PARAM_CSTRING)
#define DEST REQUIRED("dest", PARAM_CSTRING)
#define SALTENV OPTIONAL("saltenv", PARAM_CSTRING, "None")
#define MAKEDIRS OPTIONAL("makedirs", PARAM_BOOL, "False")
#define PREFIX OPTIONAL("prefix", PARAM_CSTRING, "''")
#define SOURCE_HASH OPTIONAL("source_hash", PARAM_CSTRING, "None")
#define UPLOAD_PATH OPTIONAL("upload_path", PARAM_CSTRING, "None")
/* clang-format off */
/* The last parameters of get_file and get_dir. `template` renders the two paths, not the content. */
#define COPY_OPTIONS                                \
    OPTIONAL("template", PARAM_CSTRING, "None"),    \
    OPTIONAL("gzip", PARAM_INT, "None"),            \
    KEYWORDS_ONLY,                                  \
    LACKING("pillar", "None"),                      \
    LACKING("pillarenv", "None"),                   \
    STRAY_KEYWORDS
/* clang-format on */

static const struct function functions[] = {
    {"get_file", cp_get_file, PARAMS(PATH, DEST, SALTENV, MAKEDIRS, COPY_OPTIONS),
     "Copy a salt:// file to dest, and return its path there."},
    {"get_dir", cp_get_dir, PARAMS(PATH, DEST, SALTENV, COPY_OPTIONS),
     "Copy a salt:// directory into dest, and return the paths."},
    {"get_url", cp_get_url, PARAMS(PATH, OPTIONAL("dest", PARAM_ANY, "''"), SALTENV, MAKEDIRS, SOURCE_HASH),
     "Fetch a URL to dest or the cache, and return the path. With dest=None, return the content."},
    {"get_template", cp_get_template,
     PARAMS(PATH, DEST, OPTIONAL("template", PARAM_CSTRING, "'jinja'"), SALTENV, MAKEDIRS, KWARGS("kwargs")),
     "Render a file to dest. Further keywords become its variables.", .calls = CALLS_RENDERING},
    {"get_file_str", cp_get_file_str, PARAMS(PATH, SALTENV), "Return the content of a URL."},
    {"cache_file", cp_cache_file,
     PARAMS(PATH, SALTENV, SOURCE_HASH, OPTIONAL("verify_ssl", PARAM_BOOL, "True"),
            OPTIONAL("use_etag", PARAM_BOOL, "False")),
     "Fetch a URL to the cache, and return the path."},
    {"cache_files", cp_cache_files, PARAMS(REQUIRED("paths", PARAM_ANY), SALTENV),
     "Fetch several URLs to the cache, and return the paths."},
    {"cache_dir", cp_cache_dir,
     PARAMS(PATH, SALTENV, OPTIONAL("include_empty", PARAM_BOOL, "False"),
            OPTIONAL("include_pat", PARAM_LIST, "None"), OPTIONAL("exclude_pat", PARAM_LIST, "None")),
     "Fetch a salt:// directory to the cache, and return the paths."},
    {"cache_master", cp_cache_master, PARAMS(SALTENV),
     "Fetch a whole environment to the cache, and return the paths."},
    {"cache_local_file", cp_cache_local_file, PARAMS(PATH),
     "Copy one of the minion's own files to the cache."},
    {"cache_dest", cp_cache_dest, PARAMS(REQUIRED("url", PARAM_CSTRING), SALTENV),
     "Return where the cache would keep a URL."},
    {"is_cached", cp_is_cached, PARAMS(PATH, SALTENV),
     "Return a file's path in the cache, or '' if it is not there."},
    {"list_minion", cp_list_minion, PARAMS(SALTENV), "List the files in the cache."},
    {"envs", cp_envs, NO_PARAMS, "List the file server's environments."},
    {"list_master", cp_list_master, PARAMS(SALTENV, PREFIX), "List the file server's files."},
    {"list_master_dirs", cp_list_master_dirs, PARAMS(SALTENV, PREFIX), "List the file server's directories."},
    {"list_master_symlinks", cp_list_master_symlinks, PARAMS(SALTENV, PREFIX),
     "Return the file server's symbolic links, with their targets."},
    {"list_states", cp_list_states, PARAMS(SALTENV),
     "List the SLS files, by the names that states know them by."},
    {"hash_file", cp_hash_file, PARAMS(PATH, SALTENV), "Return the hash of a salt:// or local file."},
    {"stat_file", cp_stat_file, PARAMS(PATH, SALTENV, OPTIONAL("octal", PARAM_BOOL, "True")),
     "Return the mode of a salt:// or local file."},
    {"push", cp_push,
     PARAMS(PATH, OPTIONAL("keep_symlinks", PARAM_BOOL, "False"), UPLOAD_PATH,
            OPTIONAL("remove_source", PARAM_BOOL, "False")),
     "Send a file to the master, which needs file_recv."},
    {"push_dir", cp_push_dir, PARAMS(PATH, OPTIONAL("glob", PARAM_STRING, "None"), UPLOAD_PATH),
     "Send the files in a directory to the master."},
    {"recv", cp_recv, PARAMS(SECRET("files", PARAM_MAP, NULL), DEST), "Write the files that brine-cp sends."},
    {"recv_chunked", cp_recv_chunked,
     PARAMS(DEST, SECRET("chunk", PARAM_ANY, NULL), OPTIONAL("append", PARAM_BOOL, "False"),
            OPTIONAL("compressed", PARAM_BOOL, "True"), OPTIONAL("mode", PARAM_INT, "None")),
     "Write a piece of a file that brine-cp --chunked sends. A chunk of None makes a directory."},
    {0},
};

const struct module exec_cp = {"cp", functions};
