#include "supervisor/systemd.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/log.h"

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static socklen_t address_len;
static double watchdog_seconds;

/* The variable is inherited by processes whose output goes elsewhere, so it names the stream. */
void systemd_notice_journal(void)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status;
    char own[48];

    if (!journal || fstat(STDERR_FILENO, &status) == -1)
        return;
    snprintf(own, sizeof own, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    if (strcmp(own, journal) == 0)
        log_for_journal();
}

void systemd_start(void)
{
    const char *path = getenv("NOTIFY_SOCKET");
    const char *micros = getenv("WATCHDOG_USEC");
    const char *pid = getenv("WATCHDOG_PID");

    if (path && *path && strlen(path) < sizeof address.sun_path) {
        memcpy(address.sun_path, path, strlen(path));
        if (*path == '@')
            address.sun_path[0] = '\0';
        address_len = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
    }
    if (address_len && micros && (!pid || strtol(pid, NULL, 10) == getpid()))
        watchdog_seconds = strtod(micros, NULL) / 1e6;
    unsetenv("NOTIFY_SOCKET");
    unsetenv("WATCHDOG_USEC");
    unsetenv("WATCHDOG_PID");
}

void systemd_notify(const char *message)
{
    int fd = address_len ? socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0) : -1;

    if (fd == -1)
        return;
    if (sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address, address_len) == -1)
        log_debug("Cannot notify systemd: %s", strerror(errno));
    close(fd);
}

double systemd_watchdog_interval(void)
{
    return watchdog_seconds / 2;
}
