#include "tests/unit/sample.h"

#include "cluster/ring.h"

enum {
    KEYS = 4000,
};

static const struct value *owners_of(struct arena *arena, const struct ring *ring, int number)
{
    return ring_owners(arena, ring, bytes_of(arena_printf(arena, "2026010100000%07d", number)));
}

static void placement_never_changes(void **state)
{
    const struct ring *ring = ring_new(*state, sample_yaml(*state, "{nodes: [a, b, c, d], replicas: 2}"));

    sample_assert_repr(owners_of(*state, ring, 1), "['b', 'd']");
    sample_assert_repr(owners_of(*state, ring, 2), "['c', 'd']");
}

static void a_new_node_takes_its_share_and_nothing_else_moves(void **state)
{
    const struct ring *three = ring_new(*state, sample_yaml(*state, "{nodes: [a, b, c]}"));
    const struct ring *four = ring_new(*state, sample_yaml(*state, "{nodes: [a, b, c, d]}"));
    int moved = 0;

    for (int number = 0; number < KEYS; number++) {
        const struct value *owner = owners_of(*state, four, number)->items[0];

        moved += value_is_text(owner, "d");
        assert_true(value_is_text(owner, "d") ||
                    value_equal(owner, owners_of(*state, three, number)->items[0]));
    }
    assert_in_range(moved, KEYS / 5, KEYS / 3);
}

static void a_ring_that_has_shrunk_gives_all_that_are_left(void **state)
{
    const struct ring *ring = ring_new(*state, sample_yaml(*state, "{nodes: [a], replicas: 3}"));

    sample_assert_repr(owners_of(*state, ring, 1), "['a']");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(placement_never_changes),
        SAMPLE_TEST(a_new_node_takes_its_share_and_nothing_else_moves),
        SAMPLE_TEST(a_ring_that_has_shrunk_gives_all_that_are_left),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
