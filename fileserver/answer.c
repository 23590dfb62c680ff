#include "fileserver/answer.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/gzip.h"
#include "common/format/msgpack.h"
#include "common/value/print.h"
#include "fileserver/hash.h"
#include "fileserver/url.h"

enum {
    MOST_QUICKLY_COMPRESSED = 256 * 1024,
};

struct file_request {
    struct fileserver *server;
    struct arena *arena;
    const struct value *load;
    struct error *err;
    enum slow_step *slow; /* NULL if it may take long */
};

const char *const answer_listing_commands[] = {
    [LISTING_FILES] = "_file_list",
    [LISTING_DIRS] = "_dir_list",
    [LISTING_EMPTY_DIRS] = "_file_list_emptydirs",
    [LISTING_LINKS] = "_symlink_list",
};

/* An environment may come as a number. One that is no name at all becomes "", which has no files. */
static const char *given_saltenv(struct arena *arena, const struct value *load)
{
    const struct value *saltenv = map_get(load, "saltenv");

    if (value_is_none(saltenv))
        return "base";
    return saltenv->type < VALUE_TEXT || value_cstring(saltenv) ? value_str(arena, saltenv) : "";
}

static struct salt_url asked_url(struct arena *arena, const struct value *load)
{
    const char *path = map_cstring(load, "path");

    return salt_url_parse(arena, path ? path : "", given_saltenv(arena, load));
}

const char *answer_saltenv(struct arena *arena, const struct value *load)
{
    return asked_url(arena, load).saltenv;
}

static enum blocking blocking_of(const struct file_request *question)
{
    return question->slow ? NONBLOCKING : BLOCKING;
}

static bool may_take_long(const struct file_request *question, enum slow_step step)
{
    if (!question->slow)
        return true;
    *question->slow = step;
    return error_set(question->err, "the request cannot be answered at once");
}

/* After the file server has failed. */
static void note_slow_step(const struct file_request *question)
{
    if (question->slow && question->err->code == EWOULDBLOCK)
        *question->slow = STEP_CHECKOUT;
    else if (question->slow && question->err->code == E2BIG)
        *question->slow = STEP_LISTING;
}

/* A missing file is no failure: it leaves `file` without a name. */
static bool open_asked(const struct file_request *question, struct served_file *file)
{
    struct salt_url url = asked_url(question->arena, question->load);

    if (fileserver_open(question->server, question->arena, url.saltenv, url.name, blocking_of(question), file,
                        question->err))
        return true;
    note_slow_step(question);
    *file = (struct served_file){0};
    return question->err->code == ENOENT;
}

/* Read straight into the value, since this is the path of every byte served. */
static struct value *read_chunk(const struct file_request *question, const struct served_file *file,
                                int64_t offset)
{
    size_t size = fileserver_config(question->server)->file_buffer_size;
    size_t left = offset < file->status.st_size ? (size_t)(file->status.st_size - offset) : 0;

    size = size < left ? size : left;
    size = size < MSGPACK_MAX_STRING / 2 ? size : MSGPACK_MAX_STRING / 2;

    struct value *chunk = value_bytes(question->arena, BYTES(""));
    char *room = arena_alloc(question->arena, size + 1);
    ssize_t got = pread(file->fd, room, size, offset);

    if (got == -1) {
        error_format_errno(question->err, "cannot read %s", file->path);
        return NULL;
    }
    chunk->text = (struct bytes){room, (size_t)got};
    return chunk;
}

static struct value *answer_chunk(const struct file_request *question, const struct served_file *file)
{
    struct arena *arena = question->arena;
    const struct value *offset = map_get(question->load, "loc");
    const struct value *level = map_get(question->load, "gzip");
    bool servable = file->name && value_is(offset, VALUE_INT) && offset->integer >= 0;
    struct value *chunk = servable ? read_chunk(question, file, offset->integer) : value_text(arena, "");
    struct value *reply = value_map(arena);

    if (!chunk)
        return NULL;
    map_set(reply, "data", chunk);
    map_set_text(reply, "dest", servable ? file->name : "");
    if (chunk->text.len && value_is(level, VALUE_INT) && level->integer) {
        if (chunk->text.len > MOST_QUICKLY_COMPRESSED && !may_take_long(question, STEP_COMPRESSION))
            return NULL;
        map_set(reply, "data", value_bytes(arena, gzip_compress(arena, chunk->text, level->integer)));
        map_set_int(reply, "gzip", level->integer);
    }
    return reply;
}

/*
 * A Brine minion says what size its own copy has. With another size, it needs no hash to know that it
 * differs.
 */
