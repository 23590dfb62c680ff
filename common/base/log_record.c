#include "common/base/log_record.h"

#include <stdlib.h>
#include <time.h>

enum {
    WIDEST_FIELD = 1000,
    NANOS_PER_MILLI = 1000000,
};

/* The first that a source file's path starts with. A name that ends in a dot gains the path's next part. */
static const struct {
    const char *path;
    const char *logger;
} loggers[] = {
    {"highstate/", "salt.state"},
    {"modules/exec/cmd", "salt.loaded.int.module.cmdmod"},
    {"modules/common/cmd/", "salt.loaded.int.module.cmdmod"},
    {"modules/common/editors/", "salt.loaded.int.module.file"},
    {"modules/common/", "salt.loaded.int.module."},
    {"system/", "salt.loaded.int.module."},
    {"modules/exec/log.c", "salt.loaded.int.module.logmod"},
    {"modules/exec/", "salt.loaded.int.module."},
    {"modules/states/", "salt.loaded.int.states."},
    {"modules/runners/", "salt.loaded.int.runners."},
    {"modules/returners/", "salt.loaded.int.returner."},
    {"modules/beacons/", "salt.loaded.int.beacons."},
    {"modules/grains/", "salt.loaded.int.grains.core"},
    {"modules/", "salt.loader"},
    {"pillar/", "salt.pillar"},
    {"render/", "salt.template"},
    {"fileserver/backends/git", "salt.utils.gitfs"},
    {"fileserver/client.c", "salt.fileclient"},
    {"fileserver/", "salt.fileserver"},
    {"transport/client/", "salt.client"},
    {"transport/", "salt.transport"},
    {"crypto/", "salt.crypt"},
    {"common/config/", "salt.config"},
    {"workers/jobs/", "salt.minion"},
    {"workers/link/", "salt.minion"},
    {"workers/syndic/", "salt.minion"},
    {"workers/scheduler/", "salt.utils.schedule"},
    {"workers/engine/react", "salt.utils.reactor"},
    {"workers/engine/", "salt.engines"},
    {"workers/event", "salt.utils.event"},
    {"workers/api/", "salt.netapi"},
    {"workers/gate/", "salt.auth"},
    {"auth/", "salt.auth"},
    {"cluster/", "salt.master"},
    {"workers/", "salt.master"},
    {"supervisor/", "salt.utils.process"},
    {"cli/", "salt.cli"},
    {"", "salt"},
};

void log_site_logger(const struct log_site *site, struct buffer *out)
{
    size_t row = 0;

    if (site->logger) {
        buffer_add_text(out, site->logger);
        return;
    }
    while (!bytes_starts_with(bytes_of(site->file), bytes_of(loggers[row].path)))
        row++;

    const char *rest = site->file + strlen(loggers[row].path);

    buffer_add_text(out, loggers[row].logger);
    if (bytes_ends_with(bytes_of(loggers[row].logger), BYTES(".")))
        buffer_add(out, (struct bytes){rest, strcspn(rest, "/.")});
}

enum log_field {
    FIELD_ASCTIME,
    FIELD_CREATED,
    FIELD_FILENAME,
    FIELD_FUNCTION,
    FIELD_JID,
    FIELD_LEVEL_NAME,
    FIELD_LEVEL_NUMBER,
    FIELD_LINE,
    FIELD_LOGGER,
    FIELD_MESSAGE,
    FIELD_MINION_ID,
    FIELD_MODULE,
    FIELD_MSECS,
    FIELD_PATH,
    FIELD_PROCESS,
    FIELD_PROCESS_NAME,
    FIELD_THREAD_NAME,
};

static const struct field_row {
    const char *name;
    enum log_field field;
    int bracketed; /* the width within square brackets, negative to pad at the right; or 0 for none */
    bool colored;
} fields[] = {
    {"asctime", FIELD_ASCTIME},
    {"bracketlevel", FIELD_LEVEL_NAME, -8},
    {"bracketname", FIELD_LOGGER, -17},
    {"bracketprocess", FIELD_PROCESS, 5},
    {"colorlevel", FIELD_LEVEL_NAME, -8, true},
    {"colormsg", FIELD_MESSAGE, 0, true},
    {"colorname", FIELD_LOGGER, -17, true},
    {"colorprocess", FIELD_PROCESS, 5, true},
    {"created", FIELD_CREATED},
    {"filename", FIELD_FILENAME},
    {"funcName", FIELD_FUNCTION},
    {"jid", FIELD_JID},
    {"levelname", FIELD_LEVEL_NAME},
    {"levelno", FIELD_LEVEL_NUMBER},
    {"lineno", FIELD_LINE},
    {"message", FIELD_MESSAGE},
    {"minion_id", FIELD_MINION_ID},
    {"module", FIELD_MODULE},
    {"msecs", FIELD_MSECS},
    {"msg", FIELD_MESSAGE},
    {"name", FIELD_LOGGER},
    {"pathname", FIELD_PATH},
    {"process", FIELD_PROCESS},
    {"processName", FIELD_PROCESS_NAME},
    {"thread", FIELD_PROCESS},
    {"threadName", FIELD_THREAD_NAME},
};

/* %(NAME)[flags][width][.precision]TYPE */
struct format_conversion {
    const struct field_row *row;
    bool left;
    bool zeros;
    size_t width;
    long precision; /* or -1 */
    char type;
};

