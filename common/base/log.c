#include "common/base/log.h"
#include "common/base/clock.h"

#include <bsd/string.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define SYSLOG_NAMES
#include <syslog.h>

#include "common/base/file.h"
#include "common/base/redact.h"
#include "common/base/utf8.h"

#define FILE_SCHEME "file://"
#define SYSLOG_TARGET FILE_SCHEME "/dev/log"

static enum log_level console_level = LEVEL_WARNING;
static enum log_level file_level = LEVEL_QUIET;
static bool is_muted;
static bool console_is_journal;
static char file_path[PATH_MAX]; /* empty for syslog */
static int syslog_facility = LOG_USER;
static char process_name[64];
static char about_jid[64];
static char about_minion[NAME_MAX + 1];
static struct log_style style = {{LOG_CONSOLE_FORMAT, ""}, {LOG_FILE_FORMAT, ""}, "", ""};
static struct arena *style_arena;
static void (*diverted)(void *owner, const struct log_record *record);
static void *diverted_owner;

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

static const CODE *find_facility(const char *target, struct error *err)
{
    const char *suffix = target + strlen(SYSLOG_TARGET);
    const char *name = *suffix ? suffix : "/LOG_USER";

    for (const CODE *known = facilitynames; known->c_name; known++) {
        if (strncasecmp(name, "/LOG_", 5) == 0 && strcasecmp(name + 5, known->c_name) == 0)
            return known;
    }
    error_format(err, "'%s' is not a syslog facility", name + 1);
    return NULL;
}

bool log_target_check(const char *target, struct error *err)
{
    const char *path = log_file_path(target);

    if (!path)
        return find_facility(target, err);
    return !strstr(path, "://") ||
           error_set(err, "cannot log to %s: only a file or " SYSLOG_TARGET " is supported", path);
}

bool log_to_file(const char *target, enum log_level level, struct error *err)
{
    const char *path = log_file_path(target);

    if (level != LEVEL_QUIET && !diverted) {
        if (!log_target_check(target, err) || (path && !log_file_check(path, err)))
            return false;
        strlcpy(file_path, path ? path : "", sizeof file_path);
        if (!path)
            syslog_facility = find_facility(target, err)->c_val;
    }
    file_level = level;
    return true;
}

static const char *kept(const char *text, const char *fallback)
{
    return text ? arena_copy(style_arena, bytes_of(text)) : fallback;
}

void log_set_style(const struct log_style *wanted)
{
    if (!style_arena)
        style_arena = arena_new();
    arena_reset(style_arena);

    struct logger_level *levels = arena_array(style_arena, wanted->level_count, sizeof *levels);

    for (size_t i = 0; i < wanted->level_count; i++)
        levels[i] = (struct logger_level){kept(wanted->levels[i].logger, ""), wanted->levels[i].level};
    style = (struct log_style){
        {kept(wanted->console.format, LOG_CONSOLE_FORMAT), kept(wanted->console.date_format, ""),
         wanted->console.colored},
        {kept(wanted->file.format, LOG_FILE_FORMAT), kept(wanted->file.date_format, "")},
        kept(wanted->jid_format, ""),
        kept(wanted->minion_id_format, ""),
        wanted->rotation,
        levels,
        wanted->level_count,
    };
}

void log_about(const char *jid, const char *minion_id)
{
    strlcpy(about_jid, jid ? jid : "", sizeof about_jid);
    strlcpy(about_minion, minion_id ? minion_id : "", sizeof about_minion);
}

void log_name(const char *name)
{
    strlcpy(process_name, name, sizeof process_name);
}

void log_divert(void (*sink)(void *owner, const struct log_record *record), void *owner)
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

