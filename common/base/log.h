/* The log: standard error and a file or syslog, each with a level of its own. */
#pragma once

#include <sys/types.h>

#include "common/base/bytes.h"
#include "common/base/error.h"

enum log_level {
    LEVEL_ALL,
    LEVEL_TRACE,
    LEVEL_DEBUG,
    LEVEL_PROFILE,
    LEVEL_INFO,
    LEVEL_WARNING,
    LEVEL_ERROR,
    LEVEL_CRITICAL,
    LEVEL_QUIET,
};

/* Takes Salt's names for the levels. */
bool log_level_parse(const char *name, enum log_level *level, struct error *err);

/* Until told otherwise, warnings and worse go to standard error, and nothing to a file. */
void log_to_console(enum log_level level);
/* Standard error is systemd's journal, which takes each line's level as a number. */
void log_for_journal(void);
/* `target` is a path or a file:// URL; file:///dev/log[/FACILITY] is syslog. */
bool log_to_file(const char *target, enum log_level level, struct error *err);
/* The path that a target names, or NULL for syslog. */
const char *log_file_path(const char *target);
/* Names this process in the lines that follow. */
void log_name(const char *name);

/* From now on, what is meant for the file or syslog goes to `sink`, for another process's log_file_for. */
void log_divert(void (*sink)(void *owner, enum log_level level, const char *text), void *owner);
void log_file_for(const char *name, pid_t pid, enum log_level level, struct bytes text);

/* While work with secrets goes on, nothing is written. Returns the former setting. */
bool log_mute(bool muted);

bool log_wanted(enum log_level level);
/* Control characters are escaped and further lines indented, so a peer's text cannot forge an entry. */
void log_write(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

#define log_debug(...) log_write(LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_write(LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_write(LEVEL_ERROR, __VA_ARGS__)
#define log_critical(...) log_write(LEVEL_CRITICAL, __VA_ARGS__)
