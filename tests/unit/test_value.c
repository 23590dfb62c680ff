#include "tests/unit/sample.h"

#include "common/value/merge.h"
#include "common/value/path.h"
#include "common/value/print.h"

static void a_map_agrees_with_an_array(void **state)
{
    struct value *map = value_map(*state);
    struct value *model[200] = {0};

    for (int turn = 0; turn < 20000; turn++) {
        size_t slot = sample_number() % COUNT_OF(model);
        struct value *key = slot % 2 ? value_int(*state, (int64_t)slot) : value_printf(*state, "%zu", slot);

        assert_ptr_equal(map_find(map, key), model[slot]);
        if (sample_number() % 3) {
            model[slot] = value_int(*state, turn);
            map_put(map, key, model[slot]);
        } else {
            assert_ptr_equal(map_delete(map, key), model[slot]);
            model[slot] = NULL;
        }
    }
}

static void a_map_keeps_its_order_and_takes_equal_numbers_for_one_key(void **state)
{
    struct value *map = sample_yaml(*state, "{z: 0, 1: one, a: 0}");

    map_put(map, value_float(*state, 1), value_text(*state, "float"));
    map_put(map, value_bool(true), value_text(*state, "true"));
    map_remove(map, "z");
    map_set_int(map, "z", 9);
    sample_assert_repr(map, "{1: 'true', 'a': 0, 'z': 9}");
}

static void numbers_are_ordered_exactly(void **state)
{
    const struct value *rising = sample_yaml(
        *state, "[-99999999999999999999, -9223372036854775809, -9223372036854775808, -0.5, false, 1,"
                " 9007199254740992.0, 9007199254740993, 9223372036854775807, 9223372036854775808,"
                " 9223372036854775809, 1.0e+30]");

    for (size_t i = 0; i < rising->count; i++) {
        for (size_t j = 0; j < rising->count; j++) {
            int order = value_compare(rising->items[i], rising->items[j]);

            assert_true(i < j ? order < 0 : i > j ? order > 0 : order == 0);
            assert_int_equal(value_equal(rising->items[i], rising->items[j]), i == j);
        }
    }
}

static void a_copy_is_equal_and_outlives_its_original(void **state)
{
    for (int turn = 0; turn < 500; turn++) {
        struct arena *brief = arena_new();
        const struct value *original = sample_value(brief, 3);
        const char *shown = value_repr(*state, original);
        const struct value *copy = value_copy(*state, original);

        assert_true(value_equal(copy, original));
        assert_int_equal(value_hash(copy), value_hash(original));
        arena_free(brief);
        sample_assert_repr(copy, shown);
    }
}

static void a_list_may_hold_itself(void **state)
{
    struct value *list = sample_yaml(*state, "[1]");

    list_append(list, list);
    list_append(list, list);
    sample_assert_repr(list, "[1, [...], [...]]");
    sample_assert_repr(value_copy(*state, list), "[1, None, None]");
}

static void maps_merge(void **state)
{
    struct value *base = sample_yaml(*state, "{a: {x: 1, l: [1, 2]}, b: [1], c: {}}");

    map_merge(base, sample_yaml(*state, "{a: {y: 2, l: [2, 3]}, c: 5}"), true);
    sample_assert_repr(base, "{'a': {'x': 1, 'l': [1, 2, 3], 'y': 2}, 'b': [1], 'c': 5}");
    map_merge(base, sample_yaml(*state, "{a: {l: [9]}}"), false);
    sample_assert_repr(value_at_path(base, BYTES("a|l|-1"), BYTES("|")), "9");
    assert_null(value_at_path(base, BYTES("a:l:-2"), BYTES(":")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_map_agrees_with_an_array),
        SAMPLE_TEST(a_map_keeps_its_order_and_takes_equal_numbers_for_one_key),
        SAMPLE_TEST(numbers_are_ordered_exactly),
        SAMPLE_TEST(a_copy_is_equal_and_outlives_its_original),
        SAMPLE_TEST(a_list_may_hold_itself),
        SAMPLE_TEST(maps_merge),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