/* `*at` is just past the %, and ends up past the conversion. */
static bool conversion_parse(const char **at, struct format_conversion *conversion, struct error *err)
{
    const char *close = **at == '(' ? strchr(*at, ')') : NULL;
    char *rest;

    if (!close)
        return error_set(err, "a %% must start a field, as in %%(message)s, or be doubled");

    struct bytes name = {*at + 1, (size_t)(close - *at - 1)};
    struct bytes flags = {close + 1, strspn(close + 1, "-0 +#")};

    *conversion = (struct format_conversion){NULL, bytes_has_any(flags, "-"), bytes_has_any(flags, "0"),
                                             strtoul(flags.data + flags.len, &rest, 10), -1};
    if (*rest == '.')
        conversion->precision = strtol(rest + 1, &rest, 10);
    conversion->type = *rest;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (bytes_is(name, fields[i].name))
            conversion->row = &fields[i];
    }
    if (!conversion->row)
        return error_set(err, "a log's entries have no field '%.*s'", BYTES_ARGS(name));
    if (!*rest || !strchr("sdif", *rest) || conversion->width > WIDEST_FIELD ||
        conversion->precision > WIDEST_FIELD)
        return error_set(err, "the field '%.*s' must end in s, d or f, and be at most %d wide",
                         BYTES_ARGS(name), WIDEST_FIELD);
    *at = rest + 1;
    return true;
}

bool log_format_check(const char *format, struct error *err)
{
    struct format_conversion conversion;

    for (const char *at = strchr(format, '%'); at; at = strchr(at, '%')) {
        if (*++at == '%')
            at++;
        else if (!conversion_parse(&at, &conversion, err))
            return false;
    }
    return true;
}

static void add_date(struct buffer *out, const char *format, time_t seconds)
{
    struct tm parts;

/* The operator's format is strftime's to read. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    out->len +=
        strftime(buffer_reserve(out, WIDEST_FIELD), WIDEST_FIELD, format, localtime_r(&seconds, &parts));
#pragma GCC diagnostic pop
}

/* False if the field is a number, which is then in `number`. */
static bool add_field(struct buffer *out, const struct log_record *record, enum log_field field,
                      const char *date_format, const struct timespec *now, double *number)
{
    const char *file = basename(record->site.file);
    const char *const texts[] = {
        [FIELD_FILENAME] = file,
        [FIELD_FUNCTION] = record->site.function,
        [FIELD_JID] = record->jid,
        [FIELD_LEVEL_NAME] = log_levels[record->level].name,
        [FIELD_MINION_ID] = record->minion_id,
        [FIELD_PATH] = record->site.file,
        [FIELD_PROCESS_NAME] = record->process_name,
        [FIELD_THREAD_NAME] = "MainThread",
    };
    const double numbers[COUNT_OF(texts)] = {
        [FIELD_CREATED] = (double)now->tv_sec + (double)now->tv_nsec / 1e9,
        [FIELD_LEVEL_NUMBER] = log_levels[record->level].number,
        [FIELD_LINE] = record->site.line,
        [FIELD_MSECS] = (double)now->tv_nsec / NANOS_PER_MILLI,
        [FIELD_PROCESS] = record->pid,
    };

    *number = numbers[field];
    if (field == FIELD_ASCTIME)
        add_date(out, date_format, now->tv_sec);
    else if (field == FIELD_LOGGER)
        log_site_logger(&record->site, out);
    else if (field == FIELD_MESSAGE)
        buffer_add(out, record->message);
    else if (field == FIELD_MODULE)
        buffer_add(out, (struct bytes){file, strcspn(file, ".")});
    else if (texts[field])
        buffer_add_text(out, texts[field]);
    else
        return false;
    return true;
}

static void add_converted(struct buffer *out, const struct log_record *record, struct log_layout layout,
                          const struct format_conversion *conversion, const struct timespec *now)
{
    const struct field_row *row = conversion->row;
    bool colored = row->colored && layout.colored;
    struct buffer text = {0};
    double number;
    bool is_text = add_field(&text, record, row->field, layout.date_format, now, &number);

    if (!is_text && (conversion->type == 'f' || (conversion->type == 's' && row->field == FIELD_CREATED)))
        buffer_printf(&text, "%.*f", (int)conversion->precision, number);
    else if (!is_text)
        buffer_printf(&text, "%lld", (long long)number);
    else if (conversion->precision >= 0 && text.len > (size_t)conversion->precision)
        text.len = (size_t)conversion->precision;

    size_t padding = conversion->width > text.len && !row->bracketed ? conversion->width - text.len : 0;

    if (colored)
        buffer_printf(out, "\033[%sm", log_levels[record->level].color);
    if (!conversion->left)
        buffer_repeat(out, conversion->zeros && !is_text ? '0' : ' ', padding);
    if (row->bracketed)
        buffer_printf(out, "[%*.*s]", row->bracketed, BYTES_ARGS(buffer_bytes(&text)));
    else
        buffer_add(out, buffer_bytes(&text));
    if (conversion->left)
        buffer_repeat(out, ' ', padding);
    if (colored)
        buffer_add_text(out, "\033[0m");
    buffer_free(&text);
}

void log_record_write(const struct log_record *record, struct log_layout layout, struct buffer *out)
{
    struct format_conversion conversion;
    struct timespec now;
    struct error checked_already;

    clock_gettime(CLOCK_REALTIME, &now);
    for (const char *at = layout.format; *at;) {
        char character = *at++;

        if (character == '%' && *at == '%')
            buffer_add_char(out, *at++);
        else if (character == '%' && conversion_parse(&at, &conversion, &checked_already))
            add_converted(out, record, layout, &conversion, &now);
        else
            buffer_add_char(out, character);
    }
}
