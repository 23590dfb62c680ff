/* The file server's requests. */
#include "workers/request/files.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/log.h"
#include "common/format/msgpack.h"
#include "fileserver/answer.h"
#include "fileserver/backends/git/pillar.h"
#include "fileserver/env_dirs.h"
#include "fileserver/hash.h"
#include "fileserver/upload.h"
#include "pillar/request.h"
#include "workers/request/table.h"

enum {
    LONGEST_READ_SECONDS = 600,
    /* It may wait for another process's attempt, and there may be several remotes. */
    LONGEST_CHECKOUT_SECONDS = 3600,
};

struct files {
    const struct config *config;
    struct arena *arena;
    struct fileserver *server;         /* made on first use */
    struct git_remote *pillar_remotes; /* with it */
};

struct files *files_new(const struct config *config)
{
    struct files *files = xcalloc(1, sizeof *files);

    *files = (struct files){config, arena_new()};
    env_dirs_note_all(config);
    return files;
}

void files_reloaded(struct files *files)
{
    arena_reset(files->arena);
    files->server = NULL;
    env_dirs_note_all(files->config);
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
        if (git_pillar_remotes(files->arena, files->config, &files->pillar_remotes, err))
            files->server = fileserver_new(files->arena, files->config, NULL, err);
    }
    return files->server;
}

static struct value *answer(const struct request *request, enum slow_step *slow, struct error *err)
{
    struct fileserver *server = files_server(request, err);

    return server ? answer_file_request(server, request->arena, request->load, slow, err) : NULL;
}

static struct value *answer_in_child(const struct request *request, struct arena *arena, struct error *err)
{
    const struct value *reply = answer(request, NULL, err);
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
        request_fail_openly(request, failure);
        return;
    }
    hash_take_memory(value_content(map_get(result, "memory")));
    request_answer(request, map_get(result, "reply"));
}

/* Runs in a child. */
static struct value *check_out(const struct request *request, struct arena *arena, struct error *err)
{
    struct fileserver *server = files_server(request, err);

    return server && fileserver_check_out(server, arena, answer_saltenv(arena, request->load), err)
               ? value_null()
               : NULL;
}

static void serve_files(struct request *request);

static void on_checked_out(struct request *request, const struct value *result, const char *failure)
{
    if (result)
        serve_files(request);
    else
        request_fail_openly(request, failure);
}

/* With every field that the answer depends on. */
static void answer_in_queue(struct request *request, enum slow_kind kind)
{
    const struct value *question = MAP_PICK(request->arena, request->load, "cmd", "saltenv", "path", "prefix",
                                            "held_size", "hash_key", "loc", "gzip");

    slow_share(request, kind, msgpack_pack(request->arena, question), LONGEST_READ_SECONDS, answer_in_child,
               on_answered);
}

static void serve_files(struct request *request)
{
    static const enum slow_kind queues[] = {
        [STEP_HASH] = SLOW_HASH, [STEP_LISTING] = SLOW_LISTING, [STEP_COMPRESSION] = SLOW_TRANSFER};
    enum slow_step step = STEP_NONE;
    struct error err;
    const struct value *reply = answer(request, &step, &err);

    if (reply)
        request_answer(request, reply);
    else if (step == STEP_NONE)
        request_fail_openly(request, err.text);
    else if (step == STEP_CHECKOUT)
        slow_share(request, SLOW_CHECKOUT, bytes_of(answer_saltenv(request->arena, request->load)),
                   LONGEST_CHECKOUT_SECONDS, check_out, on_checked_out);
    else
        answer_in_queue(request, queues[step]);
}

static struct git_pillar_source pillar_source(const struct request *request)
{
    const struct config *config = request->handler->config;
    struct pillar_request asked = pillar_request_read(request->id, request->load);

    asked = pillar_request_resolved(config, &asked);
    return (struct git_pillar_source){config, .pillarenv = asked.pillarenv, .saltenv = asked.saltenv};
}

/* Runs in a child. */
static struct value *check_out_pillar(const struct request *request, struct arena *arena,
                                      struct error *err UNUSED)
{
    struct git_pillar_source source = pillar_source(request);

    git_pillar_check_out(arena, request->handler->files->pillar_remotes, &source, BLOCKING);
    return value_null();
}

void files_check_out_pillar(struct request *request, slow_done *done)
{
    struct git_pillar_source source = pillar_source(request);
    struct error met_again_when_compiled;

    if (!files_server(request, &met_again_when_compiled) ||
        git_pillar_check_out(request->arena, request->handler->files->pillar_remotes, &source, NONBLOCKING))
        done(request, value_null(), NULL);
    else
        slow_share(request, SLOW_CHECKOUT,
                   bytes_of(arena_printf(request->arena, "%s\n%s", source.pillarenv ? source.pillarenv : "",
                                         source.saltenv ? source.saltenv : "")),
                   LONGEST_CHECKOUT_SECONDS, check_out_pillar, done);
}

static struct value *receive(const struct request *request, struct arena *arena, struct error *err)
{
    return upload_receive(arena, request->handler->config, request->id, request->load, err) ? value_null()
                                                                                            : NULL;
}

static void on_received(struct request *request, const struct value *stored, const char *failure)
{
    if (!stored)
        log_warning("Refused a file from %s: %s", request_sender(request), failure);
    request_answer(request, value_bool(stored != NULL));
}

static void serve_upload(struct request *request)
{
    struct error err;

    if (upload_takes_long(request->arena, request->handler->config, request->load))
        slow_run(request, SLOW_TRANSFER, LONGEST_READ_SECONDS, receive, on_received);
    else
        on_received(request, receive(request, request->arena, &err), err.text);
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
