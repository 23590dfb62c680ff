/* The log: standard error and a file or syslog, each with a level of its own. */
#pragma once

#include "common/base/log_file.h"
#include "common/base/log_record.h"

#define LOG_CONSOLE_FORMAT "[%(levelname)-8s] %(message)s"
#define LOG_FILE_FORMAT                                                                                      \
    "%(asctime)s,%(msecs)03d [%(processName)-12s][%(levelname)-8s][%(process)d] %(message)s"

/* Until told otherwise, warnings and worse go to standard error, and nothing to a file. */
void log_to_console(enum log_level level);
/* Standard error is systemd's journal, which takes each line's level as a number. */
void log_for_journal(void);
/* `target` is a path or a file:// URL; file:///dev/log[/FACILITY] is syslog. */
bool log_to_file(const char *target, enum log_level level, struct error *err);
/* The path that a target names, or NULL for syslog. */
const char *log_file_path(const char *target);
/* Whether it is a kind of target that can be logged to. It opens nothing. */
bool log_target_check(const char *target, struct error *err);

struct logger_level {
    const char *logger; /* it covers the names that go on from it with a dot */
    enum log_level level;
};

/* Each format has passed log_format_check. One that is NULL is the usual one, or for the last two, empty. */
struct log_style {
    struct log_layout console;
    struct log_layout file;
    const char *jid_format;
    const char *minion_id_format;
    struct log_rotation rotation;
    const struct logger_level *levels; /* they hold messages back from both the console and the file */
    size_t level_count;
};

/* It is copied. */
void log_set_style(const struct log_style *wanted);
/* Names this process in the lines that follow. */
void log_name(const char *name);
/* The job, and the minion, that the lines that follow are about. Either may be NULL. */
void log_about(const char *jid, const char *minion_id);

/* From now on, what is meant for the file or syslog goes to `sink`, for another process's log_file_for. */
void log_divert(void (*sink)(void *owner, const struct log_record *record), void *owner);
void log_file_for(struct log_record record);

/* While work with secrets goes on, nothing is written. Returns the former setting. */
bool log_mute(bool muted);

/*
 * For lasting trouble, such as a full queue: true the first time, and again only after a minute without the
 * trouble. `last_seen` starts as 0.
 */
bool log_limit_allows(double *last_seen);

bool log_wanted(enum log_level level);
/* Control characters are escaped and further lines indented, so a peer's text cannot forge an entry. */
void log_write_from(const struct log_site *site, enum log_level level, const char *format, ...)
    PRINTF_LIKE(3, 4);

#define log_write(level, ...)                                                                                \
    log_write_from(&(const struct log_site){__FILE__, __LINE__, __func__}, level, __VA_ARGS__)
#define log_debug(...) log_write(LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LEVEL_INFO, __VA_ARGS__)
#define log_warning(...) log_write(LEVEL_WARNING, __VA_ARGS__)
#define log_error(...) log_write(LEVEL_ERROR, __VA_ARGS__)
#define log_critical(...) log_write(LEVEL_CRITICAL, __VA_ARGS__)
