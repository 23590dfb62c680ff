#include "tests/unit/sample.h"

#include <stdlib.h>

#include "modules/common/schedule/job_spec.h"

/* In 2031, its clocks skip from 2:00 to 3:00 on 30 March, and go back from 3:00 to 2:00 on 26 October. */
#define CENTRAL_EUROPE "CET-1CEST,M3.5.0,M10.5.0/3"
#define FORMAT "%Y-%m-%d %H:%M %z"

static time_t instant(const char *text)
{
    struct tm parts = {0};

    assert_non_null(strptime(text, FORMAT, &parts));

    long offset = parts.tm_gmtoff;

    return timegm(&parts) - offset;
}

static const struct job_spec *job_spec_of(struct arena *arena, const char *settings, struct error *err)
{
    return job_spec_parse(
        arena, sample_yaml(arena, arena_printf(arena, "{function: test.ping, %s}", settings)), err);
}

static void the_next_time_is_right_across_daylight_saving(void **state)
{
    static const char *const cases[][3] = {
        {"cron: '30 4 29 2 *'", "2096-03-01 00:00 +0100", "2104-02-29 04:30 +0100"},
        {"cron: '0 0 30 2 *'", "2031-01-01 00:00 +0100", NULL},
        {"cron: '*/20 9-17 * jan MON-fri'", "2031-01-03 17:40 +0100", "2031-01-06 09:00 +0100"},
        {"cron: '0 0 13 * 5'", "2031-01-04 00:00 +0100", "2031-01-10 00:00 +0100"},
        {"cron: '0 0 * * 7'", "2031-01-01 00:00 +0100", "2031-01-05 00:00 +0100"},
        {"cron: '@monthly'", "2031-03-01 00:00 +0100", "2031-04-01 00:00 +0200"},
        {"cron: '30 2 * * *'", "2031-03-30 00:00 +0100", "2031-03-30 03:30 +0200"},
        {"cron: '30 2 * * *'", "2031-10-26 00:00 +0200", "2031-10-26 02:30 +0200"},
        {"cron: '30 2 * * *'", "2031-10-26 02:30 +0200", "2031-10-27 02:30 +0100"},
        {"cron: '30 * * * *'", "2031-10-26 02:30 +0200", "2031-10-26 02:30 +0100"},
        {"when: 5pm", "2031-03-29 17:00 +0100", "2031-03-30 17:00 +0200"},
        {"when: '2:30'", "2031-03-30 03:10 +0200", "2031-03-30 03:30 +0200"},
        {"when: '2:30am'", "2031-10-26 02:30 +0200", "2031-10-27 02:30 +0100"},
        {"when: ['Friday 9:00am', 'Monday 12:15am']", "2031-01-03 09:00 +0100", "2031-01-06 00:15 +0100"},
        {"when: ['2098-05-06 17:00', 'March 4 2097 5:15pm']", "2031-01-01 00:00 +0100",
         "2097-03-04 17:15 +0100"},
        {"when: '2001-01-01 00:00'", "2031-01-01 00:00 +0100", NULL},
        {"once: '2031-07-01T08:00:00'", "2031-01-01 00:00 +0100", "2031-07-01 08:00 +0200"},
        {"once: 1.7.31, once_fmt: '%d.%m.%y'", "2031-01-01 00:00 +0100", "2031-07-01 00:00 +0200"},
    };
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct job_spec *spec = job_spec_of(*state, cases[i][0], &err);

        if (!spec || job_spec_next(spec, instant(cases[i][1])) !=
                         (cases[i][2] ? instant(cases[i][2]) : CALENDAR_NEVER))
            fail_msg("%s after %s: %s", cases[i][0], cases[i][1], spec ? "wrong time" : err.text);
    }
}

static void a_year_has_one_run_for_each_day_or_hour(void **state)
{
    static const struct {
        const char *settings;
        int runs;
    } cases[] = {{"cron: '30 2 * * *'", 365}, {"when: '2:30am'", 365}, {"cron: '30 * * * *'", 365 * 24}};
    time_t end = instant("2032-01-01 00:00 +0100");
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct job_spec *spec = job_spec_of(*state, cases[i].settings, &err);
        int runs = 0;

        for (time_t at = job_spec_next(spec, instant("2031-01-01 00:00 +0100")); at < end;
             at = job_spec_next(spec, at))
            runs++;
        assert_int_equal(runs, cases[i].runs);
    }
}

static void ranges_let_a_job_run_or_hold_it_back(void **state)
{
    static const char *const cases[][3] = {
        {"range: {start: 8am, end: 5pm}", "2031-01-01 17:00 +0100", "2031-01-01 17:01 +0100"},
        {"range: {start: 10pm, end: 6am}", "2031-01-01 01:00 +0100", "2031-01-01 12:00 +0100"},
        {"range: {start: 8am, end: 5pm, invert: True}", "2031-01-01 07:59 +0100", "2031-01-01 08:00 +0100"},
        {"range: {start: 2031-01-02, end: 2031-01-04}", "2031-01-03 00:00 +0100", "2031-01-01 00:00 +0100"},
        {"skip_during_range: {start: Fri 6pm, end: Mon 6am}", "2031-01-06 07:00 +0100",
         "2031-01-05 12:00 +0100"},
        {"after: 2031-01-02", "2031-01-02 00:01 +0100", "2031-01-01 23:59 +0100"},
        {"until: 5pm", "2031-01-02 16:59 +0100", "2031-01-02 17:00 +0100"},
    };
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct job_spec *spec = job_spec_of(*state, cases[i][0], &err);

        if (!spec || !job_spec_allows(spec, instant(cases[i][1])) ||
            job_spec_allows(spec, instant(cases[i][2])))
            fail_msg("%s: %s", cases[i][0], spec ? "wrong answer" : err.text);
    }
}

static void a_faulty_entry_is_refused_with_its_cause(void **state)
{
    static const char *const cases[][2] = {
        {"seconds: 5, cron: '* * * * *'", "only one of"},
        {"seconds: soon", "seconds must be a number"},
        {"cron: '60 * * * *'", "'60' is no minute"},
        {"cron: '*/0 * * * *'", "'*/0' is no minute"},
        {"cron: '* * * *'", "five fields"},
        {"when: 2031-02-30", "when: '2031-02-30' is not a time"},
        {"splay: {start: 9, end: 3}", "splay ends before"},
        {"range: {start: 8am}", "a start and an end"},
    };
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(job_spec_of(*state, cases[i][0], &err));
        sample_assert_contains(err.text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(the_next_time_is_right_across_daylight_saving),
        SAMPLE_TEST(a_year_has_one_run_for_each_day_or_hour),
        SAMPLE_TEST(ranges_let_a_job_run_or_hold_it_back),
        SAMPLE_TEST(a_faulty_entry_is_refused_with_its_cause),
    };

    setenv("TZ", CENTRAL_EUROPE, 1);
    tzset();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
