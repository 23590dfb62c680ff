#include "modules/common/schedule/job_spec.h"

#include <math.h>

#include "common/format/yaml.h"
#include "common/value/print.h"

static const double LONGEST_SECONDS = 100.0 * 366 * CALENDAR_DAY;

static const struct unit {
    const char *key;
    double seconds;
} units[] = {{"seconds", 1}, {"minutes", 60}, {"hours", 3600}, {"days", CALENDAR_DAY}};

/* Keys that Salt acts on and Brine refuses. */
static const char *const lacking[] = {"run_explicit", "skip_explicit", "skip_function", "dry_run",
                                      "run_after_skip_range"};

struct job_spec_parser {
    struct arena *arena;
    const struct value *entry;
    struct job_spec *spec;
    struct error *err;
};

/* Salt saves unset keys as None. */
static const struct value *given(const struct value *map, const char *key)
{
    const struct value *value = map_get(map, key);

    return value_is_none(value) ? NULL : value;
}

/* Leaves `number` as it is if there is no value. Templates often write a number as text. */
static bool read_number(const struct job_spec_parser *parser, const struct value *value, const char *key,
                        double *number)
{
    if (!value)
        return true;
    *number =
        value_number(value_is_string(value) ? yaml_plain_scalar(parser->arena, value->text) : value, NAN);
    return (*number >= 0 && *number <= LONGEST_SECONDS) ||
           error_set(parser->err, "%s must be a number from 0 to %.0f, not %s", key, LONGEST_SECONDS,
                     value_repr(parser->arena, value));
}

static bool read_moment(const struct job_spec_parser *parser, const struct value *value, const char *key,
                        const char *format, struct moment *moment)
{
    return moment_parse(value_str(parser->arena, value ? value : value_null()), format, moment,
                        parser->err) ||
           error_prefix(parser->err, "%s", key);
}

static bool read_arguments(const struct job_spec_parser *parser)
{
    const struct value *args = given(parser->entry, "args");
    const struct value *kwargs = given(parser->entry, "kwargs");
    struct value *arguments = value_list(parser->arena);

    if ((args && args->type != VALUE_LIST) || (kwargs && kwargs->type != VALUE_MAP))
        return error_set(parser->err, "args must be a list, and kwargs a map");
    if (args)
        list_extend(arguments, args);
    if (value_truthy(kwargs)) {
        struct value *keywords = value_copy(parser->arena, kwargs);

        map_set(keywords, "__kwarg__", value_bool(true));
        list_append(arguments, keywords);
    }
    parser->spec->arguments = arguments;
    return true;
}

static bool read_returners(const struct job_spec_parser *parser)
{
    static const struct {
        const char *key;
        const char *field;
        enum value_type type, other_type;
        const char *expected;
    } settings[] = {
        {"returner", "ret", VALUE_TEXT, VALUE_LIST, "a name or a list of names"},
        {"return_config", "ret_config", VALUE_TEXT, VALUE_TEXT, "a name"},
        {"return_kwargs", "ret_kwargs", VALUE_MAP, VALUE_MAP, "a map"},
    };

    parser->spec->returners = value_map(parser->arena);
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const struct value *value = given(parser->entry, settings[i].key);

        if (!value)
            continue;
        if (value->type != settings[i].type && value->type != settings[i].other_type)
            return error_set(parser->err, "%s must be %s", settings[i].key, settings[i].expected);
        map_set(parser->spec->returners, settings[i].field, value);
    }
    return true;
}

static bool read_work(const struct job_spec_parser *parser)
{
    const struct value *entry = parser->entry;
    const struct value *names = MAP_PICK(parser->arena, entry, "function", "func", "fun");
    const struct value *return_job = map_get(entry, "return_job");
    const struct value *jid_include = given(entry, "jid_include");
    struct job_spec *spec = parser->spec;

    for (size_t i = 0; i < COUNT_OF(lacking); i++) {
        if (value_truthy(map_get(entry, lacking[i])))
            return error_set(parser->err, "Brine's schedule does not implement %s", lacking[i]);
    }
    spec->function = names->count ? value_cstring(names->entries[0].value) : NULL;
    if (!spec->function)
        return error_set(parser->err, "it names no function");
    spec->metadata = given(entry, "metadata");
    if (spec->metadata && spec->metadata->type != VALUE_MAP)
        return error_set(parser->err, "metadata must be a map");
    spec->returns_job = !return_job || value_truthy(return_job);
    spec->skips_job_cache = value_is_text(return_job, "nocache");
    spec->max_running = jid_include && !value_truthy(jid_include) ? INFINITY : 1;
    return read_arguments(parser) && read_returners(parser) &&
           (isinf(spec->max_running) ||
            read_number(parser, given(entry, "maxrunning"), "maxrunning", &spec->max_running));
}

static bool read_interval(const struct job_spec_parser *parser)
{
    bool has_unit = false;

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        const struct value *value = given(parser->entry, units[i].key);
        double count = 0;

        if (!read_number(parser, value, units[i].key, &count))
            return false;
        has_unit |= value != NULL;
        parser->spec->interval += count * units[i].seconds;
    }
    if (has_unit)
        parser->spec->interval = fmax(parser->spec->interval, 1);
    return true;
}

