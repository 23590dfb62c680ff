/* The Raft journal: its format, torn and damaged files, and rewrites. */
#include "tests/unit/sample.h"

#include <errno.h>

#include <zlib.h>

#include "cluster/raft/journal.h"
#include "cluster/raft/kv.h"
#include "common/base/base64.h"
#include "tests/unit/flaky_disk.h"

/* Format 1: the id 7, a vote for 9 in term 3, a snapshot at index 2 with one row, and the entry 3. */
static const char first_format[] =
    "QnJpbmVMb2cAAAAAAAAAAQAAAAAAAAFQAAAAAAAAAAJnIAwfAAAAAAAAAAEAAAAAAAAABwAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
    "ABFOUeoAAAAAAAAAAgAAAAAAAAADAAAAAAAAAAkAAAAAAAAAAAAAAAAAAAAA0FIu2QAAAAAAAAAEAAAAAAAAAAIAAAAAAAAAAgAA"
    "AAAAAAAAAAAAAAAAABaUp21pbmlvbnOjd2VixAalZmlyc3QCSstYHQAAAAAAAAAFAAAAAAAAAAEAAAAAAAAAAAAAAAAAAAAAAAAA"
    "AAAAAAdtZW1iZXJzuc973wAAAAAAAAADAAAAAAAAAAMAAAAAAAAAAwAAAAAAAAABAAAAAAAAADOCpXJlYWRzkZOnbWluaW9uc6N3"
    "ZWICpndyaXRlc5GTp21pbmlvbnOiZGLEB6ZzZWNvbmQ5i3f5";

static struct bytes golden(struct arena *arena)
{
    struct bytes content;

    assert_true(base64_decode(arena, bytes_of(first_format), &content));
    return content;
}

/* The last index, or 0 with `err`. */
static raft_index last_after_opening(struct bytes content, struct error *err)
{
    struct flaky_disk file = {0};
    struct disk disk = flaky_disk_functions(&file);
    struct journal *journal = journal_open(&disk, content, err);
    raft_index last = journal ? journal_last(journal) : 0;

    journal_free(journal);
    flaky_disk_release(&file);
    return last;
}

static void the_first_format_opens_whole(void **state)
{
    struct flaky_disk file = {0};
    struct disk disk = flaky_disk_functions(&file);
    struct kv kv;
    struct error err;
    struct journal *journal = journal_open(&disk, golden(*state), &err);
    const struct raft_entry *entry = journal_entry(journal, 3);

    assert_true(journal->id == 7 && journal->term == 3 && journal->vote == 9 && journal->applied == 2);
    assert_true(journal->snapshot.index == 2 &&
                bytes_is(buffer_bytes(&journal->snapshot.configuration), "members"));
    kv_init(&kv);
    assert_true(kv_load(&kv, buffer_bytes(&journal->snapshot.kv), &err));
    assert_true(kv_apply(&kv, (struct bytes){entry->buf.base, entry->buf.len}, 3));
    sample_assert_repr(kv_table(*state, &kv, "minions"), "{'db': 'second', 'web': 'first'}");
    kv_release(&kv);
    journal_free(journal);
    flaky_disk_release(&file);
}

static void any_change_to_what_was_synced_is_damage(void **state)
{
    struct bytes whole = golden(*state);
    struct error err;

    for (size_t at = 0; at < whole.len; at++) {
        char *copy = arena_copy(*state, whole);

        copy[at] ^= 4;
        assert_int_equal(last_after_opening((struct bytes){copy, whole.len}, &err), 0);
        assert_int_equal(err.code, EBADMSG);
        assert_int_equal(last_after_opening(bytes_slice(whole, 0, at), &err), 0);
        assert_int_equal(err.code, EBADMSG);
    }
}

static void a_torn_last_write_is_dropped(void **state)
{
    struct buffer torn = {0};
    struct error err;

    buffer_add(&torn, golden(*state));
    buffer_repeat(&torn, 1, 70);
    assert_int_equal(last_after_opening(buffer_finish(&torn, *state), &err), 3);
}

static void a_later_format_is_refused_and_not_taken_for_damage(void **state)
{
    struct buffer later = {0};
    struct error err;

    buffer_add(&later, bytes_slice(golden(*state), 0, 32));
    later.data[15] = 2;
    buffer_add_big_endian(&later, crc32_z(0, (unsigned char *)later.data, later.len), 4);
    assert_int_equal(last_after_opening(buffer_finish(&later, *state), &err), 0);
    assert_int_not_equal(err.code, EBADMSG);
    sample_assert_contains(err.text, "later Brine");
}

static void append(struct journal *journal, raft_index index)
{
    struct error err;

    journal_put(journal, index, &(struct raft_entry){3, RAFT_BARRIER, {(char *)"", 0}});
    assert_true(journal_sync(journal, &err));
}

/* As after a power cut. */
static void assert_durable(const struct flaky_disk *file, raft_index snapshot, raft_index last,
                           raft_term term)
{
    struct flaky_disk copy = {0};
    struct disk disk = flaky_disk_functions(&copy);
    struct error err;
    struct journal *journal = journal_open(&disk, buffer_bytes(&file->durable), &err);

    assert_non_null(journal);
    assert_int_equal(journal->snapshot.index, snapshot);
    assert_int_equal(journal_last(journal), last);
    assert_int_equal(journal->term, term);
    journal_free(journal);
    flaky_disk_release(&copy);
}

static void finish_rewrite(struct journal *journal, const struct flaky_disk *file)
{
    struct error err;

    journal_note_rewritten(journal, file->rewrite.len);
    assert_true(journal_finish_rewrite(journal, &err));
}

static void what_is_logged_during_a_rewrite_is_kept(void **state)
{
    struct flaky_disk file = {0};
    struct disk disk = flaky_disk_functions(&file);
    struct error err;
    struct journal *journal = journal_open(&disk, golden(*state), &err);

    journal_compact(journal, (struct snapshot){3, 3}, 0);
    append(journal, 4);
    assert_durable(&file, 2, 4, 3);
    finish_rewrite(journal, &file);
    append(journal, 5);
    assert_durable(&file, 3, 5, 3);

    journal_start_restore(journal, (struct snapshot){20, 3});
    journal_set_vote(journal, 4, 9);
    append(journal, 6);
    assert_durable(&file, 3, 6, 4);
    finish_rewrite(journal, &file);
    assert_durable(&file, 20, 20, 4);
    journal_free(journal);
    flaky_disk_release(&file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(the_first_format_opens_whole),
        SAMPLE_TEST(any_change_to_what_was_synced_is_damage),
        SAMPLE_TEST(a_torn_last_write_is_dropped),
        SAMPLE_TEST(what_is_logged_during_a_rewrite_is_kept),
        SAMPLE_TEST(a_later_format_is_refused_and_not_taken_for_damage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
