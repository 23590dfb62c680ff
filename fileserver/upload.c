#include "fileserver/upload.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/file.h"
#include "crypto/digest.h"
#include "fileserver/beneath.h"

enum {
    PAGE_BYTES = 4096,
    MOST_QUICKLY_SYNCED = 1 << 20,
};

struct piece {
    const char *name;
    struct bytes data;
    int64_t offset;
    bool last;
};

static const char *joined_name(struct arena *arena, const struct value *parts)
{
    struct buffer name = {0};

    for (size_t i = 0; value_is(parts, VALUE_LIST) && i < parts->count; i++) {
        buffer_repeat(&name, '/', i != 0);
        buffer_add(&name, value_content(parts->items[i]));
    }
    return beneath_name(arena, buffer_finish(&name, arena));
}

static bool read_piece(struct arena *arena, const struct config *config, const struct value *load,
                       struct piece *piece, struct error *err)
{
    const struct value *offset = map_get(load, "loc");
    double size = value_number(map_get(load, "size"), 0);
    double limit = (double)config->file_recv_max_size * (1 << 20);

    *piece = (struct piece){joined_name(arena, map_get(load, "path")), value_content(map_get(load, "data"))};
    if (!config->file_recv)
        return error_set(err, "file_recv is off");
    if (!piece->name || !*piece->name)
        return error_set(err, "its path is empty, or leads out of the minion's directory");
    if (!value_is(offset, VALUE_INT) || offset->integer < 0)
        return error_set(err, "its offset is not valid");
    piece->offset = offset->integer;

    double end = (double)piece->offset + (double)piece->data.len;

    /* A file in /sys is shorter than its size, so a ragged piece is taken for the last too. */
    piece->last = end >= size || piece->data.len % PAGE_BYTES || !piece->data.len;
    return (end <= limit && size <= limit) ||
           error_set(err, "%s is larger than file_recv_max_size", piece->name);
}

static bool write_piece(const char *dir, const char *name, const struct piece *piece, struct error *err)
{
    int fd = beneath_open(dir, name, O_WRONLY | (piece->offset ? 0 : O_CREAT | O_TRUNC), LINKS_CONFINED);
    if (fd == -1)
        return error_errno(err, "cannot write %s/%s", dir, name);

    bool follows_on = lseek(fd, 0, SEEK_END) >= piece->offset;
    bool ok = follows_on && lseek(fd, piece->offset, SEEK_SET) != -1 && write_all(fd, piece->data) &&
              (!piece->last || fsync(fd) == 0);

    if (!follows_on)
        error_format(err, "a piece of %s is missing", piece->name);
    else if (!ok)
        error_format_errno(err, "cannot write %s/%s", dir, name);
    close(fd);
    return ok;
}

bool upload_takes_long(struct arena *arena, const struct config *config, const struct value *load)
{
    struct piece piece;
    struct error refused_at_once;

    return read_piece(arena, config, load, &piece, &refused_at_once) && piece.last &&
           (size_t)piece.offset + piece.data.len > MOST_QUICKLY_SYNCED;
}

bool upload_receive(struct arena *arena, const struct config *config, const char *id,
                    const struct value *load, struct error *err)
{
    const char *home = arena_printf(arena, "%s/minions/%s", config->cachedir, id);
    struct piece piece;

    if (!read_piece(arena, config, load, &piece, err) || !dir_make(home, 0700, err))
        return false;

    const char *whole = path_join(arena, "files", piece.name);
    const char *partial = arena_printf(arena, "partial-%s", digest_sha256_hex(arena, bytes_of(piece.name)));
    const char *whole_path = path_join(arena, home, whole);
    const char *partial_path = path_join(arena, home, partial);

    /* The file grew on the minion after what seemed its last piece. */
    if (piece.offset && !file_exists(partial_path))
        return write_piece(home, whole, &piece, err);
    if (!write_piece(home, partial, &piece, err))
        return false;
    if (!piece.last)
        return true;
    if (!dir_make(path_parent(arena, whole_path), 0700, err))
        return false;
    return rename(partial_path, whole_path) == 0 ? sync_parent(whole_path, err)
                                                 : error_errno(err, "cannot write %s", whole_path);
}
