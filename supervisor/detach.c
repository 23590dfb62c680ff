#include "supervisor/detach.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"

#define SUCCESS "\n"

static int to_command = -1;

static _Noreturn void await_daemon(int from_daemon)
{
    struct buffer said = {0};

    read_all(from_daemon, &said);
    if (bytes_is(buffer_bytes(&said), SUCCESS))
        _exit(EXIT_SUCCESS);
    if (said.len)
        log_critical("%.*s", BYTES_ARGS(buffer_bytes(&said)));
    _exit(EXIT_FAILURE);
}

bool detach_begin(struct error *err)
{
    int ends[2];
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;

    if (pid == -1)
        return error_errno(err, "cannot go into the background");
    close(ends[pid ? 1 : 0]);
    if (pid)
        await_daemon(ends[0]);
    to_command = ends[1];
    setsid();
    umask(022);
    return chdir("/") == 0 || error_errno(err, "cannot change to /");
}

void detach_streams(void)
{
    int null = to_command == -1 ? -1 : open("/dev/null", O_RDWR);

    if (null == -1)
        return;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    if (null > STDERR_FILENO)
        close(null);
}

void detach_finish(const char *failure)
{
    if (to_command == -1)
        return;
    write_all(to_command, bytes_of(failure ? failure : SUCCESS));
    close(to_command);
    to_command = -1;
}
