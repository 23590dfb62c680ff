#include "store/pki/syndics.h"

#include <dirent.h>

#include "common/base/file.h"
#include "store/pki/keys.h"

static const char *dir_of(struct arena *arena, const struct config *config)
{
    return path_join(arena, config->cachedir, "syndics");
}

bool syndics_note(const struct config *config, const char *id, struct error *err)
{
    struct arena *arena = arena_new();
    const char *dir = dir_of(arena, config);
    const char *path = path_join(arena, dir, id);
    bool ok = file_exists(path) || (dir_make(dir, 0700, err) && file_replace(path, BYTES(""), 0600, err));

    arena_free(arena);
    return ok;
}

struct value *syndics_list(struct arena *arena, const struct config *config)
{
    struct value *ids = value_list(arena);
    DIR *listing = opendir(dir_of(arena, config));
    struct bytes pem;
    struct error not_accepted;

    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (keys_read(arena, config, KEY_ACCEPTED, entry->d_name, &pem, &not_accepted))
            list_append_text(ids, entry->d_name);
    }
    if (listing)
        closedir(listing);
    return ids;
}
