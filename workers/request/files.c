/* The file server's requests. */
#include "workers/request/files.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "store/files/answer.h"
#include "store/files/folders.h"
#include "store/files/hash.h"
#include "store/files/upload.h"
#include "workers/request/slow.h"
#include "workers/request/table.h"

enum {
    LONGEST_HASH_SECONDS = 600,
};

struct files {
    const struct config *config;
    struct arena *arena;
    struct fileserver *server; /* made on first use */
};

struct files *files_new(const struct config *config)
{
    struct files *files = xcalloc(1, sizeof *files);

    *files = (struct files){config, arena_new()};
    folders_note_all(config);
    return files;
}

void files_reloaded(struct files *files)
{
    arena_reset(files->arena);
    files->server = NULL;
    folders_note_all(files->config);
}

void files_free(struct files *files)
{
    arena_free(files->arena);
    free(files);
}

struct fileserver *files_server(const struct request *request, struct error *err)
{
    struct files *files = request->handler->files;

    if (!files->server) {
        arena_reset(files->arena);
        files->server = fileserver_new(files->arena, files->config, NULL, err);
    }
    return files->server;
}

static struct value *answer(const struct request *request, enum patience patience, struct error *err)
{
    struct fileserver *server = files_server(request, err);

    return server ? answer_file_request(server, request->arena, request->load, patience, err) : NULL;
}

static struct value *answer_in_child(const struct request *request, struct arena *arena, struct error *err)
{
    const struct value *reply = answer(request, ANSWER_AT_LENGTH, err);
    struct value *result = value_map(arena);

    if (!reply)
        return NULL;
    map_set(result, "reply", reply);
    map_set(result, "memory", value_bytes(arena, hash_latest_memory()));
    return result;
}

static void on_answered(struct request *request, const struct value *result, const char *failure)
{
    if (!result) {
        request_fail(request, "%s", failure);
        return;
    }
    hash_take_memory(value_content(map_get(result, "memory")));
    request_answer(request, map_get(result, "reply"));
}

static void serve_files(struct request *request)
{
    struct error err;
    const struct value *reply = answer(request, ANSWER_AT_ONCE, &err);

    if (reply)
        request_answer(request, reply);
    else if (err.code == EWOULDBLOCK)
        slow_run(request, SLOW_HASH, LONGEST_HASH_SECONDS, answer_in_child, on_answered);
    else
        request_fail_openly(request, err.text);
}

static void serve_upload(struct request *request)
{
    struct error err;
    bool stored = upload_receive(request->arena, request->handler->config, request->id, request->load, &err);

    if (!stored)
        log_warning("Refused a file from %s: %s", request_sender(request), err.text);
    request_answer(request, value_bool(stored));
}

#define ONE_FILE NEEDS("path", FIELD_STRING), TAKES("saltenv", FIELD_ANY)
#define LISTING FIELDS(TAKES("saltenv", FIELD_ANY), TAKES("prefix", FIELD_STRING))

const struct request_kind file_requests[] = {
    {"_serve_file", SENDER_ANY_MINION, serve_files,
     FIELDS(ONE_FILE, NEEDS("loc", FIELD_INT), TAKES("gzip", FIELD_INT))},
    {"_file_hash", SENDER_ANY_MINION, serve_files, FIELDS(ONE_FILE)},
    {"_file_hash_and_stat", SENDER_ANY_MINION, serve_files, FIELDS(ONE_FILE)},
    {"_file_keyed_hash", SENDER_ANY_MINION, serve_files, FIELDS(ONE_FILE, NEEDS("hash_key", FIELD_STRING))},
    {"_file_find", SENDER_ANY_MINION, serve_files, FIELDS(ONE_FILE)},
    {"_file_list", SENDER_ANY_MINION, serve_files, LISTING},
    {"_dir_list", SENDER_ANY_MINION, serve_files, LISTING},
    {"_file_list_emptydirs", SENDER_ANY_MINION, serve_files, LISTING},
    {"_symlink_list", SENDER_ANY_MINION, serve_files, LISTING},
    {"_file_envs", SENDER_ANY_MINION, serve_files, NO_FIELDS},
    {"_file_recv", SENDER_MINION, serve_upload,
     FIELDS(NEEDS("path", FIELD_LIST), NEEDS("loc", FIELD_INT), NEEDS("data", FIELD_STRING),
            TAKES("size", FIELD_INT))},
    {0},
};