static bool minions_copy_differs(const struct file_request *question, const struct served_file *file)
{
    const struct value *held = map_get(question->load, "held_size");

    return value_is(held, VALUE_INT) && held->integer != file->status.st_size;
}

static struct value *answer_hash(const struct file_request *question, const struct served_file *file)
{
    if (!file->name)
        return value_text(question->arena, "");

    const struct config *config = fileserver_config(question->server);
    const char *algorithm = config->hash_type;
    bool takes_long = hash_takes_long(&file->status, algorithm);
    struct value *reply = value_map(question->arena);

    map_set_text(reply, "hash_type", algorithm);
    if (takes_long && minions_copy_differs(question, file))
        return reply;
    if (takes_long && !may_take_long(question, STEP_HASH))
        return NULL;

    const char *hex =
        takes_long && config->role == ROLE_MASTER
            ? hash_once(question->arena, file->fd, algorithm,
                        path_join(question->arena, config->sock_dir, "file_hashes"), question->err)
            : hash_of_open_file(question->arena, file->fd, algorithm, question->err);

    if (!hex)
        return NULL;
    map_set_text(reply, "hsum", hex);
    return reply;
}

static struct value *answer_keyed_hash(const struct file_request *question, const struct served_file *file)
{
    struct bytes key = value_content(map_get(question->load, "hash_key"));

    if (!file->name)
        return value_text(question->arena, "");
    if (!may_take_long(question, STEP_HASH))
        return NULL;

    const char *hex =
        hash_afresh(file->fd, digest_new_keyed(question->arena, key, question->err), question->err);

    return hex ? value_text(question->arena, hex) : NULL;
}

/* In the order of Python's os.stat. */
static struct value *status_list(struct arena *arena, const struct stat *status)
{
    const int64_t fields[] = {status->st_mode,  status->st_ino,  status->st_dev,  status->st_nlink,
                              status->st_uid,   status->st_gid,  status->st_size, status->st_atime,
                              status->st_mtime, status->st_ctime};
    struct value *list = value_list(arena);

    for (size_t i = 0; i < COUNT_OF(fields); i++)
        list_append(list, value_int(arena, fields[i]));
    return list;
}

static struct value *answer_hash_and_status(const struct file_request *question,
                                            const struct served_file *file)
{
    struct value *hash = answer_hash(question, file);
    struct value *reply = value_list(question->arena);

    if (!hash)
        return NULL;
    list_append(reply, hash);
    list_append(reply, file->name ? status_list(question->arena, &file->status) : value_null());
    return reply;
}

static struct value *answer_place(const struct file_request *question, const struct served_file *file)
{
    struct value *reply = value_map(question->arena);

    map_set_text(reply, "path", file->name ? file->path : "");
    map_set_text(reply, "rel", file->name ? file->name : "");
    if (file->name) {
        map_set(reply, "stat", status_list(question->arena, &file->status));
        map_set_text(reply, "back", file->backend);
    }
    return reply;
}

static struct value *answer_listing(const struct file_request *question, enum listing kind)
{
    const char *saltenv = answer_saltenv(question->arena, question->load);
    const char *prefix = map_cstring(question->load, "prefix");
    struct value *names = fileserver_list(question->server, question->arena, saltenv, kind,
                                          prefix ? prefix : "", blocking_of(question), question->err);

    if (!names)
        note_slow_step(question);
    return names;
}

static const struct {
    const char *command;
    struct value *(*answer)(const struct file_request *question, const struct served_file *file);
} about_one_file[] = {
    {"_serve_file", answer_chunk},
    {"_file_hash", answer_hash},
    {"_file_hash_and_stat", answer_hash_and_status},
    {"_file_keyed_hash", answer_keyed_hash},
    {"_file_find", answer_place},
};

struct value *answer_file_request(struct fileserver *server, struct arena *arena, const struct value *load,
                                  enum slow_step *slow, struct error *err)
{
    const struct file_request question = {server, arena, load, err, slow};
    const struct value *command = map_get(load, "cmd");
    struct served_file file;

    if (slow)
        *slow = STEP_NONE;
    for (size_t i = 0; i < COUNT_OF(about_one_file); i++) {
        if (value_is_text(command, about_one_file[i].command))
            return open_asked(&question, &file) ? about_one_file[i].answer(&question, &file) : NULL;
    }
    for (enum listing kind = LISTING_FILES; kind <= LISTING_LINKS; kind++) {
        if (value_is_text(command, answer_listing_commands[kind]))
            return answer_listing(&question, kind);
    }
    if (value_is_text(command, "_file_envs"))
        return fileserver_environments(server, arena, err);
    error_format(err, "the file server has no request %s", value_repr(arena, command));
    return NULL;
}
