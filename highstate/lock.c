#include "highstate/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/value/print.h"
#include "store/jid.h"
#include "store/running.h"

const char *lock_describe_holder(struct arena *arena, const struct value *job)
{
    const char *jid = value_content(map_get(job, "jid")).data;

    /* Other programs parse this text for the jid. */
    return arena_printf(arena, "The function \"%s\" is running as PID %.0f and was started at %s with jid %s",
                        value_str(arena, map_get(job, "fun")), value_number(map_get(job, "pid"), 0),
                        jid_start_time(arena, jid), jid);
}

static void name_holder(struct arena *arena, const struct config *config, int fd, struct error *err)
{
    struct flock lock = {.l_type = F_WRLCK};
    pid_t pid = fcntl(fd, F_GETLK, &lock) == 0 ? lock.l_pid : 0;
    const struct value *jobs = running_list(arena, config, err);

    error_format(err, "Another state run is under way as PID %d", pid);
    for (size_t i = 0; jobs && i < jobs->count; i++) {
        const struct value *job = jobs->items[i];

        if (map_get(job, "fun") && value_number(map_get(job, "pid"), -1) == pid)
            error_format(err, "%s", lock_describe_holder(arena, job));
    }
    err->code = EAGAIN;
}

/* A record lock, since no child inherits one: a daemon that a state starts cannot keep it. */
int lock_take(struct arena *arena, const struct config *config, bool waits, struct error *err)
{
    const char *path = path_join(arena, config->cachedir, "state.lock");
    struct flock lock = {.l_type = F_WRLCK};

    if (!dir_make(config->cachedir, 0755, err))
        return -1;

    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd == -1) {
        error_format_errno(err, "cannot open %s", path);
        return -1;
    }
    if (TEMP_FAILURE_RETRY(fcntl(fd, waits ? F_SETLKW : F_SETLK, &lock)) == 0)
        return fd;
    if (errno == EAGAIN || errno == EACCES)
        name_holder(arena, config, fd, err);
    else
        error_format_errno(err, "cannot lock %s", path);
    close(fd);
    return -1;
}
