#include "fileserver/client.h"

#include <errno.h>
#include <stdlib.h>

#include "common/base/atomic_file.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/format/gzip.h"
#include "common/format/msgpack.h"
#include "crypto/digest.h"
#include "fileserver/answer.h"
#include "fileserver/cache.h"
#include "fileserver/hash.h"
#include "transport/client/uplink.h"
#include "transport/ipc/ask.h"

enum {
    /* Positions in Python's os.stat. */
    STATUS_MODE = 0,
    STATUS_SIZE = 6,
    /* A file that changes on its way is fetched again. */
    ATTEMPTS = 3,
    CHUNKS_AT_ONCE = 3,
};

struct file_transfer {
    struct host *host;
    struct salt_url url;
    const char *dest;
    int64_t gzip;
    bool cached; /* `dest` is in the cache, where a copy is checked before each use and so needs no fsync */
    struct error *err;
};

/* A request for a chunk, which may go out before its turn. */
struct chunk_request {
    struct arena *arena;
    struct ipc_question *sent; /* or NULL */
    int64_t offset;
};

static bool is_local(const struct host *host)
{
    const char *setting = host->config->file_client;

    return !host->uplink || (setting && strcmp(setting, "local") == 0);
}

/* No master fetches git remotes for a masterless minion, so it does that itself, once for each host. */
static struct fileserver *local_server(struct host *host, struct error *err)
{
    if (host->files)
        return host->files;
    host->files = fileserver_new(host->arena, host->config, NULL, err);
    if (host->files && host->config->role == ROLE_MINION) {
        /* A remote that fails is served as it was last fetched. */
        const struct value *failures = fileserver_update(host->files, host->arena, NULL);

        for (size_t i = 0; i < failures->count; i++)
            log_error("%s", value_cstring(failures->items[i]));
    }
    return host->files;
}

static struct value *ask(struct host *host, struct arena *arena, struct value *load, struct error *err)
{
    if (is_local(host))
        return local_server(host, err) ? answer_file_request(host->files, arena, load, NULL, err) : NULL;

    struct value *reply = uplink_ask(host->uplink, arena, load, err);

    if (!reply)
        err->code = 0; /* a missing socket must not pass for a missing file */
    return reply;
}

static struct value *new_load(struct arena *arena, const char *command, const char *saltenv)
{
    struct value *load = value_map(arena);

    map_set_text(load, "cmd", command);
    map_set_text(load, "saltenv", saltenv);
    return load;
}

static struct value *load_about(struct arena *arena, const char *command, struct salt_url url)
{
    struct value *load = new_load(arena, command, url.saltenv);

    map_set_text(load, "path", salt_url_escape(arena, url.name));
    return load;
}

static bool failed_at_master(struct salt_url url, struct error *err)
{
    return error_set(err, "the master could not serve salt://%s; its log says why", url.name);
}

static int64_t status_field(const struct value *status, size_t position)
{
    bool known = value_is(status, VALUE_LIST) && position < status->count &&
                 status->items[position]->type == VALUE_INT;

    return known ? status->items[position]->integer : -1;
}

static bool ask_for_facts(struct host *host, struct arena *arena, struct salt_url url,
                          const struct value *held_size, struct file_facts *facts, struct error *err)
{
    struct value *load = load_about(arena, "_file_hash_and_stat", url);

    if (held_size)
        map_set(load, "held_size", held_size);

    const struct value *reply = ask(host, arena, load, err);

    if (!reply)
        return false;
    if (reply->type != VALUE_LIST || reply->count != 2)
        return failed_at_master(url, err);
    *facts = (struct file_facts){
        map_cstring(reply->items[0], "hash_type"), map_cstring(reply->items[0], "hsum"),
        status_field(reply->items[1], STATUS_MODE), status_field(reply->items[1], STATUS_SIZE)};
    errno = ENOENT;
    return (facts->hash_type && (facts->hash || held_size)) ||
           error_errno(err, "salt://%s in the environment '%s'", url.name, url.saltenv);
}

bool fileclient_describe(struct host *host, struct arena *arena, struct salt_url url,
                         struct file_facts *facts, struct error *err)
{
    /* A local file stays open as long as its arena, and a state may ask about thousands. */
    struct arena *scratch = arena_new();
    bool ok = ask_for_facts(host, scratch, url, NULL, facts, err);

    if (ok) {
        facts->hash_type = arena_copy(arena, bytes_of(facts->hash_type));
        facts->hash = arena_copy(arena, bytes_of(facts->hash));
    }
    arena_free(scratch);
    return ok;
}

static bool can_ask_ahead(const struct host *host)
{
    return !is_local(host) && host->uplink->begin;
}

static struct value *chunk_load(const struct file_transfer *transfer, struct arena *arena, int64_t offset)
{
    struct value *load = load_about(arena, "_serve_file", transfer->url);

    map_set_int(load, "loc", offset);
    if (transfer->gzip)
        map_set_int(load, "gzip", transfer->gzip);
    return load;
}

