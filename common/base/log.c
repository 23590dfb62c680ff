#include "common/base/log.h"

#include <bsd/string.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#define SYSLOG_NAMES
#include <syslog.h>

#include "common/base/file.h"
#include "common/base/utf8.h"

#define FILE_SCHEME "file://"
#define SYSLOG_TARGET FILE_SCHEME "/dev/log"

static const struct {
    const char *name;
    int priority;
} levels[] = {
    [LEVEL_ALL] = {"ALL", LOG_DEBUG},     [LEVEL_TRACE] = {"TRACE", LOG_DEBUG},
    [LEVEL_DEBUG] = {"DEBUG", LOG_DEBUG}, [LEVEL_PROFILE] = {"PROFILE", LOG_DEBUG},
    [LEVEL_INFO] = {"INFO", LOG_INFO},    [LEVEL_WARNING] = {"WARNING", LOG_WARNING},
    [LEVEL_ERROR] = {"ERROR", LOG_ERR},   [LEVEL_CRITICAL] = {"CRITICAL", LOG_CRIT},
    [LEVEL_QUIET] = {"QUIET", LOG_EMERG},
};

static enum log_level console_level = LEVEL_WARNING;
static enum log_level file_level = LEVEL_QUIET;
static bool is_muted;
static bool console_is_journal;
static char file_path[PATH_MAX]; /* empty for syslog */
static int syslog_facility = LOG_USER;
static char process_name[64];
static void (*diverted)(void *owner, enum log_level level, const char *text);
static void *diverted_owner;

bool log_level_parse(const char *name, enum log_level *level, struct error *err)
{
    const char *usual = name;

    if (strcasecmp(name, "garbage") == 0)
        usual = "all";
    else if (strcasecmp(name, "warn") == 0)
        usual = "warning";
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (strcasecmp(usual, levels[i].name) == 0) {
            *level = (enum log_level)i;
            return true;
        }
    }
    return error_set(
        err,
        "'%s' is not a log level: use all, garbage, trace, debug, profile, info, warning, error, "
        "critical or quiet",
        name);
}

void log_to_console(enum log_level level)
{
    console_level = level;
}

void log_for_journal(void)
{
    console_is_journal = true;
}

const char *log_file_path(const char *target)
{
    if (bytes_starts_with(bytes_of(target), BYTES(SYSLOG_TARGET)))
        return NULL;
    return bytes_starts_with(bytes_of(target), BYTES(FILE_SCHEME)) ? target + strlen(FILE_SCHEME) : target;
}

static bool choose_facility(const char *suffix, struct error *err)
{
    const char *name = *suffix ? suffix : "/LOG_USER";

    for (const CODE *known = facilitynames; known->c_name; known++) {
        if (strncasecmp(name, "/LOG_", 5) == 0 && strcasecmp(name + 5, known->c_name) == 0) {
            syslog_facility = known->c_val;
            file_path[0] = '\0';
            return true;
        }
    }
    return error_set(err, "'%s' is not a syslog facility", name + 1);
}

static int open_file(const char *path)
{
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0640);
}

static bool choose_file(const char *path, struct error *err)
{
    if (strstr(path, "://"))
        return error_set(err, "cannot log to %s: only a file or " SYSLOG_TARGET " is supported", path);

    int fd = open_file(path);
    if (fd == -1)
        return error_errno(err, "cannot write the log %s", path);
    close(fd);
    strlcpy(file_path, path, sizeof file_path);
    return true;
}

bool log_to_file(const char *target, enum log_level level, struct error *err)
{
    const char *path = log_file_path(target);
    bool ok = level == LEVEL_QUIET || diverted ||
              (path ? choose_file(path, err) : choose_facility(target + strlen(SYSLOG_TARGET), err));

    if (ok)
        file_level = level;
    return ok;
}

void log_name(const char *name)
{
    strlcpy(process_name, name, sizeof process_name);
}

void log_divert(void (*sink)(void *owner, enum log_level level, const char *text), void *owner)
{
    diverted = sink;
    diverted_owner = owner;
}

bool log_mute(bool muted)
{
    bool former = is_muted;

    is_muted = muted;
    return former;
}

bool log_wanted(enum log_level level)
{
    return !is_muted && (level >= console_level || level >= file_level);
}

static void add_escaped(struct buffer *out, struct bytes text, const char *line_start)
{
    while (text.len) {
        uint32_t point = 0;
        size_t len = utf8_decode(text, &point);
        bool printable = point == '\t' || (point >= ' ' && (point < 0x7f || point > 0x9f));

        if (printable)
            buffer_add(out, bytes_slice(text, 0, len));
        else if (point == '\n')
            buffer_printf(out, "\n%s    ", line_start);
        else
            buffer_printf(out, "\\x%02x", (unsigned char)text.data[0]);
        text = bytes_from(text, printable ? len : 1);
    }
}

static void write_console(enum log_level level, struct bytes message)
{
    struct buffer line = {0};
    char priority[16] = "";

    if (console_is_journal) {
        snprintf(priority, sizeof priority, "<%d>", levels[level].priority);
        buffer_printf(&line, "%s%s%s", priority, process_name, *process_name ? ": " : "");
    } else {
        buffer_printf(&line, "[%-8s] ", levels[level].name);
    }
    add_escaped(&line, message, priority);
    buffer_add_char(&line, '\n');
    write_all(STDERR_FILENO, buffer_bytes(&line));
    buffer_free(&line);
}

/* Opened for each line: logrotate then needs no signal, and no child inherits a descriptor. */
static void write_file(const char *name, pid_t pid, enum log_level level, struct bytes message)
{
    int fd = open_file(file_path);
    if (fd == -1)
        return;

    struct buffer line = {0};
    struct timespec now;
    struct tm parts;
    char date[32];

    clock_gettime(CLOCK_REALTIME, &now);
    strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", localtime_r(&now.tv_sec, &parts));
    buffer_printf(&line, "%s,%03ld [%-12s][%-8s][%d] %.*s\n", date, now.tv_nsec / 1000000, name,
                  levels[level].name, pid, BYTES_ARGS(message));
    write_all(fd, buffer_bytes(&line));
    close(fd);
    buffer_free(&line);
}

static void write_syslog(enum log_level level, struct bytes message)
{
    openlog(NULL, LOG_PID, syslog_facility);
    syslog(levels[level].priority, "%.*s", BYTES_ARGS(message));
    closelog();
}

void log_file_for(const char *name, pid_t pid, enum log_level level, struct bytes text)
{
    struct buffer message = {0};

    add_escaped(&message, text, "");
    if (*file_path)
        write_file(name, pid, level, buffer_bytes(&message));
    else
        write_syslog(level, buffer_bytes(&message));
    buffer_free(&message);
}

void log_write(enum log_level level, const char *format, ...)
{
    if (!log_wanted(level))
        return;

    int saved_errno = errno;
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) == -1)
        out_of_memory();
    va_end(arguments);
    if (level >= console_level)
        write_console(level, bytes_of(text));
    if (level >= file_level && diverted)
        diverted(diverted_owner, level, text);
    else if (level >= file_level)
        log_file_for(*process_name ? process_name : program_invocation_short_name, getpid(), level,
                     bytes_of(text));
    free(text);
    errno = saved_errno;
}
