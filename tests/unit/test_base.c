#include "tests/unit/sample.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/atomic_file.h"
#include "common/base/base64.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/utf8.h"
#include "fileserver/root.h"

static void note_turn(void *turn)
{
    static int turns;

    *(int *)turn = ++turns;
}

static void arenas_hand_out_zeroed_aligned_memory(void **state)
{
    for (int i = 0; i < 3000; i++) {
        size_t size = 1 + sample_number() % (i % 100 ? 100 : 100000);
        char *memory = arena_alloc(*state, size);

        assert_int_equal((uintptr_t)memory % sizeof(uint64_t), 0);
        assert_true(memory[0] == 0 && memcmp(memory, memory + 1, size - 1) == 0);
        memset(memory, 0xff, size);
        arena_copy(*state, BYTES("odd"));
        if (i % 1000 == 0)
            arena_reset(*state);
    }
}

static void arenas_clean_up_the_latest_first(void **state)
{
    int first = 0;
    int second = 0;

    arena_defer(*state, note_turn, &first);
    arena_defer(*state, note_turn, &second);
    arena_reset(*state);
    arena_reset(*state);
    assert_int_equal(second, 1);
    assert_int_equal(first, 2);
    assert_int_equal(arena_size(*state), 0);
}

static void views_stay_within_their_bytes(UNUSED void **state)
{
    struct bytes before;
    struct bytes after;

    assert_true(bytes_is(bytes_slice(BYTES("abc"), 1, 99), "bc"));
    assert_int_equal(bytes_slice(BYTES("abc"), 5, 2).len, 0);
    assert_false(bytes_ends_with(BYTES("c"), BYTES("abc")));
    assert_true(bytes_cut(BYTES("a::b::c"), BYTES("::"), &before, &after));
    assert_true(bytes_is(before, "a") && bytes_is(after, "b::c"));
    assert_false(bytes_cut(BYTES("a"), BYTES("::"), &before, &after));
    assert_true(bytes_is(before, "a") && !after.len);
    assert_true(bytes_is(bytes_trim(BYTES(" \ta b\r\n")), "a b"));
    assert_true(bytes_compare(BYTES("a\0"), BYTES("a")) > 0);
}

static void every_character_survives_utf8(UNUSED void **state)
{
    struct buffer text = {0};

    for (uint32_t point = 0; point <= 0x10ffff; point++) {
        bool surrogate = point >= 0xd800 && point <= 0xdfff;
        uint32_t back = point;

        text.len = 0;
        utf8_encode(&text, point);
        assert_int_equal(utf8_decode(buffer_bytes(&text), &back), surrogate ? 0 : text.len);
        assert_int_equal(back, point);
    }
    buffer_free(&text);
}

static void bad_utf8_is_refused(UNUSED void **state)
{
    static const char *const bad[] = {
        "\x80", "\xc0\xaf", "\xe0\x80\xaf", "\xf4\x90\x80\x80", "\xf8\x88\x80\x80", "a\xc3", "\xc3("};

    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(utf8_valid(bytes_of(bad[i])));
}

static void base64_follows_its_rfc(void **state)
{
    static const char *const encoded[] = {"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    struct bytes raw;

    for (size_t len = 0; len < COUNT_OF(encoded); len++) {
        assert_string_equal(base64_encode(*state, (struct bytes){"foobar", len}), encoded[len]);
        assert_true(base64_decode(*state, bytes_of(encoded[len]), &raw));
        assert_true(bytes_equal(raw, (struct bytes){"foobar", len}));
    }
    assert_true(base64_decode(*state, BYTES("Zm9v\r\nYg"), &raw) && bytes_is(raw, "foob"));
    assert_false(base64_decode(*state, BYTES("Zm9vY"), &raw));
    assert_false(base64_decode(*state, BYTES("Zm*v"), &raw));
}

static void times_are_written_in_utc(void **state)
{
    assert_string_equal(clock_format_utc(*state, "%Y-%m-%dT%H:%M:%S.", 951782400000042),
                        "2000-02-29T00:00:00.000042");
}

static void errors_gain_context_and_keep_their_code(UNUSED void **state)
{
    struct error err;

    errno = ENOENT;
    error_format_errno(&err, "cannot read %s", "x");
    error_format_prefix(&err, "line %d", 3);
    assert_string_equal(err.text, "line 3: cannot read x: No such file or directory");
    assert_int_equal(err.code, ENOENT);
    error_format_prefix(&err, "%9999s", "long");
    assert_int_equal(strlen(err.text), sizeof err.text - 1);
}

static void assert_file(struct arena *arena, const char *path, const char *expected, mode_t mode)
{
    struct bytes content;
    struct error err;
    struct stat status;

    assert_true(file_read(arena, path, &content, &err));
    assert_string_equal(content.data, expected);
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode & ALLPERMS, mode);
}

static void files_are_replaced_whole_or_not_at_all(void **state)
{
    char dir[] = "/tmp/brine-test-XXXXXX";
    const char *path = path_join(*state, mkdtemp(dir), "a/b/file");
    const char *link = path_join(*state, dir, "link");
    struct arena *scratch = arena_new();
    struct error err;

    assert_true(dir_make(path_parent(*state, path), 0700, &err));
    assert_true(file_create(path, BYTES("first"), 0640, &err));
    assert_false(file_create(path, BYTES("second"), 0600, &err));
    assert_int_equal(err.code, EEXIST);
    assert_true(atomic_file_add(atomic_file_start(scratch, path, true, &err), BYTES("abandoned"), &err));
    arena_free(scratch);
    assert_file(*state, path, "first", 0640);

    assert_int_equal(symlink(path, link), 0);
    assert_true(atomic_file_write(link, BYTES("through the link"), &err));
    assert_file(*state, path, "through the link", 0640);
    assert_true(atomic_file_append(path, BYTES(", and more"), &err));
    assert_true(atomic_file_edit(path, BYTES("through the link"), BYTES("edited"), &err));
    assert_file(*state, path, "edited, and more", 0640);
    assert_false(atomic_file_write(dir, BYTES("no regular file"), &err));
    sample_assert_repr(root_list(&(struct root){dir}, *state, LISTING_FILES, "", &err),
                       "['a/b/file', 'link']");
    assert_true(dir_remove(dir, &err));
    assert_false(file_exists(dir));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(arenas_hand_out_zeroed_aligned_memory),
        SAMPLE_TEST(arenas_clean_up_the_latest_first),
        SAMPLE_TEST(views_stay_within_their_bytes),
        SAMPLE_TEST(every_character_survives_utf8),
        SAMPLE_TEST(bad_utf8_is_refused),
        SAMPLE_TEST(base64_follows_its_rfc),
        SAMPLE_TEST(times_are_written_in_utc),
        SAMPLE_TEST(errors_gain_context_and_keep_their_code),
        SAMPLE_TEST(files_are_replaced_whole_or_not_at_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
