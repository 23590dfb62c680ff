#include "cluster/roots_send.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <unistd.h>

#include "cluster/roots.h"
#include "common/base/file.h"
#include "crypto/envelope.h"
#include "fileserver/seen_roots.h"
#include "transport/rpc/cluster.h"

enum {
    BATCH_BYTES = 1 << 20,
    BATCH_PIECES = 256,
};

struct recipient {
    const char *name;
    const char *failure;
    struct ipc_question *asked;
    const struct value *wanted; /* a list of [tree, path], or for a directory [tree, path, is_final] */
    size_t next;
    off_t offset; /* in that file */
    int64_t files;
    int64_t bytes;
};

struct roots_transfer {
    struct arena *arena;
    const struct config *config;
    /*
     * A list of trees: {channel, environment, files: {path: description}, modes: {directory: mode}, groups:
     * {either: name}}.
     */
    struct value *manifest;
    struct value *sources; /* for each of those, {path: where it is here} */
    const char *id;
    bool prune;
    struct recipient *recipients;
    size_t count;
};

static int open_source(const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    return fd != -1 || error_errno(err, "cannot read %s", path) ? fd : -1;
}

/* Notes the group only if it has rights that others lack. A group without a name is "". */
static void note_group(struct value *tree, const char *dir, const struct value *path)
{
    struct value *groups = map_within(tree, "groups");
    struct stat status;

    if (map_find(groups, path) || stat(path_join(tree->arena, dir, path->text.data), &status) == -1 ||
        !((status.st_mode & S_IRWXG) >> 3 & ~status.st_mode))
        return;

    const struct group *group = getgrgid(status.st_gid);

    map_put(groups, path, value_text(tree->arena, group ? group->gr_name : ""));
}

static void add_group(struct value *piece, const struct value *tree)
{
    const struct value *group = map_find(map_get(tree, "groups"), map_get(piece, "path"));

    if (group)
        map_set(piece, "group", group);
}

static bool add_dir(const struct config *config, struct value *tree, struct value *sources, const char *dir,
                    struct error *err)
{
    struct arena *arena = tree->arena;
    struct value *files = map_within(tree, "files");
    struct value *modes = map_within(tree, "modes");
    const struct value *paths = roots_files(arena, dir, tree, err);

    for (size_t i = 0; paths && i < modes->count; i++) {
        if (!seen_roots_check_way(config, path_join(arena, dir, modes->entries[i].key->text.data), err))
            return false;
        note_group(tree, dir, modes->entries[i].key);
    }
    for (size_t i = 0; paths && i < paths->count; i++) {
        if (map_find(files, paths->items[i]))
            continue;

        const char *source = path_join(arena, dir, paths->items[i]->text.data);
        int fd = open_source(source, err);
        const char *description = fd != -1 ? roots_describe(arena, fd, err) : NULL;

        if (fd != -1)
            close(fd);
        if (!description && err->code == ENOENT)
            continue;
        if (!description)
            return false;
        map_put(files, paths->items[i], value_text(arena, description));
        map_put(sources, paths->items[i], value_text(arena, source));
        note_group(tree, dir, paths->items[i]);
    }
    return paths != NULL;
}

static bool add_channel(struct roots_transfer *transfer, const char *channel, struct error *err)
{
    struct arena *arena = transfer->arena;
    const struct value *environments = roots_environments(arena, transfer->config, channel, err);

    for (size_t i = 0; environments && i < environments->count; i++) {
        const struct value *dirs = environments->entries[i].value;
        struct value *tree = value_map(arena);
        struct value *sources = value_map(arena);
        bool exists = false;

        if (!roots_check_whole(arena, transfer->config, channel, environments->entries[i].key->text.data,
                               err))
            return false;
        for (size_t each = 0; each < dirs->count; each++) {
            exists |= dir_exists(dirs->items[each]->text.data);
            if (!add_dir(transfer->config, tree, sources, dirs->items[each]->text.data, err))
                return false;
        }
        /* A root that was never here is no reason to empty the others'. */
        if (!exists)
            continue;
        map_set_text(tree, "channel", channel);
        map_set(tree, "environment", environments->entries[i].key);
        list_append(transfer->manifest, tree);
        list_append(transfer->sources, sources);
    }
    return environments != NULL;
}

static void give_up(struct roots_transfer *transfer, struct recipient *recipient, const struct error *err)
{
    recipient->failure = arena_copy(transfer->arena, bytes_of(err->text));
}

