/* What the master's file server has, and fetching its git remotes. */
#include "common/registry/module.h"
#include "common/value/print.h"
#include "fileserver/backends/git/fetch.h"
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

static bool is_chosen(const struct call *call, const struct git_remote *remote)
{
    const struct value *names = call_names(call, "remotes");

    for (size_t i = 0; i < names->count; i++) {
        if (git_remote_is_called(remote, value_str(call->arena, names->items[i])))
            return true;
    }
    return !names->count && !call_lists_none(call, "remotes");
}

static const char *unknown_remote(struct call *call, const struct fileserver *server)
{
    const struct value *names = call_names(call, "remotes");

    for (size_t i = 0; i < names->count; i++) {
        const char *name = value_str(call->arena, names->items[i]);
        const struct git_remote *remote = fileserver_remotes(server);

        while (remote && !git_remote_is_called(remote, name))
            remote = remote->next;
        if (!remote)
            return name;
    }
    return NULL;
}

static struct value *fileserver_update(struct call *call)
{
    struct fileserver *server = server_for(call);
    struct value *failures = value_list(call->arena);

    if (!server)
        return NULL;

    const char *unknown = unknown_remote(call, server);

    if (unknown)
        return call_fail(call, "no gitfs remote is called '%s'", unknown);
    for (struct git_remote *remote = fileserver_remotes(server); remote; remote = remote->next) {
        if (is_chosen(call, remote) && !git_fetch(remote, call->err))
            list_append_text(failures, call->err->text);
    }
    call->retcode = failures->count != 0;
    return failures->count ? failures : value_bool(true);
}

static struct value *fileserver_clear_cache(struct call *call)
{
    struct fileserver *server = server_for(call);

    if (!server)
        return NULL;
    if (!fileserver_remotes(server))
        return value_text(call->arena, "No cache was cleared");
    for (struct git_remote *remote = fileserver_remotes(server); remote; remote = remote->next) {
        if (!git_clear_cache(remote, call->err))
            return NULL;
    }

    struct value *result = value_map(call->arena);
    struct value *cleared = value_list(call->arena);

    list_append_text(cleared, "The gitfs fileserver cache was successfully cleared");
    map_set(result, "cleared", cleared);
    return result;
}

/* Deployment scripts call this after changing the roots. */
static struct value *fileserver_clear_file_list_cache(struct call *call)
{
    return value_map(call->arena);
}

#define BACKEND OPTIONAL("backend", PARAM_ANY, "None")
#define LISTING PARAMS(OPTIONAL("saltenv", PARAM_CSTRING, "'base'"), BACKEND)

static const struct function functions[] = {
    {"envs", fileserver_envs, PARAMS(BACKEND, OPTIONAL("sources", PARAM_BOOL, "False")),
     "List the environments; with sources, those of each backend."},
    {"file_list", fileserver_file_list, LISTING, "List an environment's files."},
    {"dir_list", fileserver_dir_list, LISTING, "List an environment's directories."},
    {"empty_dir_list", fileserver_empty_dir_list, LISTING, "List an environment's empty directories."},
    {"symlink_list", fileserver_symlink_list, LISTING,
     "Return an environment's symbolic links, with their targets."},
    {"update", fileserver_update, PARAMS(BACKEND, OPTIONAL("remotes", PARAM_ANY, "None")),
     "Fetch the gitfs remotes now, or those of them with these names or URLs."},
    {"clear_cache", fileserver_clear_cache, PARAMS(BACKEND),
     "Delete the copies of the gitfs remotes. The next fetch makes them anew."},
    {"clear_file_list_cache", fileserver_clear_file_list_cache,
     PARAMS(OPTIONAL("saltenv", PARAM_ANY, "None"), BACKEND),
     "Return {}: lists of files are always read afresh, so there is none to clear."},
    {0},
};

const struct module runner_fileserver = {"fileserver", functions};