/* If that cannot be done, the chunk is asked for in its turn. */
static void order_early(const struct file_transfer *transfer, struct chunk_request *order, int64_t offset)
{
    struct uplink *uplink = transfer->host->uplink;

    if (order->sent || !can_ask_ahead(transfer->host))
        return;
    order->offset = offset;
    order->sent = uplink->begin(uplink, order->arena, chunk_load(transfer, order->arena, offset));
}

static bool fetch_chunk(const struct file_transfer *transfer, const struct chunk_request *order,
                        int64_t offset, struct bytes *chunk)
{
    struct arena *arena = order->arena;
    struct value *load = chunk_load(transfer, arena, offset);
    const struct value *reply =
        order->sent && order->offset == offset
            ? uplink_finish(transfer->host->uplink, arena, order->sent, load, transfer->err)
            : ask(transfer->host, arena, load, transfer->err);

    if (!reply)
        return false;
    if (!value_is_string(map_get(reply, "data")))
        return failed_at_master(transfer->url, transfer->err);
    *chunk = value_content(map_get(reply, "data"));
    return !chunk->len || !value_truthy(map_get(reply, "gzip")) ||
           gzip_expand(arena, *chunk, MSGPACK_MAX_STRING, chunk, transfer->err);
}

/* The master prepares chunks while the minion opens others. The size of the last one predicts the next. */
static bool fetch_chunks(const struct file_transfer *transfer, int64_t size, struct atomic_file *atomic_file,
                         struct digest *digest)
{
    struct chunk_request orders[CHUNKS_AT_ONCE] = {0};
    int64_t offset = 0;
    int64_t stride = 0;
    bool ok = true;

    for (int i = 0; i < CHUNKS_AT_ONCE; i++)
        orders[i].arena = arena_new();
    for (size_t turn = 0; ok && (size < 0 || offset < size); turn++) {
        struct chunk_request *due = &orders[turn % CHUNKS_AT_ONCE];
        struct bytes chunk;

        for (int ahead = 0; stride && ahead < CHUNKS_AT_ONCE && offset + ahead * stride < size; ahead++)
            order_early(transfer, &orders[(turn + ahead) % CHUNKS_AT_ONCE], offset + ahead * stride);
        ok = fetch_chunk(transfer, due, offset, &chunk);
        if (!ok || !chunk.len)
            break;
        digest_add(digest, chunk);
        ok = atomic_file_add(atomic_file, chunk, transfer->err);
        stride = (int64_t)chunk.len;
        offset += stride;
        arena_reset(due->arena);
        due->sent = NULL;
    }
    for (int i = 0; i < CHUNKS_AT_ONCE; i++)
        arena_free(orders[i].arena);
    return ok;
}

static bool check_hash(const struct file_transfer *transfer, struct digest *digest, const char *wanted)
{
    if (wanted && strcmp(digest_finish_hex(digest), wanted) == 0)
        return true;
    error_format(transfer->err, "salt://%s does not have the hash that the master gave for it",
                 transfer->url.name);
    transfer->err->code = EAGAIN;
    return false;
}

static bool fetch_by_hash(const struct file_transfer *transfer, struct arena *arena,
                          const struct file_facts *facts, struct atomic_file *atomic_file)
{
    struct digest *digest = digest_new(arena, facts->hash_type, transfer->err);

    return digest && fetch_chunks(transfer, facts->size, atomic_file, digest) &&
           check_hash(transfer, digest, facts->hash);
}

/* The master reads the whole file for that hash while the chunks travel. */
static bool fetch_by_keyed_hash(const struct file_transfer *transfer, struct arena *arena,
                                const struct file_facts *facts, struct atomic_file *atomic_file)
{
    struct uplink *uplink = transfer->host->uplink;
    struct value *load = load_about(arena, "_file_keyed_hash", transfer->url);
    struct error *err = transfer->err;
    char key[DIGEST_KEY_SIZE];

    arc4random_buf(key, sizeof key);
    map_set(load, "hash_key", value_bytes(arena, (struct bytes){key, sizeof key}));

    struct digest *digest = digest_new_keyed(arena, (struct bytes){key, sizeof key}, err);
    struct ipc_question *hashing = uplink->begin(uplink, arena, load);
    const struct value *hash = fetch_chunks(transfer, facts->size, atomic_file, digest)
                                   ? uplink_finish(uplink, arena, hashing, load, err)
                                   : NULL;

    return hash && check_hash(transfer, digest, value_cstring(hash));
}

static const struct value *size_of_dest(const struct file_transfer *transfer, struct arena *arena)
{
    struct stat status;

    return value_int(arena, stat(transfer->dest, &status) == 0 ? status.st_size : -1);
}

/*
 * Told the size of `dest`, a Brine master leaves out a hash that would take long and cannot match. A second
 * attempt does not tell, since in a cluster one member may be too old for the keyed hash. If what arrived is
 * not what the master described, err->code is EAGAIN.
 */
