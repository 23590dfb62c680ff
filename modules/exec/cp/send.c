/* cp.push, which sends files to the master, and cp.recv, which takes them from brine-cp. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/atomic_file.h"
#include "common/base/base64.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/format/gzip.h"
#include "common/format/msgpack.h"
#include "common/pattern/glob.h"
#include "common/value/print.h"
#include "modules/exec/cp/cp.h"
#include "transport/client/uplink.h"

struct push {
    struct host *host;
    const char *path;
    const char *name; /* on the master */
    int fd;
    off_t size;
    off_t offset;
    struct error *err;
};

static struct value *name_parts(struct arena *arena, const char *name)
{
    struct value *parts = value_list(arena);

    for (struct bytes rest = bytes_of(name); rest.len;) {
        struct bytes part;

        bytes_cut(rest, BYTES("/"), &part, &rest);
        list_append(parts, value_string(arena, part));
    }
    return parts;
}

/* Sets `ended` after the last piece. An empty file is sent as one empty piece. */
static bool push_piece(struct push *push, struct arena *arena, bool *ended)
{
    size_t room = push->host->config->file_buffer_size;
    char *data = arena_alloc(arena, room);
    ssize_t got = read(push->fd, data, room);
    struct value *load = value_map(arena);

    if (got == -1)
        return error_errno(push->err, "cannot read %s", push->path);
    *ended = got == 0;
    if (*ended && push->offset && push->offset >= push->size)
        return true;
    map_set_text(load, "cmd", "_file_recv");
    map_set(load, "path", name_parts(arena, push->name));
    map_set_int(load, "size", push->size);
    map_set_int(load, "loc", push->offset);
    map_set(load, "data", value_bytes(arena, (struct bytes){data, (size_t)got}));
    push->offset += got;

    const struct value *reply = uplink_request(push->host->uplink, arena, load, push->err);

    if (!reply || (reply->type == VALUE_BOOL && reply->boolean))
        return reply != NULL;
    return error_set(push->err, "the master refused %s: see its file_recv and file_recv_max_size",
                     push->path);
}

static bool push_pieces(struct push *push)
{
    struct stat status;

    if (fstat(push->fd, &status) == -1 || !S_ISREG(status.st_mode))
        return error_set(push->err, "%s is not a regular file", push->path);
    push->size = status.st_size;

    struct arena *scratch = arena_new();
    bool ok = true;

    for (bool ended = false; ok && !ended; arena_reset(scratch))
        ok = push_piece(push, scratch, &ended);
    arena_free(scratch);
    return ok;
}

static bool push_file(struct call *call, const char *path, const char *upload_path)
{
    const char *name = beneath_name(call->arena, bytes_of(upload_path + strspn(upload_path, "/")));

    if (!call->host->uplink)
        return error_set(call->err, "there is no master to send %s to", path);
    if (!name)
        return error_set(call->err, "the path %s must not hold '..'", upload_path);

    struct push push = {call->host, path, name, location_open_path(path, O_RDONLY | O_NONBLOCK, 0, call->err),
                        .err = call->err};

    if (push.fd == -1)
        return error_prefix(call->err, "cannot read %s", path);

    bool ok = push_pieces(&push);

    close(push.fd);
    return ok;
}

static const char *source_path(struct call *call, bool resolve)
{
    const char *path = call_cstring(call, "path");

    if (*path != '/') {
        error_format(call->err, "the path %s must be absolute", path);
        return NULL;
    }

    char *real = resolve ? realpath(path, NULL) : NULL;

    arena_defer(call->arena, free, real);
    return !real ? path : location_check_real(path, real, call->err) ? real : NULL;
}

/* Salt's callers expect False, not an error, so the reason goes to the log. */
static struct value *reply(struct call *call, bool ok)
{
    if (!ok) {
        log_error("%s: %s", call->name, call->err->text);
        call->retcode = 1;
    }
    return value_bool(ok);
}