bool log_limit_allows(double *last_seen)
{
    static const double quiet_seconds = 60;
    double now = clock_steady();
    bool is_due = *last_seen == 0 || now - *last_seen > quiet_seconds;

    *last_seen = now;
    return is_due;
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

/* The jid or the minion's id, as its own format has it, with a NUL after it. */
static void add_subject(struct buffer *out, const struct log_record *record, const char *subject,
                        const char *format)
{
    struct buffer plain = {0};

    if (*subject)
        log_record_write(record, (struct log_layout){format, ""}, &plain);
    add_escaped(out, buffer_bytes(&plain), "");
    buffer_add_char(out, '\0');
    buffer_free(&plain);
}

static void add_line(struct buffer *line, struct log_record record, struct log_layout layout,
                     const char *line_start)
{
    struct buffer message = {0};
    struct buffer jid = {0};
    struct buffer minion_id = {0};

    add_escaped(&message, record.message, line_start);
    add_subject(&jid, &record, record.jid, style.jid_format);
    add_subject(&minion_id, &record, record.minion_id, style.minion_id_format);
    record.message = buffer_bytes(&message);
    record.jid = jid.data;
    record.minion_id = minion_id.data;
    buffer_add_text(line, line_start);
    log_record_write(&record, layout, line);
    buffer_add_char(line, '\n');
    buffer_free(&message);
    buffer_free(&jid);
    buffer_free(&minion_id);
}

/* The journal and syslog add the time and the level themselves, so the usual formats would repeat them. */
static void write_console(const struct log_record *record)
{
    struct log_layout layout = style.console;
    struct buffer line = {0};
    char priority[16] = "";

    if (console_is_journal)
        snprintf(priority, sizeof priority, "<%d>", log_levels[record->level].priority);
    if (console_is_journal && strcmp(layout.format, LOG_CONSOLE_FORMAT) == 0)
        layout.format = *process_name ? "%(processName)s: %(message)s" : "%(message)s";
    add_line(&line, *record, layout, priority);
    write_all(STDERR_FILENO, buffer_bytes(&line));
    buffer_free(&line);
}

void log_file_for(struct log_record record)
{
    struct log_layout layout = style.file;
    struct buffer line = {0};

    if (!*file_path && strcmp(layout.format, LOG_FILE_FORMAT) == 0)
        layout.format = "%(message)s";
    add_line(&line, record, layout, "");
    if (*file_path) {
        log_file_append(file_path, style.rotation, buffer_bytes(&line));
    } else {
        openlog(NULL, LOG_PID, syslog_facility);
        syslog(log_levels[record.level].priority, "%.*s", (int)line.len - 1, line.data);
        closelog();
    }
    buffer_free(&line);
}

/* The longest name that covers the logger decides. */
static enum log_level least_level_of(const struct log_site *site)
{
    enum log_level least = LEVEL_ALL;
    struct buffer logger = {0};
    size_t longest = 0;

    log_site_logger(site, &logger);
    buffer_add_char(&logger, '.');
    for (size_t i = 0; i < style.level_count; i++) {
        struct bytes name = bytes_of(style.levels[i].logger);
        bool covers = name.len < logger.len && bytes_starts_with(buffer_bytes(&logger), name) &&
                      (!name.len || logger.data[name.len] == '.');

        if (covers && name.len >= longest) {
            longest = name.len;
            least = style.levels[i].level;
        }
    }
    buffer_free(&logger);
    return least;
}

void log_write_from(const struct log_site *site, enum log_level level, const char *format, ...)
{
    if (!log_wanted(level) || (style.level_count && level < least_level_of(site)))
        return;

    int saved_errno = errno;
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) == -1)
        out_of_memory();
    va_end(arguments);

    struct buffer redacted = {0};
    struct log_record record = {*site,
                                level,
                                *process_name ? process_name : program_invocation_short_name,
                                getpid(),
                                about_jid,
                                about_minion,
                                redact_urls(&redacted, bytes_of(text)) ? buffer_bytes(&redacted)
                                                                       : bytes_of(text)};

    if (level >= console_level)
        write_console(&record);
    if (level >= file_level && diverted)
        diverted(diverted_owner, &record);
    else if (level >= file_level)
        log_file_for(record);
    buffer_free(&redacted);
    free(text);
    errno = saved_errno;
}