static bool attempt(const struct file_transfer *transfer, struct arena *arena, bool is_first)
{
    const struct value *held_size =
        is_first && can_ask_ahead(transfer->host) ? size_of_dest(transfer, arena) : NULL;
    struct error *err = transfer->err;
    struct file_facts facts;

    if (!ask_for_facts(transfer->host, arena, transfer->url, held_size, &facts, err))
        return false;
    if (facts.hash && hash_matches_file(arena, transfer->dest, facts.hash_type, facts.hash))
        return true;
    if (transfer->cached && !cache_make_room(transfer->host->config, arena, transfer->dest, err))
        return false;

    struct atomic_file *atomic_file = atomic_file_start(arena, transfer->dest, !transfer->cached, err);

    if (atomic_file && transfer->cached)
        atomic_file_demand(atomic_file, (uid_t)-1, (gid_t)-1, S_IRUSR | S_IWUSR);
    return atomic_file &&
           (facts.hash ? fetch_by_hash : fetch_by_keyed_hash)(transfer, arena, &facts, atomic_file) &&
           atomic_file_commit(atomic_file, err);
}

static bool run_transfer(const struct file_transfer *transfer)
{
    for (int attempts = 1;; attempts++) {
        struct arena *arena = arena_new();
        bool ok = attempt(transfer, arena, attempts == 1);

        arena_free(arena);
        if (ok || transfer->err->code != EAGAIN || attempts == ATTEMPTS)
            return ok;
    }
}

bool fileclient_copy(struct host *host, struct salt_url url, const char *dest, int64_t gzip,
                     struct error *err)
{
    return run_transfer(&(struct file_transfer){host, url, dest, is_local(host) ? 0 : gzip, .err = err});
}

const char *fileclient_cache_path(const struct host *host, struct arena *arena, struct salt_url url,
                                  struct error *err)
{
    return cache_path(host->config, arena, CACHE_SALT_FILES, url.saltenv, url.name, err);
}

const char *fileclient_cache(struct host *host, struct arena *arena, struct salt_url url, struct error *err)
{
    const char *path = fileclient_cache_path(host, arena, url, err);

    return path && run_transfer(&(struct file_transfer){host, url, path, .cached = true, .err = err}) ? path
                                                                                                      : NULL;
}

static bool read_local(struct fileserver *server, struct arena *arena, struct salt_url url,
                       struct bytes *content, struct error *err)
{
    struct arena *scratch = arena_new(); /* so that the file is closed at once */
    struct served_file file;
    bool ok = fileserver_open(server, scratch, url.saltenv, url.name, BLOCKING, &file, err) &&
              root_read(arena, &file, content, err);

    arena_free(scratch);
    return ok;
}

bool fileclient_read(struct host *host, struct arena *arena, struct salt_url url, struct bytes *content,
                     struct error *err)
{
    if (is_local(host))
        return local_server(host, err) && read_local(host->files, arena, url, content, err);

    const char *path = fileclient_cache(host, arena, url, err);

    return path && file_read(arena, path, content, err);
}

static struct value *ask_for(enum value_type type, struct host *host, struct arena *arena, struct value *load,
                             struct error *err)
{
    struct value *reply = ask(host, arena, load, err);

    if (!reply || reply->type == type)
        return reply;
    error_format(err, "the master could not answer %s; its log says why", map_cstring(load, "cmd"));
    return NULL;
}

/*
 * Salt's master answers for an unknown environment with an empty list. It lists none for a commit, or
 * __env__.
 */
static bool check_environment(struct host *host, struct arena *arena, const char *saltenv, struct error *err)
{
    if (is_local(host) || strcmp(saltenv, "base") == 0)
        return true;

    const struct value *known = fileclient_environments(host, arena, err);

    if (!known || list_contains(known, value_text(arena, saltenv)))
        return known != NULL;

    const struct value *files = ask_for(
        VALUE_LIST, host, arena, new_load(arena, answer_listing_commands[LISTING_FILES], saltenv), err);

    return files && (files->count || error_set(err, FILESERVER_NO_ENVIRONMENT, saltenv));
}

struct value *fileclient_list(struct host *host, struct arena *arena, struct salt_url url, enum listing kind,
                              struct error *err)
{
    struct value *load = new_load(arena, answer_listing_commands[kind], url.saltenv);

    map_set_text(load, "prefix", url.name);

    struct value *names = ask_for(kind == LISTING_LINKS ? VALUE_MAP : VALUE_LIST, host, arena, load, err);

    /* Most trees have no links or empty directories, and those lists never come alone. */
    return !names || names->count || kind > LISTING_DIRS || check_environment(host, arena, url.saltenv, err)
               ? names
               : NULL;
}

struct value *fileclient_environments(struct host *host, struct arena *arena, struct error *err)
{
    return ask_for(VALUE_LIST, host, arena, new_load(arena, "_file_envs", "base"), err);
}