/* Reads the next piece of `source`, and moves on to the next file if that was its last. */
static bool read_piece(struct recipient *recipient, struct value *piece, const char *source, size_t *room,
                       struct error *err)
{
    int fd = open_source(source, err);
    if (fd == -1)
        return false;

    struct buffer data = {0};
    ssize_t got = pread(fd, buffer_reserve(&data, *room), *room, recipient->offset);
    bool ok = got != -1 || error_errno(err, "cannot read %s", source);
    bool is_last = ok && (size_t)got < *room;

    close(fd);
    data.len = ok ? (size_t)got : 0;
    map_set_int(piece, "offset", recipient->offset);
    map_set(piece, "data", value_bytes(piece->arena, buffer_bytes(&data)));
    map_set(piece, "last", value_bool(is_last));
    recipient->offset = is_last ? 0 : recipient->offset + (off_t)data.len;
    recipient->next += is_last;
    *room -= data.len;
    buffer_free(&data);
    return ok;
}

static bool add_directory(const struct roots_transfer *transfer, struct recipient *recipient,
                          struct value *pieces, struct error *err)
{
    const struct value *item = recipient->wanted->items[recipient->next++];
    size_t position = (size_t)value_whole(item->items[0], 0);
    const struct value *tree =
        position < transfer->manifest->count ? transfer->manifest->items[position] : NULL;
    const struct value *mode = map_find(map_get(tree, "modes"), item->items[1]);

    if (!mode)
        return error_set(err, "it asked for a directory that it was not offered");

    struct value *piece = MAP_PICK(pieces->arena, tree, "channel", "environment");

    map_set(piece, "path", item->items[1]);
    map_set(piece, "mode", mode);
    add_group(piece, tree);
    map_set(piece, "last", item->items[2]);
    list_append(pieces, piece);
    return true;
}

static bool add_piece(const struct roots_transfer *transfer, struct recipient *recipient,
                      struct value *pieces, size_t *room, struct error *err)
{
    const struct value *item = recipient->wanted->items[recipient->next];

    if (value_is(item, VALUE_LIST) && item->count == 3)
        return add_directory(transfer, recipient, pieces, err);

    size_t position =
        value_is(item, VALUE_LIST) && item->count == 2 ? (size_t)value_whole(item->items[0], 0) : SIZE_MAX;
    const struct value *source = position < transfer->sources->count
                                     ? map_find(transfer->sources->items[position], item->items[1])
                                     : NULL;

    if (!source)
        return error_set(err, "it asked for a file that it was not offered");

    const struct value *tree = transfer->manifest->items[position];
    struct value *piece = MAP_PICK(pieces->arena, tree, "channel", "environment");

    map_set(piece, "path", item->items[1]);
    map_set(piece, "description", map_find(map_get(tree, "files"), item->items[1]));
    add_group(piece, tree);
    list_append(pieces, piece);
    return read_piece(recipient, piece, source->text.data, room, err);
}

static struct value *body_with(const struct roots_transfer *transfer, struct arena *arena, const char *key,
                               const struct value *content)
{
    struct value *body = value_map(arena);

    map_set(body, key, content);
    map_set_text(body, "transfer", transfer->id);
    map_set(body, "has_modes", value_bool(true));
    map_set(body, "prune", value_bool(transfer->prune));
    return body;
}

static void ask(struct roots_transfer *transfer, struct arena *arena, struct recipient *recipient,
                const char *op, const struct value *body)
{
    struct error err;

    recipient->asked = cluster_ask_peer_begin(
        arena, transfer->config, &(struct peer_question){recipient->name, op, body, CLUSTER_BULK_SECONDS},
        &err);
    if (!recipient->asked)
        give_up(transfer, recipient, &err);
}

/* NULL if it was not asked, or has failed. */
static const struct value *answer_of(struct roots_transfer *transfer, struct recipient *recipient)
{
    struct error err;
    const struct value *answer = recipient->asked ? cluster_ask_peer_finish(recipient->asked, &err) : NULL;

    if (recipient->asked && !answer)
        give_up(transfer, recipient, &err);
    recipient->asked = NULL;
    return answer;
}

static void send_manifest(struct roots_transfer *transfer, const char *op)
{
    const struct value *body = body_with(transfer, transfer->arena, "trees", transfer->manifest);

    for (size_t i = 0; i < transfer->count; i++) {
        if (!transfer->recipients[i].failure)
            ask(transfer, transfer->arena, &transfer->recipients[i], op, body);
    }
    for (size_t i = 0; i < transfer->count; i++)
        transfer->recipients[i].wanted = answer_of(transfer, &transfer->recipients[i]);
}

