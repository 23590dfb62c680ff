/* A short, seeded pass over the fuzzers' targets. `make fuzz` is the long one. */
#include "tests/unit/sample.h"

#include "common/base/log.h"
#include "tests/fuzz/fuzz.h"

enum {
    RUNS = 3000,
};

static bool run_once(const struct fuzz_target *target, struct bytes input, bool damaged)
{
    struct arena *arena = arena_new();
    bool accepted = target->run(arena, damaged && input.len ? sample_damage(arena, input) : input);

    arena_free(arena);
    return accepted;
}

static void try_target(struct arena *arena, const struct fuzz_target *target)
{
    struct value *seeds = value_list(arena);
    size_t accepted = 0;
    size_t refused = 0;

    target->seed(seeds);
    for (size_t i = 0; i < seeds->count; i++)
        accepted += run_once(target, seeds->items[i]->text, false);
    for (size_t i = 0; seeds->count && i < RUNS; i++)
        refused += !run_once(target, seeds->items[i % seeds->count]->text, true);

    /*
     * Seeds that stop at the parser's door would make the long run worthless. Some templates are meant to
     * fail.
     */
    if (accepted < (target == &jinja_target ? seeds->count / 2 : seeds->count) || refused == 0)
        fail_msg("%s accepted %zu of %u seeds, and refused %zu damaged ones", target->name, accepted,
                 seeds->count, refused);
}

static void test_parsers_take_their_seeds_and_survive_damaged_ones(void **state)
{
    log_to_console(LEVEL_QUIET);
    for (size_t i = 0; fuzz_targets[i]; i++)
        try_target(*state, fuzz_targets[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {SAMPLE_TEST(test_parsers_take_their_seeds_and_survive_damaged_ones)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
