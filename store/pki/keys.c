#include "store/pki/keys.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/config/cluster.h"
#include "common/config/identity.h"
#include "crypto/keypair.h"

const char *keys_dir_name(enum key_state state)
{
    static const char *const names[] = {
        [KEY_ACCEPTED] = "minions",
        [KEY_PENDING] = "minions_pre",
        [KEY_REJECTED] = "minions_rejected",
        [KEY_DENIED] = "minions_denied",
    };

    return names[state];
}

enum key_state keys_state_of_dir(const char *name)
{
    enum key_state state = 0;

    while (state < KEY_STATE_COUNT && (!name || strcmp(name, keys_dir_name(state)) != 0))
        state++;
    return state;
}

static const char *dir_of(struct arena *arena, const struct config *config, enum key_state state)
{
    return path_join(arena, config_keys_dir(config), keys_dir_name(state));
}

/* The one place where an id becomes a path. */
static const char *path_of(struct arena *arena, const struct config *config, enum key_state state,
                           const char *id, struct error *err)
{
    if (identity_valid(bytes_of(id)))
        return path_join(arena, dir_of(arena, config, state), id);
    error_set(err, "'%.300s' cannot be a minion's id", id);
    err->code = ENOENT;
    return NULL;
}

bool keys_make_dirs(const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    bool ok = true;

    for (int state = 0; ok && state < KEY_STATE_COUNT; state++)
        ok = dir_make(dir_of(arena, config, state), 0755, err);
    arena_free(arena);
    return ok;
}

struct value *keys_list(struct arena *arena, const struct config *config, enum key_state state,
                        struct error *err)
{
    const char *path = dir_of(arena, config, state);
    struct value *ids = value_list(arena);
    DIR *dir = opendir(path);

    if (!dir)
        return errno == ENOENT || error_errno(err, "cannot read %s", path) ? ids : NULL;
    for (const struct dirent *entry = readdir(dir); entry; entry = readdir(dir)) {
        if (entry->d_type != DT_DIR && identity_valid(bytes_of(entry->d_name)))
            list_append_text(ids, entry->d_name);
    }
    closedir(dir);
    return ids;
}

const struct value *keys_accepted(const struct config *config, struct error *err)
{
    /* A directory's time is coarse, so a list made soon after one change may have missed the next. */
    static const time_t recent_change_seconds = 2;
    static struct {
        struct arena *arena;
        struct value *ids;
        struct stat dir;
        bool is_stable;
    } last;
    struct arena *arena = arena_new();
    struct stat dir = {0};
    time_t now = time(NULL);
    bool exists = stat(dir_of(arena, config, KEY_ACCEPTED), &dir) == 0;

    if (exists && last.is_stable && file_same(&last.dir, &dir)) {
        arena_free(arena);
        return last.ids;
    }
    arena_free(last.arena);
    last.arena = arena;
    last.dir = dir;
    last.ids = keys_list(arena, config, KEY_ACCEPTED, err);
    last.is_stable = exists && last.ids && now > dir.st_ctime + recent_change_seconds;
    if (last.ids)
        list_sort(last.ids);
    return last.ids;
}

bool keys_read(struct arena *arena, const struct config *config, enum key_state state, const char *id,
               struct bytes *pem, struct error *err)
{
    const char *path = path_of(arena, config, state, id, err);

    return path && pem_read(arena, path, pem, err);
}

bool keys_add(const struct config *config, enum key_state state, const char *id, struct bytes pem,
              struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = path_of(arena, config, state, id, err);
    bool ok = path && dir_make(dir_of(arena, config, state), 0755, err) && file_create(path, pem, 0644, err);

    arena_free(arena);
    return ok;
}

bool keys_move(const struct config *config, const char *id, enum key_state from, enum key_state to,
               struct error *err)
{
    struct arena *arena = arena_new();
    const char *old = path_of(arena, config, from, id, err);
    const char *new = path_of(arena, config, to, id, err);
    bool ok = old && new &&dir_make(dir_of(arena, config, to), 0755, err) &&
              (rename(old, new) == 0 || error_errno(err, "cannot move %s to %s", old, new)) &&
              sync_parent(new, err) && sync_parent(old, err);

    arena_free(arena);
    return ok;
}

bool keys_delete(const struct config *config, enum key_state state, const char *id, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = path_of(arena, config, state, id, err);
    bool ok =
        path && (unlink(path) == 0 || error_errno(err, "cannot delete %s", path)) && sync_parent(path, err);

    arena_free(arena);
    return ok;
}

bool keys_write_exactly(const struct config *config, enum key_state state, const char *id, struct bytes pem,
                        bool *changed, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = path_of(arena, config, state, id, err);
    struct bytes held;
    bool ok = path != NULL;

    *changed = false;
    if (ok && !pem.len) {
        *changed = unlink(path) == 0;
        ok = *changed || errno == ENOENT || error_errno(err, "cannot delete %s", path);
    } else if (ok && (!pem_read(arena, path, &held, err) || !bytes_equal(held, pem))) {
        *changed = true;
        ok = dir_make(dir_of(arena, config, state), 0755, err) && file_replace_unsynced(path, pem, 0644, err);
    }
    arena_free(arena);
    return ok;
}