static bool wants_more(const struct recipient *recipient)
{
    return !recipient->failure && value_is(recipient->wanted, VALUE_LIST) &&
           recipient->next < recipient->wanted->count;
}

static void send_batch(struct roots_transfer *transfer, struct arena *arena, struct recipient *recipient)
{
    struct value *pieces = value_list(arena);
    size_t room = BATCH_BYTES;
    struct error err;

    while (wants_more(recipient) && room && pieces->count < BATCH_PIECES) {
        if (!add_piece(transfer, recipient, pieces, &room, &err))
            give_up(transfer, recipient, &err);
    }
    if (!recipient->failure && pieces->count)
        ask(transfer, arena, recipient, "install_roots", body_with(transfer, arena, "pieces", pieces));
}

/* One batch to each, all at once. False if there was nothing left to send. */
static bool send_round(struct roots_transfer *transfer)
{
    struct arena *arena = arena_new();
    bool sent = false;

    for (size_t i = 0; i < transfer->count; i++)
        send_batch(transfer, arena, &transfer->recipients[i]);
    for (struct recipient *recipient = transfer->recipients;
         recipient < transfer->recipients + transfer->count; recipient++) {
        const struct value *installed = answer_of(transfer, recipient);

        sent |= installed != NULL;
        recipient->files += value_whole(map_get(installed, "files"), 0);
        recipient->bytes += value_whole(map_get(installed, "bytes"), 0);
    }
    arena_free(arena);
    return sent;
}

static struct value *report(const struct roots_transfer *transfer)
{
    struct value *peers = value_map(transfer->arena);

    for (const struct recipient *recipient = transfer->recipients;
         recipient < transfer->recipients + transfer->count; recipient++) {
        struct value *peer = value_map(transfer->arena);

        map_set(peer, "ok", value_bool(!recipient->failure));
        map_set_int(peer, "files", recipient->files);
        map_set_int(peer, "bytes", recipient->bytes);
        if (recipient->failure)
            map_set_text(peer, "error", recipient->failure);
        map_set(peers, recipient->name, peer);
    }
    return peers;
}

static struct value *send_all(struct arena *arena, const struct config *config,
                              const struct roots_order *order, size_t *offered, struct error *err)
{
    const struct value *view = order->peers ? NULL : cluster_ask(arena, config, "view", NULL, err);
    const struct value *peers = view ? cluster_peers_in(arena, view) : order->peers;
    struct roots_transfer transfer = {
        arena, config, value_list(arena), value_list(arena), nonce_new(arena), order->prune};

    if (!peers)
        return NULL;
    for (const char *const *channel = roots_channels; *channel; channel++) {
        bool chosen = !order->channels || list_contains(order->channels, value_text(arena, *channel));

        if (chosen && !add_channel(&transfer, *channel, err))
            return NULL;
    }
    for (size_t i = 0; i < transfer.sources->count; i++)
        *offered += transfer.sources->items[i]->count;
    transfer.recipients = arena_array(arena, peers->count + 1, sizeof *transfer.recipients);
    for (; transfer.count < peers->count; transfer.count++)
        transfer.recipients[transfer.count].name = value_content(peers->items[transfer.count]).data;
    send_manifest(&transfer, "compare_roots");
    while (send_round(&transfer))
        continue;
    /* Last, so that no file goes before those that used it have been replaced. */
    if (order->prune)
        send_manifest(&transfer, "prune_roots");
    return report(&transfer);
}

struct value *roots_send(struct arena *arena, const struct config *config, const struct roots_order *order,
                         struct error *err)
{
    return send_all(arena, config, order, &(size_t){0}, err);
}

struct value *roots_serve_joiner(struct arena *arena, const struct config *config, const struct value *body,
                                 struct error *err)
{
    struct value *peers = value_list(arena);
    size_t offered = 0;

    list_append(peers, body);

    const struct value *sent = send_all(arena, config, &(struct roots_order){.peers = peers}, &offered, err);
    struct value *outcome = sent ? sent->entries[0].value : NULL;

    if (outcome && !offered)
        map_set(outcome, "is_empty", value_bool(true));
    if (!map_get(outcome, "error"))
        return outcome;
    error_format(err, "%s", map_cstring(outcome, "error"));
    return NULL;
}
