#include "modules/states/salt/runners.h"

#include "modules/states/common/report.h"
#include "transport/io/task_queue.h"
#include "transport/io/timer.h"

enum {
    RUNNERS_AT_ONCE = 64,
};

struct parallel_runner {
    struct call *call;
    const char *id;
    struct value *keywords; /* for saltutil.runner */
    const struct value *returned;
    bool succeeded;
};

bool runner_succeeded(const struct value *report)
{
    const struct value *returned = map_get(report, "return");

    return value_truthy(map_get(report, "success")) && !map_get(returned, "Error") &&
           !value_truthy(map_get(returned, "retcode"));
}

/* `settings` is None, a map, or a list of maps, with `name`, `arg` and `kwarg`. */
static bool read_runner(struct parallel_runner *runner, const struct value *settings)
{
    static const char *const known[] = {"name", "arg", "kwarg", NULL};
    struct call *call = runner->call;

    runner->keywords = value_map(call->arena);
    map_set_text(runner->keywords, "name", runner->id);
    for (size_t i = 0; i < (settings->type == VALUE_LIST ? settings->count : !value_is_none(settings)); i++) {
        const struct value *item = settings->type == VALUE_LIST ? settings->items[i] : settings;

        if (item->type != VALUE_MAP || map_other_key(item, known))
            return error_set(call->err, "the runner %s takes name, arg and kwarg, and nothing else",
                             runner->id);
        map_update(runner->keywords, item);
    }
    map_set(runner->keywords, "full_return", value_bool(true));
    return true;
}

static struct value *run_in_child(void *context, struct arena *arena UNUSED, struct error *err)
{
    const struct parallel_runner *runner = context;

    runner->call->err = err;
    return call_other(runner->call, "saltutil.runner", NULL, runner->keywords);
}

static void on_ended(void *context, const struct value *report, const char *failure)
{
    struct parallel_runner *runner = context;
    struct arena *arena = runner->call->arena;

    runner->succeeded = runner_succeeded(report);
    runner->returned = report ? value_copy(arena, map_get(report, "return")) : value_text(arena, failure);
}

static void run_all(struct parallel_runner *runners, size_t count)
{
    struct ev_loop *loop = loop_new();
    struct task_queue task_queue;

    task_queue_init(&task_queue, loop, RUNNERS_AT_ONCE);
    for (size_t i = 0; i < count; i++)
        task_queue_add(&task_queue, TASK_UNLIMITED, run_in_child, on_ended, &runners[i]);
    ev_run(loop, 0);
    ev_loop_destroy(loop);
}

struct value *salt_parallel_runners(struct call *call)
{
    struct value *given = call_value(call, "runners");
    struct value *returns = value_map(call->arena);
    struct value *failed = value_list(call->arena);

    if (value_is_string(given)) {
        given = value_map(call->arena);
        map_put(given, call_value(call, "runners"), value_null());
    }
    if (given->type != VALUE_MAP)
        return call_fail(call, "'runners' must be a runner's name, or a dictionary of runners");

    struct parallel_runner *runners = arena_array(call->arena, given->count, sizeof *runners);

    for (size_t i = 0; i < given->count; i++) {
        runners[i] = (struct parallel_runner){call, map_key_text(given, i)};
        if (!read_runner(&runners[i], given->entries[i].value))
            return NULL;
    }
    if (call_is_test(call))
        return state_pending(call, "Runners %s would be executed.",
                             strlist_join(map_keys(call->arena, given), ", "));
    run_all(runners, given->count);
    for (size_t i = 0; i < given->count; i++) {
        map_set(returns, runners[i].id, runners[i].returned);
        if (!runners[i].succeeded)
            list_append_text(failed, runners[i].id);
    }
    return state_change(failed->count
                            ? state_failed(call, "Runner%s %s failed.", failed->count == 1 ? "" : "s",
                                           strlist_join(failed, ", "))
                            : state_good(call, "Every runner succeeded"),
                        "ret", returns);
}
