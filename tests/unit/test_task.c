#include "tests/unit/sample.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "transport/io/task.h"
#include "transport/io/timer.h"

struct ending {
    struct arena *arena;
    const char *failure;
    bool child_was_left; /* for the loop to collect */
};

static bool has_children(void)
{
    siginfo_t info;

    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 || errno != ECHILD;
}

static struct value *hang(void *context UNUSED, struct arena *arena UNUSED, struct error *err UNUSED)
{
    pause();
    return value_null();
}

static struct value *die(void *context UNUSED, struct arena *arena UNUSED, struct error *err UNUSED)
{
    raise(SIGUSR1);
    return value_null();
}

static void note(void *context, const struct value *result UNUSED, const char *failure)
{
    struct ending *ending = context;

    ending->failure = arena_printf(ending->arena, "%s", failure ? failure : "");
    ending->child_was_left = has_children();
}

static struct ending run(struct arena *arena, double timeout, task_work *work)
{
    struct ev_loop *loop = loop_new();
    struct ending ending = {arena};

    task_start(loop, timeout, work, note, &ending);
    ev_run(loop, 0);
    ev_loop_destroy(loop);
    assert_false(has_children());
    return ending;
}

static void a_killed_child_is_not_waited_for_but_is_collected(void **state)
{
    struct ending ending = run(*state, 0.01, hang);

    sample_assert_contains(ending.failure, "took longer");
    assert_true(ending.child_was_left);
}

static void a_child_that_dies_is_described(void **state)
{
    assert_string_equal(run(*state, TASK_UNLIMITED, die).failure, "the process was killed by SIGUSR1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_killed_child_is_not_waited_for_but_is_collected),
        SAMPLE_TEST(a_child_that_dies_is_described),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
