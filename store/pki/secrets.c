#include "store/pki/secrets.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <unistd.h>

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "crypto/digest.h"
#include "store/jid.h"
#include "store/pki/former_keys.h"

#define SECRETS_FILE "master_secrets"

static bool retire_aes_key(const struct config *config, const struct secret *successor, struct error *err)
{
    struct master_secrets old;
    struct error absent;
    bool changes = secrets_read(config, &old, &absent) && !secret_is(&old.aes, successor);
    bool ok = !changes || former_keys_add(config, &old.aes, err);

    WIPE(old);
    return ok;
}

bool secrets_install(const struct config *config, const struct master_secrets *secrets, struct error *err)
{
    struct arena *arena = arena_new();
    struct bytes raw = {(const char *)secrets, sizeof *secrets};
    bool ok = retire_aes_key(config, &secrets->aes, err) &&
              file_replace_unsynced(path_join(arena, config->sock_dir, SECRETS_FILE), raw, 0600, err);

    arena_free(arena);
    return ok;
}

bool secrets_withdraw(const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = path_join(arena, config->sock_dir, SECRETS_FILE);

    former_keys_forget(config);

    bool ok = unlink(path) == 0 || errno == ENOENT || error_errno(err, "cannot delete %s", path);

    arena_free(arena);
    return ok;
}

bool secrets_exist(const struct config *config)
{
    struct arena *arena = arena_new();
    bool exist = file_exists(path_join(arena, config->sock_dir, SECRETS_FILE));

    arena_free(arena);
    return exist;
}

bool secrets_read(const struct config *config, struct master_secrets *secrets, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = path_join(arena, config->sock_dir, SECRETS_FILE);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd != -1 && read(fd, secrets, sizeof *secrets) == sizeof *secrets) ||
              error_errno(err, "cannot read %s", path);

    if (fd != -1)
        close(fd);
    arena_free(arena);
    return ok;
}

static const char *local_key_path(struct arena *arena, const struct config *config)
{
    const struct passwd *self = config->user ? NULL : getpwuid(geteuid());
    const char *user = self ? self->pw_name : config->user;

    return arena_printf(arena, "%s/.%s_key", config->cachedir, user ? user : "root");
}

/* One that exists is kept, since a long-running client has read it. */
static bool make_local_key(struct arena *arena, const struct config *config, struct error *err)
{
    const char *path = local_key_path(arena, config);
    struct stat status;
    struct secret key;
    struct secret_text text;

    if (stat(path, &status) == 0 && status.st_size > 0 && !(status.st_mode & (S_IRWXG | S_IRWXO)))
        return true;
    secret_generate(&key);

    bool ok = file_replace_unsynced(path, secret_to_text(&key, &text), 0600, err);

    WIPE(key);
    WIPE(text);
    return ok;
}

bool secrets_read_local_key(struct arena *arena, const struct config *config, struct bytes *key,
                            struct error *err)
{
    return file_read(arena, local_key_path(arena, config), key, err);
}

bool secrets_is_local_key(const struct config *config, struct bytes offered)
{
    struct arena *arena = arena_new();
    struct bytes key;
    struct error err;
    bool readable = secrets_read_local_key(arena, config, &key, &err);
    bool matches = readable && key.len && secrets_equal(key, offered);

    if (!readable)
        log_error("No client can be let in: %s", err.text);
    arena_free(arena);
    return matches;
}

static bool renew(const struct config *config, bool sessions_too, struct error *err)
{
    struct master_secrets secrets = {.made_at = clock_unix_micros()};

    secret_generate(&secrets.sessions);

    bool ok = sessions_too || secrets_read(config, &secrets, err);

    secret_generate(&secrets.aes);
    ok = ok && secrets_install(config, &secrets, err);
    WIPE(secrets);
    return ok;
}

bool secrets_create(const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();

    unlink(path_join(arena, config->cachedir, SECRETS_ROTATION_REQUEST));

    bool ok = secrets_withdraw(config, err) && (config->cluster_id || renew(config, true, err)) &&
              make_local_key(arena, config, err);

    arena_free(arena);
    return ok;
}

bool secrets_request_rotation(const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = path_join(arena, config->cachedir, SECRETS_ROTATION_REQUEST);
    /* Without a cachedir no master has run. Salt's master wants its own id in the file. */
    bool ok = !file_exists(config->cachedir) ||
              file_replace_unsynced(path, bytes_of(config->id ? config->id : ""), 0400, err);

    arena_free(arena);
    return ok;
}

/* Closing the result unlocks. Both the scheduler and the handler that publishes may rotate. */
static int lock_secrets(const struct config *config, struct error *err)
{
    int fd = open(config->sock_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd != -1 && flock(fd, LOCK_EX) == 0)
        return fd;
    error_errno(err, "cannot lock %s", config->sock_dir);
    if (fd != -1)
        close(fd);
    return -1;
}

/* The request goes last, so whoever finds none may trust the key that it reads next. */
static bool grant_request(const struct config *config, const char *request, struct error *err)
{
    int lock = lock_secrets(config, err);
    if (lock == -1)
        return false;

    bool ok = true;

    if (file_exists(request)) {
        log_info("Changing the AES key, as a minion's key has been withdrawn");
        ok = renew(config, false, err) &&
             (unlink(request) == 0 || error_errno(err, "cannot delete %s", request));
    }
    close(lock);
    return ok;
}

bool secrets_rotate_if_requested(const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    const char *request = path_join(arena, config->cachedir, SECRETS_ROTATION_REQUEST);
    bool ok = config->cluster_id || !file_exists(request) || grant_request(config, request, err);

    arena_free(arena);
    return ok;
}

bool secrets_rotate_if_old(const struct config *config, struct error *err)
{
    if (config->cluster_id)
        return true;

    struct master_secrets secrets;
    bool readable = secrets_read(config, &secrets, err);
    double age = readable ? (double)(clock_unix_micros() - secrets.made_at) / 1e6 : 0;

    WIPE(secrets);
    /* A file that has gone, as when a cleaner has emptied sock_dir, is made again. */
    if (readable && (config->publish_session == 0 || age < config->publish_session))
        return true;

    int lock = lock_secrets(config, err);
    if (lock == -1)
        return false;

    log_info("Changing the AES and session keys");

    bool ok = renew(config, true, err);

    close(lock);
    return ok;
}

const char *secrets_new_jid(struct arena *arena, const struct config *config, size_t maker)
{
    struct master_secrets secrets;
    struct error err;

    if (!config->cluster_id || !secrets_read(config, &secrets, &err))
        return jid_new(arena, maker);

    size_t slot = (size_t)secrets.slot;

    WIPE(secrets);
    return jid_new_at(arena, maker, slot);
}
