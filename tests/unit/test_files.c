/* The file server and its client, joined by an uplink that can be made to misbehave. */
#include "tests/unit/sample.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/value/print.h"
#include "fileserver/answer.h"
#include "fileserver/client.h"
#include "fileserver/upload.h"
#include "transport/client/uplink.h"

struct site {
    struct uplink uplink;
    struct arena *arena;
    const char *dir;
    struct config *config;
    struct fileserver *server;
    struct host host;
    int pieces;                              /* served so far */
    bool (*before_piece)(struct site *site); /* false breaks the connection */
    struct error err;
};

static const char *at(struct site *site, const char *name)
{
    return path_join(site->arena, site->dir, name);
}

static void put(struct site *site, const char *name, const char *content)
{
    assert_true(dir_make(path_parent(site->arena, at(site, name)), 0700, &site->err));
    assert_true(file_replace_unsynced(at(site, name), bytes_of(content), 0600, &site->err));
}

static const char *content_of(struct site *site, const char *name)
{
    struct bytes content;

    return file_read(site->arena, at(site, name), &content, &site->err) ? content.data : "(missing)";
}

static struct value *relay(struct uplink *uplink, struct arena *arena, const struct value *load,
                           struct error *err)
{
    struct site *site = (struct site *)uplink;

    if (value_is_text(map_get(load, "cmd"), "_serve_file")) {
        site->pieces++;
        if (site->before_piece && !site->before_piece(site)) {
            error_format(err, "the connection broke");
            return NULL;
        }
    }
    return answer_file_request(site->server, arena, load, NULL, err);
}

static void configure(struct site *site, const char *more)
{
    const char *dir = site->dir;
    struct value *values =
        sample_yaml(site->arena, arena_printf(site->arena,
                                              "{cachedir: %s/cache, file_buffer_size: 4, file_roots: {base: "
                                              "[%s/one, '%s/tw?'], __env__: %s/envs/__env__}, %s}",
                                              dir, dir, dir, dir, more));

    config_free(site->config);
    site->config = config_from_values(ROLE_MASTER, values, &site->err);
    site->server = fileserver_new(site->arena, site->config, NULL, &site->err);
    site->host =
        host_init((struct host_spec){.arena = site->arena, .config = site->config, .uplink = &site->uplink});
    assert_non_null(site->server);
}

static int setup(void **state)
{
    struct arena *arena = arena_new();
    struct site *site = arena_alloc(arena, sizeof *site);

    *site = (struct site){{relay}, arena, mkdtemp(arena_printf(arena, "/tmp/brine-test-XXXXXX"))};
    put(site, "secret", "outside");
    put(site, "one/motd", "0123456789");
    put(site, "two/motd", "second");
    put(site, "two/app/a?b.swp", "odd");
    put(site, "envs/dev/motd", "dev");
    put(site, "out/kept", "old");
    configure(site, "");
    *state = site;
    return 0;
}

static int teardown(void **state)
{
    struct site *site = *state;
    bool removed = dir_remove(site->dir, &site->err);

    config_free(site->config);
    arena_free(site->arena);
    return !removed;
}

static const char *served(struct site *site, const char *url)
{
    struct bytes content;

    if (fileclient_read(&site->host, site->arena, salt_url_parse(site->arena, url, "base"), &content,
                        &site->err))
        return content.data;
    return site->err.code == ENOENT ? "(missing)" : site->err.text;
}

static const char *listed(struct site *site, enum listing kind, const char *prefix)
{
    return value_repr(site->arena, fileclient_list(&site->host, site->arena,
                                                   (struct salt_url){prefix, "base"}, kind, &site->err));
}

static void the_first_root_wins_and_the_cache_spares_a_transfer(void **state)
{
    struct site *site = *state;

    assert_string_equal(served(site, "salt://./motd"), "0123456789");
    assert_string_equal(served(site, "salt://motd"), "0123456789");
    assert_int_equal(site->pieces, 3);
    assert_string_equal(served(site, "salt://motd?saltenv=dev"), "dev");
    assert_string_equal(served(site, "salt://|app/a?b.swp"), "odd");
    assert_string_equal(listed(site, LISTING_FILES, ""), "['app/a?b.swp', 'motd']");
    assert_string_equal(listed(site, LISTING_FILES, "/mo"), "['motd']");
}

static void the_cache_follows_a_file_that_becomes_a_dir_and_back(void **state)
{
    struct site *site = *state;

    put(site, "one/thing", "file");
    assert_string_equal(served(site, "thing"), "file");
    unlink(at(site, "one/thing"));
    put(site, "one/thing/deep/inner", "inner");
    assert_string_equal(served(site, "thing/deep/inner"), "inner");
    put(site, "two/thing", "again");
    assert_string_equal(served(site, "thing"), "again");
}

