#include "tests/unit/sample.h"

#include "common/format/msgpack.h"
#include "common/value/print.h"

static void values_are_written_as_python_writes_them(void **state)
{
    static const char *const cases[][2] = {
        {"127", "7f"},
        {"128", "cc80"},
        {"256", "cd0100"},
        {"65536", "ce00010000"},
        {"4294967295", "ceffffffff"},
        {"4294967296", "cf0000000100000000"},
        {"18446744073709551615", "cfffffffffffffffff"},
        {"-1", "ff"},
        {"-32", "e0"},
        {"-33", "d0df"},
        {"-128", "d080"},
        {"-129", "d1ff7f"},
        {"-32769", "d2ffff7fff"},
        {"-2147483648", "d280000000"},
        {"-2147483649", "d3ffffffff7fffffff"},
        {"-9223372036854775808", "d38000000000000000"},
        {"2.0", "cb4000000000000000"},
        {"{a: [null, true, '']}", "81a16193c0c3a0"},
        {"!!binary /w==", "c401ff"},
    };
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct value *value = sample_yaml(*state, cases[i][0]);
        struct bytes packed = msgpack_pack(*state, value);
        struct buffer hex = {0};

        buffer_add_hex(&hex, packed);
        assert_string_equal(buffer_finish(&hex, *state).data, cases[i][1]);
        sample_assert_repr(msgpack_unpack(*state, packed, &err), value_repr(*state, value));
    }
}

static void integers_survive_at_every_boundary(void **state)
{
    struct error err;

    for (int bit = 0; bit < 64; bit++) {
        for (uint64_t step = 0; step < 6; step++) {
            uint64_t near = (UINT64_C(1) << bit) + step % 3 - 1;
            const struct value *value = value_int(*state, (int64_t)(step < 3 ? near : -near));

            assert_true(value_equal(msgpack_unpack(*state, msgpack_pack(*state, value), &err), value));
        }
    }
    sample_assert_repr(msgpack_unpack(*state, BYTES("\x92\xd1\x00\x05\xca\x3f\xc0\x00\x00"), &err),
                       "[5, 1.5]");
}

static void data_survives_and_every_truncation_is_refused(void **state)
{
    struct error err;

    for (int turn = 0; turn < 300; turn++, arena_reset(*state)) {
        const struct value *value = sample_value(*state, 3);
        struct bytes packed = msgpack_pack(*state, value);
        struct msgpack_scan scan = {0};

        for (size_t len = 0; len < packed.len; len++) {
            assert_null(msgpack_unpack(*state, bytes_slice(packed, 0, len), &err));
            assert_int_equal(msgpack_scan(&scan, bytes_slice(packed, 0, len), packed.len), SCAN_PARTIAL);
        }
        assert_int_equal(msgpack_scan(&scan, packed, packed.len), SCAN_WHOLE);
        assert_int_equal(scan.offset, packed.len);
        assert_int_equal(msgpack_scan(&(struct msgpack_scan){0}, packed, packed.len - 1), SCAN_INVALID);
        sample_assert_repr(msgpack_unpack(*state, packed, &err), value_repr(*state, value));
    }
}

static void what_unpacks_after_damage_also_scans(void **state)
{
    struct error err;

    for (int turn = 0; turn < 20000; turn++, arena_reset(*state)) {
        struct bytes damaged = sample_damage(*state, msgpack_pack(*state, sample_value(*state, 2)));
        enum scan_result result = msgpack_scan(&(struct msgpack_scan){0}, damaged, MSGPACK_MAX_MESSAGE);

        assert_true(!msgpack_unpack(*state, damaged, &err) || result == SCAN_WHOLE);
    }
}

static void limits_are_kept(void **state)
{
    struct error err;

    assert_non_null(msgpack_unpack(*state, sample_nested(*state, "\x91", "\x01", "", VALUE_MAX_DEPTH), &err));
    assert_null(msgpack_unpack(*state, sample_nested(*state, "\x91", "\x01", "", VALUE_MAX_DEPTH + 1), &err));
    arena_reset(*state);
    assert_null(msgpack_unpack(*state, BYTES("\xdd\xff\xff\xff\xff"), &err));
    assert_null(msgpack_unpack(*state, BYTES("\xdb\xff\xff\xff\xff"), &err));
    assert_null(msgpack_unpack(*state, BYTES("\x01\x01"), &err));
    assert_true(arena_size(*state) < 4096);
    assert_int_equal(
        msgpack_scan(&(struct msgpack_scan){0}, BYTES("\xdf\xff\xff\xff\xff"), MSGPACK_MAX_MESSAGE),
        SCAN_INVALID);
}

static void a_field_is_found_without_unpacking(void **state)
{
    struct bytes packed = msgpack_pack(*state, sample_yaml(*state, "{load: {enc: inner}, 5: x, enc: aes}"));
    struct bytes field;

    assert_true(msgpack_field(packed, "enc", &field) && msgpack_content(field, &field));
    assert_true(bytes_is(field, "aes"));
    assert_false(msgpack_field(packed, "absent", &field));
    assert_false(msgpack_field(bytes_slice(packed, 0, packed.len - 1), "enc", &field));
}

static void gather(void *buffer, struct bytes piece)
{
    buffer_add(buffer, piece);
}

static void a_stream_has_the_same_bytes(void **state)
{
    struct value *list = value_list(*state);
    struct bytes long_text = sample_nested(*state, "a", "", "b", 100000);
    struct buffer streamed = {0};

    list_append(list, value_string(*state, long_text));
    for (int i = 0; i < 2000; i++)
        list_append(list, sample_value(*state, 3));
    list_append(list, value_bytes(*state, long_text));
    msgpack_stream(list, gather, &streamed);
    assert_int_equal(msgpack_size(list), streamed.len);
    assert_true(bytes_equal(buffer_finish(&streamed, *state), msgpack_pack(*state, list)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(values_are_written_as_python_writes_them),
        SAMPLE_TEST(integers_survive_at_every_boundary),
        SAMPLE_TEST(data_survives_and_every_truncation_is_refused),
        SAMPLE_TEST(what_unpacks_after_damage_also_scans),
        SAMPLE_TEST(limits_are_kept),
        SAMPLE_TEST(a_stream_has_the_same_bytes),
        SAMPLE_TEST(a_field_is_found_without_unpacking),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
