#include "tests/unit/sample.h"

#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "store/spool.h"

enum {
    ROOM_FOR = 256,
    ADDED = 400,
};

static void add(struct arena *arena, const struct config *config, int number)
{
    struct error err;

    assert_true(spool_add(
        config, &(struct spooled){NULL, sample_yaml(arena, arena_printf(arena, "n: '%03d'", number))}, &err));
}

static size_t entry_size(struct arena *arena, const struct config *config)
{
    const char *name = value_cstring(spool_names(arena, config)->items[0]);
    struct stat status;

    assert_int_equal(stat(arena_printf(arena, "%s/spool/%s", config->cachedir, name), &status), 0);
    return (size_t)status.st_size;
}

static bool was_listed(int watch)
{
    char events[4096];

    return read(watch, events, sizeof events) > 0;
}

static void a_full_spool_keeps_the_newest_and_is_seldom_scanned(void **state)
{
    char dir[] = "/tmp/brine-spool-XXXXXX";
    struct config config = {.cachedir = mkdtemp(dir), .spool_bytes = SIZE_MAX};
    int watch = inotify_init1(IN_NONBLOCK);
    int scans = 0;
    struct error err;

    log_to_console(LEVEL_CRITICAL);
    add(*state, &config, 0);
    config.spool_bytes = ROOM_FOR * entry_size(*state, &config);
    assert_true(inotify_add_watch(watch, path_join(*state, dir, "spool"), IN_ACCESS) != -1);
    for (int number = 1; number < ADDED; number++) {
        add(*state, &config, number);
        scans += was_listed(watch);
    }
    close(watch);

    const struct value *names = spool_names(*state, &config);
    struct spooled oldest;

    assert_in_range(scans, 1, (ADDED - ROOM_FOR) / 4);
    assert_in_range(names->count, ROOM_FOR - 4, ROOM_FOR);
    assert_int_equal(spool_dropped(&config), ADDED - names->count);
    assert_true(spool_read(*state, &config, value_cstring(names->items[0]), &oldest, &err));
    assert_int_equal(strtol(map_cstring(oldest.load, "n"), NULL, 10), ADDED - names->count);
    assert_true(dir_remove(dir, &err));
}

static void what_was_delivered_takes_no_room(void **state)
{
    char dir[] = "/tmp/brine-spool-XXXXXX";
    struct config config = {.cachedir = mkdtemp(dir), .spool_bytes = SIZE_MAX};
    struct error err;

    add(*state, &config, 0);
    config.spool_bytes = 2 * entry_size(*state, &config);
    for (int number = 1; number < 5; number++) {
        add(*state, &config, number);
        spool_remove(&config, value_cstring(spool_names(*state, &config)->items[1]));
    }
    assert_int_equal(spool_dropped(&config), 0);
    assert_true(dir_remove(dir, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_full_spool_keeps_the_newest_and_is_seldom_scanned),
        SAMPLE_TEST(what_was_delivered_takes_no_room),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
