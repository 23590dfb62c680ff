/* The file server's requests, and the settings that minions run states with. */
#include "workers/request/files.h"

#include <stdlib.h>

#include "common/base/log.h"
#include "store/files/answer.h"
#include "store/files/upload.h"
#include "workers/request/table.h"

struct files {
    const struct config *config;
    struct arena *arena;
    struct fileserver *server; /* made on first use */
};

struct files *files_new(const struct config *config)
{
    struct files *files = xcalloc(1, sizeof *files);

    *files = (struct files){config, arena_new()};
    return files;
}

void files_reloaded(struct files *files)
{
    arena_reset(files->arena);
    files->server = NULL;
}

void files_free(struct files *files)
{
    arena_free(files->arena);
    free(files);
}

static struct fileserver *server_for(const struct request *request, struct error *err)
{
    struct files *files = request->handler->files;

    if (!files->server) {
        arena_reset(files->arena);
        files->server = fileserver_new(files->arena, files->config, NULL, err);
    }
    return files->server;
}

static void serve_files(struct request *request)
{
    struct error err;
    struct fileserver *server = server_for(request, &err);
    const struct value *reply =
        server ? answer_file_request(server, request->arena, request->load, &err) : NULL;

    if (reply)
        request_answer(request, reply);
    else
        request_fail(request, "%s", err.text);
}

static void serve_upload(struct request *request)
{
    struct error err;
    bool stored = upload_receive(request->arena, request->handler->config, request->id, request->load, &err);

    if (!stored)
        log_warning("Refused a file from %s: %s", request_sender(request), err.text);
    request_answer(request, value_bool(stored));
}

/* A minion learns the environments' names, but not their folders. */
static void serve_state_options(struct request *request)
{
    static const char *const shared[] = {
        "default_top",       "env_order",           "failhard",
        "jinja_env",         "jinja_lstrip_blocks", "jinja_sls_env",
        "jinja_trim_blocks", "nodegroups",          "renderer",
        "state_aggregate",   "state_auto_order",    "state_events",
        "state_top",         "state_top_saltenv",   "top_file_merging_strategy",
    };
    struct error err;
    struct fileserver *server = server_for(request, &err);

    if (!server) {
        request_fail(request, "%s", err.text);
        return;
    }

    const struct value *environments = fileserver_environments(server, request->arena);
    struct value *options = value_map(request->arena);
    struct value *roots = value_map(request->arena);

    for (size_t i = 0; i < environments->count; i++)
        map_put(roots, environments->items[i], value_list(request->arena));
    map_set(options, "file_roots", roots);
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        map_set(options, shared[i], map_get(request->handler->config->values, shared[i]));
    request_answer(request, options);
}

/* Each highstate asks what master_tops adds to the top file, and Brine has no such option. */
static void serve_tops(struct request *request)
{
    request_answer(request, value_map(request->arena));
}

#define ONE_FILE NEEDS("path", FIELD_STRING), TAKES("saltenv", FIELD_ANY)
#define LISTING FIELDS(TAKES("saltenv", FIELD_ANY), TAKES("prefix", FIELD_STRING))

const struct request_kind file_requests[] = {
    {"_serve_file", SENDER_ANY_MINION, serve_files,
     FIELDS(ONE_FILE, NEEDS("loc", FIELD_INT), TAKES("gzip", FIELD_INT))},
    {"_file_hash", SENDER_ANY_MINION, serve_files, FIELDS(ONE_FILE)},
    {"_file_hash_and_stat", SENDER_ANY_MINION, serve_files, FIELDS(ONE_FILE)},
    {"_file_find", SENDER_ANY_MINION, serve_files, FIELDS(ONE_FILE)},
    {"_file_list", SENDER_ANY_MINION, serve_files, LISTING},
    {"_dir_list", SENDER_ANY_MINION, serve_files, LISTING},
    {"_file_list_emptydirs", SENDER_ANY_MINION, serve_files, LISTING},
    {"_symlink_list", SENDER_ANY_MINION, serve_files, LISTING},
    {"_file_envs", SENDER_ANY_MINION, serve_files, NO_FIELDS},
    {"_file_recv", SENDER_MINION, serve_upload,
     FIELDS(NEEDS("path", FIELD_LIST), NEEDS("loc", FIELD_INT), NEEDS("data", FIELD_STRING),
            TAKES("size", FIELD_INT))},
    {"_master_opts", SENDER_ANY_MINION, serve_state_options, NO_FIELDS},
    {"_master_tops", SENDER_ANY_MINION, serve_tops, NO_FIELDS},
    {0},
};
