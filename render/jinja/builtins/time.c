/* Salt's filter for dates. */
#include "render/jinja/builtins/tables.h"

#include <math.h>
#include <time.h>

#include "common/base/clock.h"
#include "render/jinja/number.h"

enum {
    SECONDS_PER_DAY = 24 * 60 * 60,
    MICROS_PER_SECOND = 1000000,
    LONGEST_FIELD = 128,
};

static const double latest_second = 253402300799; /* in the year 9999, where Python stops */

struct parsed_time {
    struct tm fields;
    long micros;
};

static bool from_seconds(double seconds, struct parsed_time *moment)
{
    if (!(fabs(seconds) <= latest_second))
        return false;

    time_t whole = (time_t)floor(seconds);

    moment->micros = lround((seconds - (double)whole) * MICROS_PER_SECOND) % MICROS_PER_SECOND;
    return localtime_r(&whole, &moment->fields) != NULL;
}

/* As in Salt, these words go by UTC. */
static bool from_word(const char *word, struct parsed_time *moment)
{
    static const char *const days[] = {"yesterday", "today", "tomorrow"};
    time_t now = time(NULL);

    for (size_t i = 0; i < COUNT_OF(days); i++) {
        time_t midnight = (now / SECONDS_PER_DAY + (time_t)i - 1) * SECONDS_PER_DAY;

        if (strcmp(word, days[i]) == 0)
            return gmtime_r(&midnight, &moment->fields) != NULL;
    }
    return strcmp(word, "now") == 0 && gmtime_r(&now, &moment->fields);
}

static bool from_text(const char *text, struct parsed_time *moment)
{
    static const char *const dates[] = {"%Y-%m-%d", "%m/%d/%Y",  "%Y/%m/%d",
                                        "%d %b %Y", "%b %d, %Y", "%b %d %Y"};
    static const char *const times[] = {"", " %H:%M:%S", "T%H:%M:%S", "T%H:%M:%SZ", " %H:%M"};

    for (size_t i = 0; i < COUNT_OF(dates) * COUNT_OF(times); i++) {
        moment->fields = (struct tm){0};

        const char *rest = strptime(text, dates[i / COUNT_OF(times)], &moment->fields);

        rest = rest ? strptime(rest, times[i % COUNT_OF(times)], &moment->fields) : NULL;
        if (rest && !*rest)
            return true;
    }
    return from_word(text, moment);
}

static bool read_moment(const struct use *use, struct parsed_time *moment)
{
    const struct value *given = use->subject;

    if (given->type == VALUE_NULL)
        return from_seconds((double)clock_unix_micros() / MICROS_PER_SECOND, moment);
    if (given->type == VALUE_TEXT && from_text(given->text.data, moment))
        return true;
    if (given->type == VALUE_TEXT)
        given = number_parse_float(use->arena, given->text);
    return from_seconds(value_number(given, NAN), moment);
}

/* Python adds %f, and has no zone to show. */
static void add_field(struct buffer *out, const char *directive, const struct parsed_time *moment)
{
    if (strcmp(directive, "%f") == 0) {
        buffer_printf(out, "%06ld", moment->micros);
    } else if (strcmp(directive, "%z") != 0 && strcmp(directive, "%Z") != 0) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* strftime takes no further arguments to get wrong */
        size_t len = strftime(buffer_reserve(out, LONGEST_FIELD), LONGEST_FIELD, directive, &moment->fields);
#pragma GCC diagnostic pop
        out->len += len;
    }
}

static struct value *filter_strftime(const struct use *use)
{
    const char *format = use_text(use, "format").data;
    struct parsed_time moment = {0};
    struct buffer out = {0};

    if (!read_moment(use, &moment))
        return use_fail(use, "its input is not a time stamp, or a date in a form that Brine reads");
    while (*format) {
        size_t len = *format == '%' ? strnlen(format, strspn(format + 1, "-_^#0EO") + 2) : 1;

        if (*format == '%')
            add_field(&out, arena_copy(use->arena, (struct bytes){format, len}), &moment);
        else
            buffer_add_char(&out, *format);
        format += len;
    }
    return value_from_buffer(use->arena, &out);
}

#define FORMAT WITH({"format", TAKES_CSTRING, OR_TEXT("%Y-%m-%d")})

const struct builtin time_filters[] = {
    {"strftime", filter_strftime, TAKES_DATA, FORMAT},
    {"date_format", filter_strftime, TAKES_DATA, FORMAT},
    {0},
};