static bool read_moments(const struct job_spec_parser *parser, const char *key, const char *format)
{
    const struct value *times = given(parser->entry, key);
    bool is_list = times->type == VALUE_LIST;
    struct job_spec *spec = parser->spec;

    spec->moment_count = is_list ? times->count : 1;
    spec->moments = arena_array(parser->arena, spec->moment_count, sizeof *spec->moments);
    for (size_t i = 0; i < spec->moment_count; i++) {
        if (!read_moment(parser, is_list ? times->items[i] : times, key, format, &spec->moments[i]))
            return false;
    }
    return true;
}

static bool read_timing(const struct job_spec_parser *parser)
{
    const struct value *entry = parser->entry;
    const struct value *cron = given(entry, "cron");
    const struct value *run_on_start = given(entry, "run_on_start");
    bool has_when = given(entry, "when");
    bool has_once = given(entry, "once");
    struct job_spec *spec = parser->spec;

    if (!read_interval(parser))
        return false;
    if ((spec->interval > 0) + (cron != NULL) + has_when + has_once > 1)
        return error_set(parser->err, "only one of when, cron, once and an interval may be given");
    spec->runs_on_start = run_on_start ? value_truthy(run_on_start) : spec->interval > 0;
    if (has_when)
        return read_moments(parser, "when", NULL);
    if (has_once)
        return read_moments(parser, "once", map_cstring(entry, "once_fmt"));
    if (!cron)
        return true;
    spec->cron = arena_alloc(parser->arena, sizeof *spec->cron);
    return cron_parse(parser->arena, value_str(parser->arena, cron), spec->cron, parser->err) ||
           error_prefix(parser->err, "cron");
}

static bool read_splay(const struct job_spec_parser *parser)
{
    const struct value *splay = given(parser->entry, "splay");
    struct job_spec *spec = parser->spec;

    if (!value_is(splay, VALUE_MAP))
        return read_number(parser, splay, "splay", &spec->most_splay);
    return read_number(parser, given(splay, "start"), "splay's start", &spec->least_splay) &&
           read_number(parser, given(splay, "end"), "splay's end", &spec->most_splay) &&
           (spec->least_splay <= spec->most_splay || error_set(parser->err, "splay ends before it starts"));
}

static bool read_span(const struct job_spec_parser *parser, const char *key, struct span *span)
{
    const struct value *ends = given(parser->entry, key);

    if (!ends)
        return true;
    if (!given(ends, "start") || !given(ends, "end"))
        return error_set(parser->err, "%s must be a map with a start and an end", key);
    *span = (struct span){true, value_truthy(map_get(ends, "invert"))};
    if (!read_moment(parser, given(ends, "start"), key, NULL, &span->start) ||
        !read_moment(parser, given(ends, "end"), key, NULL, &span->end))
        return false;
    if (span->start.period != span->end.period)
        return error_set(parser->err, "%s must have two dates, two weekdays or two times of day", key);
    return span->start.period || span->start.wall < span->end.wall ||
           error_set(parser->err, "%s ends before it starts", key);
}

static bool read_bound(const struct job_spec_parser *parser, const char *key, struct moment **bound)
{
    const struct value *value = given(parser->entry, key);

    *bound = value ? arena_alloc(parser->arena, sizeof **bound) : NULL;
    return !value || read_moment(parser, value, key, NULL, *bound);
}

bool job_spec_check_name(const char *name, struct error *err)
{
    return (*name && !bytes_starts_with(bytes_of(name), BYTES("__"))) ||
           error_set(err, "a name may not be empty, or start with two underscores");
}

struct job_spec *job_spec_parse(struct arena *arena, const struct value *entry, struct error *err)
{
    struct job_spec *spec = arena_alloc(arena, sizeof *spec);
    const struct job_spec_parser parser = {arena, entry, spec, err};
    bool ok = read_work(&parser) && read_timing(&parser) && read_splay(&parser) &&
              read_span(&parser, "range", &spec->range) &&
              read_span(&parser, "skip_during_range", &spec->skipped_range) &&
              read_bound(&parser, "after", &spec->after) && read_bound(&parser, "until", &spec->until);

    return ok ? spec : NULL;
}

time_t job_spec_next(const struct job_spec *spec, time_t after)
{
    time_t best = spec->cron ? cron_next(spec->cron, after) : CALENDAR_NEVER;

    for (size_t i = 0; i < spec->moment_count; i++) {
        time_t next = moment_next(spec->moments[i], after);

        if (next != CALENDAR_NEVER && (best == CALENDAR_NEVER || next < best))
            best = next;
    }
    return best;
}

/* It is inside when the end comes before any other start, which also serves a span across midnight. */
static bool span_holds(const struct span *span, time_t now)
{
    time_t start = moment_next(span->start, now);
    time_t end = moment_next(span->end, now - 1);
    bool inside = end != CALENDAR_NEVER && (start == CALENDAR_NEVER || end < start);

    return inside != span->inverted;
}

bool job_spec_allows(const struct job_spec *spec, time_t now)
{
    return (!spec->range.given || span_holds(&spec->range, now)) &&
           (!spec->skipped_range.given || !span_holds(&spec->skipped_range, now)) &&
           (!spec->after || now >= moment_from_today(*spec->after, now)) &&
           (!spec->until || now < moment_from_today(*spec->until, now));
}
