#include "store/pki/former_keys.h"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"

#define FORMER_FILE "former_keys"

enum {
    MOST_KEPT = 128,
    KEPT_SECONDS = 600,
};

/* The latest first. */
struct former_keys {
    double replaced_at[MOST_KEPT]; /* by clock_steady */
    struct secret keys[MOST_KEPT];
};

/* Returns how many are still wanted. */
static size_t read_recent(const char *path, struct former_keys *former)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    size_t count = 0;

    if (fd == -1 || read(fd, former, sizeof *former) != sizeof *former)
        *former = (struct former_keys){0};
    if (fd != -1)
        close(fd);
    while (count < MOST_KEPT && former->replaced_at[count] > 0 &&
           former->replaced_at[count] > clock_steady() - KEPT_SECONDS)
        count++;
    return count;
}

bool former_keys_add(const struct config *config, const struct secret *key, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = path_join(arena, config->sock_dir, FORMER_FILE);
    struct former_keys old;
    struct former_keys fresh = {{clock_steady()}, {*key}};
    size_t count = read_recent(path, &old);

    for (size_t i = 0; i < count && i + 1 < MOST_KEPT; i++) {
        fresh.replaced_at[i + 1] = old.replaced_at[i];
        fresh.keys[i + 1] = old.keys[i];
    }

    bool ok = file_replace_unsynced(path, (struct bytes){(const char *)&fresh, sizeof fresh}, 0600, err);

    WIPE(old);
    WIPE(fresh);
    arena_free(arena);
    return ok;
}

void former_keys_forget(const struct config *config)
{
    struct arena *arena = arena_new();

    unlink(path_join(arena, config->sock_dir, FORMER_FILE));
    arena_free(arena);
}

struct bytes former_keys_seal(struct arena *arena, const struct config *config, const struct secret *session)
{
    struct former_keys former;
    size_t count = read_recent(path_join(arena, config->sock_dir, FORMER_FILE), &former);
    struct value keys = {VALUE_BYTES, .text = {(const char *)former.keys, count * sizeof(struct secret)}};
    struct bytes sealed = count ? envelope_seal(arena, session, &keys, BYTES("")) : BYTES("");

    WIPE(former);
    return sealed;
}