static void nothing_outside_the_roots_is_served(void **state)
{
    struct site *site = *state;
    const char *const urls[] = {"../secret",
                                "app/../../secret",
                                "|../secret",
                                at(site, "secret"),
                                "secret?saltenv=..",
                                "secret?saltenv=dev/../..",
                                "dev/motd?saltenv=.",
                                "dev/motd?saltenv=",
                                "motd?saltenv=d*",
                                "app",
                                "",
                                "pipe"};
    struct served_file file;

    assert_int_equal(mkfifo(at(site, "one/pipe"), 0600), 0);
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        struct salt_url url = salt_url_parse(site->arena, urls[i], "base");

        assert_false(
            fileserver_open(site->server, site->arena, url.saltenv, url.name, BLOCKING, &file, &site->err));
        assert_string_equal(served(site, urls[i]), "(missing)");
    }
}

static void links_are_followed_as_the_options_say(void **state)
{
    struct site *site = *state;

    assert_int_equal(symlink("motd", at(site, "one/near")) | symlink("../out", at(site, "one/far")) |
                         symlink(".", at(site, "one/loop")),
                     0);
    assert_string_equal(served(site, "far/kept"), "old");
    assert_string_equal(listed(site, LISTING_FILES, ""), "['app/a?b.swp', 'far/kept', 'motd', 'near']");
    assert_string_equal(listed(site, LISTING_LINKS, ""), "{'loop': '.', 'near': 'motd'}");
    configure(site, "fileserver_followsymlinks: false");
    assert_string_equal(served(site, "far/kept"), "(missing)");
    assert_string_equal(served(site, "near"), "0123456789");
    assert_string_equal(listed(site, LISTING_FILES, ""), "['app/a?b.swp', 'motd', 'near']");
    configure(site, "fileserver_ignoresymlinks: true");
    assert_string_equal(listed(site, LISTING_DIRS, ""), "['app']");
}

static void what_is_ignored_is_neither_listed_nor_served(void **state)
{
    static const char *const settings[] = {"file_ignore_glob: '*.swp'", "file_ignore_glob: ['app/*']",
                                           "file_ignore_regex: ['/app/']"};
    struct site *site = *state;

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        configure(site, settings[i]);
        assert_string_equal(listed(site, LISTING_FILES, ""), "['motd']");
        assert_string_equal(served(site, "|app//a?b.swp"), "(missing)");
    }
}

static bool break_at_second_piece(struct site *site)
{
    return site->pieces < 2;
}

static bool edit_at_second_piece(struct site *site)
{
    if (site->pieces == 2)
        put(site, "one/motd", "abcdefghij");
    return true;
}

static bool edit_always(struct site *site)
{
    put(site, "one/motd", arena_printf(site->arena, "%10d", site->pieces));
    return true;
}

static bool copy_while(struct site *site, bool (*before_piece)(struct site *site))
{
    site->pieces = 0;
    site->before_piece = before_piece;
    return fileclient_copy(&site->host, (struct salt_url){"motd", "base"}, at(site, "out/kept"), 5,
                           &site->err);
}

static void only_a_whole_version_is_installed(void **state)
{
    struct site *site = *state;

    assert_false(copy_while(site, break_at_second_piece));
    assert_false(copy_while(site, edit_always));
    assert_string_equal(content_of(site, "out/kept"), "old");
    sample_assert_repr(root_list(&(struct root){at(site, "out")}, site->arena, LISTING_FILES, "", &site->err),
                       "['kept']");
    assert_true(copy_while(site, edit_at_second_piece));
    assert_string_equal(content_of(site, "out/kept"), "abcdefghij");
}

static bool upload(struct site *site, const char *fields)
{
    return upload_receive(site->arena, site->config, "m", sample_yaml(site->arena, fields), &site->err);
}

static void an_upload_is_checked_and_replaces_the_last_when_whole(void **state)
{
    static const char *const refused[] = {
        "{path: [.., x], loc: 0, data: x}",
        "{path: [/x], loc: 0, data: x}",
        "{path: [\"a\\0\"], loc: 0, data: x}",
        "{path: [], loc: 0, data: x}",
        "{path: [a, b], loc: -1, data: x}",
        "{path: [a, b], loc: 9, data: x}",
        "{path: [a, b], loc: 0, size: 1048577, data: x}",
    };
    struct site *site = *state;
    const char *stored = "cache/minions/m/files/a/b";

    assert_false(upload(site, "{path: [a, b], loc: 0, data: old}"));
    configure(site, "file_recv: true, file_recv_max_size: 1");
    assert_true(upload(site, "{path: [a, b], loc: 0, data: old}"));
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(upload(site, refused[i]));
    assert_true(
        upload(site, arena_printf(site->arena, "{path: [a, b], loc: 0, size: 4099, data: '%4096s'}", "")));
    assert_string_equal(content_of(site, stored), "old");
    assert_true(upload(site, "{path: [a, b], loc: 4096, size: 4099, data: new}"));
    assert_string_equal(content_of(site, stored) + 4096, "new");
}

#define SITE_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SITE_TEST(the_first_root_wins_and_the_cache_spares_a_transfer),
        SITE_TEST(the_cache_follows_a_file_that_becomes_a_dir_and_back),
        SITE_TEST(nothing_outside_the_roots_is_served),
        SITE_TEST(links_are_followed_as_the_options_say),
        SITE_TEST(what_is_ignored_is_neither_listed_nor_served),
        SITE_TEST(only_a_whole_version_is_installed),
        SITE_TEST(an_upload_is_checked_and_replaces_the_last_when_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