struct value *cp_push(struct call *call)
{
    const char *path = source_path(call, !call_bool(call, "keep_symlinks"));
    const char *upload_path = call_cstring(call, "upload_path");
    bool ok = path && push_file(call, path, upload_path && *upload_path ? upload_path : path);

    if (ok && call_bool(call, "remove_source"))
        ok = file_remove(path, call->err);
    return reply(call, ok);
}

static bool push_tree(struct call *call, const char *dir, const char *upload_path)
{
    const struct value *paths = cp_files_in(call->arena, dir, call->err);
    size_t pushed = 0;

    if (!paths)
        return false;
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i]->text.data;

        if (call_given(call, "glob") && !glob_matches(call_bytes(call, "glob"), bytes_of(cp_base_name(path))))
            continue;
        if (!push_file(call, path, path_join(call->arena, upload_path, path + strlen(dir))))
            return false;
        pushed++;
    }
    return pushed || error_set(call->err, "%s has no file to send", dir);
}

struct value *cp_push_dir(struct call *call)
{
    const char *path = source_path(call, true);
    const char *upload_path = call_cstring(call, "upload_path");

    if (!path)
        return reply(call, false);
    if (!upload_path || !*upload_path)
        upload_path = path;
    return reply(call,
                 dir_exists(path) ? push_tree(call, path, upload_path) : push_file(call, path, upload_path));
}

static struct value *refusal(struct call *call, const char *text)
{
    call->retcode = 1;
    return value_text(call->arena, text);
}

struct value *cp_recv(struct call *call)
{
    const struct value *files = call_value(call, "files");
    const char *dest = call_cstring(call, "dest");
    struct value *results = value_map(call->arena);
    bool into_dir = dir_exists(dest);

    if (!into_dir &&
        (!dir_exists(path_parent(call->arena, dest)) || bytes_ends_with(bytes_of(dest), BYTES("/"))))
        return refusal(call, "Destination unavailable");
    if (!into_dir && files->count > 1)
        return refusal(call, "The destination of several files must be a directory");
    for (size_t i = 0; i < files->count; i++) {
        const char *name = cp_base_name(value_str(call->arena, files->entries[i].key));
        const char *path = into_dir ? path_join(call->arena, dest, name) : dest;

        map_set(results, path,
                reply(call, atomic_file_write(path, value_content(files->entries[i].value), call->err)));
    }
    return results;
}

static bool read_chunk(struct call *call, struct bytes *chunk)
{
    if (!base64_decode(call->arena, call_bytes(call, "chunk"), chunk))
        return error_set(call->err, "the chunk is not base64");
    return !call_bool(call, "compressed") || !chunk->len ||
           gzip_expand(call->arena, *chunk, MSGPACK_MAX_STRING, chunk, call->err);
}

/* No chunk says that it is the last, so the file is written in place. */
static bool write_chunk(struct call *call, const char *dest, struct bytes chunk)
{
    bool append = call_bool(call, "append");
    bool sets_mode = !append && call_given(call, "mode");
    int fd = location_open_path(dest, O_WRONLY | (append ? O_APPEND : O_CREAT | O_TRUNC),
                                sets_mode ? 0600 : DEFFILEMODE, call->err);

    if (fd == -1)
        return error_prefix(call->err, "cannot write %s", dest);

    bool ok = ((!sets_mode || fchmod(fd, call_int(call, "mode") & ALLPERMS) == 0) && write_all(fd, chunk)) ||
              error_errno(call->err, "cannot write %s", dest);

    close(fd);
    return ok;
}

struct value *cp_recv_chunked(struct call *call)
{
    const char *dest = call_cstring(call, "dest");
    struct bytes chunk;
    bool ok;

    if (!call_given(call, "chunk"))
        ok = dir_make(dest, 0777, call->err) &&
             (dir_exists(dest) || error_set(call->err, "The destination is a file, not a directory"));
    else
        ok = read_chunk(call, &chunk) && dir_make(path_parent(call->arena, dest), 0777, call->err) &&
             write_chunk(call, dest, chunk);
    return ok ? value_bool(true) : refusal(call, call->err->text);
}
