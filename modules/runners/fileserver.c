/* The runner module fileserver: what the master's file server has, and fetching its git remotes. */
#include "common/registry/module.h"
#include "common/value/print.h"
#include "fileserver/server.h"

static struct fileserver *server_for(struct call *call)
{
    if (call_lists_none(call, "backend")) {
        error_format(call->err, "backend is an empty list; leave it out to mean all");
        return NULL;
    }
    return fileserver_new(call->arena, call->host->config, call_names(call, "backend"), call->err);
}

static struct value *fileserver_envs(struct call *call)
{
    struct fileserver *server = server_for(call);

    if (!server)
        return NULL;
    if (call_bool(call, "sources"))
        return fileserver_environments_by_backend(server, call->arena, call->err);
    return fileserver_environments(server, call->arena, call->err);
}

static struct value *list(struct call *call, enum listing kind)
{
    struct fileserver *server = server_for(call);

    return server ? fileserver_list(server, call->arena, call_cstring(call, "saltenv"), kind, "", BLOCKING,
                                    call->err)
                  : NULL;
}

static struct value *fileserver_file_list(struct call *call)
{
    return list(call, LISTING_FILES);
}

static struct value *fileserver_dir_list(struct call *call)
{
    return list(call, LISTING_DIRS);
}

static struct value *fileserver_empty_dir_list(struct call *call)
{
    return list(call, LISTING_EMPTY_DIRS);
}

static struct value *fileserver_symlink_list(struct call *call)
{
    return list(call, LISTING_LINKS);
}

static struct value *update_remotes(struct call *call)
{
    struct fileserver *server = server_for(call);
    const struct value *names = call_names(call, "remotes");

    if (!server)
        return NULL;
    for (size_t i = 0; i < names->count; i++) {
        const char *name = value_str(call->arena, names->items[i]);

        if (!fileserver_has_remote(server, name))
            return call_fail(call, "no gitfs remote is called '%s'", name);
    }

    bool is_for_all = !names->count && !call_lists_none(call, "remotes");
    struct value *failures = fileserver_update(server, call->arena, is_for_all ? NULL : names);

    call->retcode = failures->count != 0;
    return failures->count ? failures : value_bool(true);
}

static struct value *clear_remotes(struct call *call)
{
    struct fileserver *server = server_for(call);
    const struct value *backends = server ? fileserver_clear_cache(server, call->arena, call->err) : NULL;
    struct value *cleared = value_list(call->arena);
    struct value *result = value_map(call->arena);

    if (!backends)
        return NULL;
    if (!backends->count)
        return value_text(call->arena, "No cache was cleared");
    for (size_t i = 0; i < backends->count; i++)
        list_append(cleared,
                    value_printf(call->arena, "Cleared the cache of %s", value_cstring(backends->items[i])));
    map_set(result, "cleared", cleared);
    return result;
}

/* Deployment scripts call this after changing the roots. */
static struct value *fileserver_clear_file_list_cache(struct call *call)
{
    return value_map(call->arena);
}

#define BACKEND OPTIONAL("backend", PARAM_ANY, "None")
#define LIST_PARAMS PARAMS(OPTIONAL("saltenv", PARAM_CSTRING, "'base'"), BACKEND)

static const struct function functions[] = {
    {"envs", fileserver_envs, PARAMS(BACKEND, OPTIONAL("sources", PARAM_BOOL, "False")),
     "List the environments; with sources, those of each backend."},
    {"file_list", fileserver_file_list, LIST_PARAMS, "List an environment's files."},
    {"dir_list", fileserver_dir_list, LIST_PARAMS, "List an environment's directories."},
    {"empty_dir_list", fileserver_empty_dir_list, LIST_PARAMS, "List an environment's empty directories."},
    {"symlink_list", fileserver_symlink_list, LIST_PARAMS,
     "Return an environment's symbolic links, with their targets."},
    {"update", update_remotes, PARAMS(BACKEND, OPTIONAL("remotes", PARAM_ANY, "None")),
     "Fetch the gitfs remotes now, or those of them with these names or URLs."},
    {"clear_cache", clear_remotes, PARAMS(BACKEND),
     "Delete the copies of the gitfs remotes. The next fetch makes them anew."},
    {"clear_file_list_cache", fileserver_clear_file_list_cache,
     PARAMS(OPTIONAL("saltenv", PARAM_ANY, "None"), BACKEND),
     "Return {}: lists of files are always read afresh, so there is none to clear."},
    {0},
};

const struct module runner_fileserver = {"fileserver", functions};
