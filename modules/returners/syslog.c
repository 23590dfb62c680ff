/* The returner syslog: the system log, with one JSON document in each message. */
#include <syslog.h>

#include "common/base/file.h"
#include "common/format/json.h"
#include "common/value/print.h"
#include "crypto/digest.h"
#include "modules/returner.h"

enum {
    /* rsyslog cuts a message at 8096 bytes, its header included. */
    LONGEST_MESSAGE = 7900,
};

/* clang-format off */
#define NAMED(constant) {#constant, constant}
/* clang-format on */

static const struct {
    const char *name;
    int number;
} constants[] = {
    NAMED(LOG_EMERG),  NAMED(LOG_ALERT),  NAMED(LOG_CRIT),   NAMED(LOG_ERR),      NAMED(LOG_WARNING),
    NAMED(LOG_NOTICE), NAMED(LOG_INFO),   NAMED(LOG_DEBUG),  NAMED(LOG_KERN),     NAMED(LOG_USER),
    NAMED(LOG_MAIL),   NAMED(LOG_DAEMON), NAMED(LOG_AUTH),   NAMED(LOG_SYSLOG),   NAMED(LOG_LPR),
    NAMED(LOG_NEWS),   NAMED(LOG_UUCP),   NAMED(LOG_CRON),   NAMED(LOG_AUTHPRIV), NAMED(LOG_FTP),
    NAMED(LOG_LOCAL0), NAMED(LOG_LOCAL1), NAMED(LOG_LOCAL2), NAMED(LOG_LOCAL3),   NAMED(LOG_LOCAL4),
    NAMED(LOG_LOCAL5), NAMED(LOG_LOCAL6), NAMED(LOG_LOCAL7), NAMED(LOG_PID),      NAMED(LOG_CONS),
    NAMED(LOG_ODELAY), NAMED(LOG_NDELAY), NAMED(LOG_NOWAIT), NAMED(LOG_PERROR),
};

/* The bits of one name or of a list of them; -1 if one is unknown. */
static int bits_of(struct call *call, const struct value *setting, int fallback)
{
    int bits = 0;

    if (!setting)
        return fallback;
    for (size_t i = 0; setting->type == VALUE_LIST && i < setting->count; i++)
        bits |= bits_of(call, setting->items[i], 0);
    if (setting->type == VALUE_LIST)
        return bits;
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        if (value_is_text(setting, constants[i].name))
            return constants[i].number;
    }
    error_format(call->err, "syslog has no level, facility or option %s", value_repr(call->arena, setting));
    return -1;
}

static const char *as_json(struct call *call, const struct value *record)
{
    struct buffer out = {0};
    bool ok = json_write(&out, record, &(struct json_style){.ensure_ascii = true}, call->err);
    const char *json = buffer_finish(&out, call->arena).data;

    return ok ? json : NULL;
}

/* What is too long goes to a file, and `field` of the message says which. */
static const char *message_for(struct call *call, const struct value *record, const char *field)
{
    struct arena *arena = call->arena;
    const char *json = as_json(call, record);

    if (!json || strlen(json) <= LONGEST_MESSAGE)
        return json;

    const char *path = arena_printf(arena, "%s/large_results/%.32s.json", call->host->config->cachedir,
                                    digest_sha256_hex(arena, bytes_of(json)));
    struct value *summary = MAP_PICK(arena, record, "tag", "id", "jid", "fun", "retcode", "success");

    if (!dir_make(path_parent(arena, path), 0700, call->err) ||
        !file_replace(path, bytes_of(json), 0600, call->err))
        return NULL;
    map_set(summary, field, value_printf(arena, "Too large for syslog. The whole is in %s", path));
    return as_json(call, summary);
}

static bool send_record(struct call *call, const struct value *result, const struct value *record)
{
    int priority = bits_of(call, returner_setting(call, result, "level"), LOG_INFO) |
                   bits_of(call, returner_setting(call, result, "facility"), LOG_USER);
    int options = bits_of(call, returner_setting(call, result, "options"), 0);
    const char *tag = value_cstring(returner_setting(call, result, "tag"));
    const char *message =
        priority != -1 && options != -1 ? message_for(call, record, result ? "return" : "data") : NULL;

    if (!message)
        return false;
    /* Salt's name, which operators' filters go by. */
    openlog(tag ? tag : arena_printf(call->arena, "salt-%s", role_name(call->host->config->role)), options,
            LOG_USER);
    syslog(priority, "%s", message);
    closelog();
    return true;
}

static struct value *syslog_returner(struct call *call)
{
    return send_record(call, call_value(call, "ret"), call_value(call, "ret")) ? value_null() : NULL;
}

static struct value *syslog_event_return(struct call *call)
{
    const struct value *events = call_value(call, "events");
    bool ok = true;

    for (size_t i = 0; i < events->count; i++)
        ok &= send_record(call, NULL, events->items[i]);
    return ok ? value_null() : NULL;
}

static const struct function functions[] = {
    {"event_return", syslog_event_return, PARAMS(REQUIRED("events", PARAM_LIST)), "Log each event as JSON."},
    {"returner", syslog_returner, PARAMS(REQUIRED("ret", PARAM_MAP)),
     "Log a result as JSON, by syslog.level, syslog.facility, syslog.tag and syslog.options."},
    {0},
};

const struct module returner_syslog = {"syslog", functions};
