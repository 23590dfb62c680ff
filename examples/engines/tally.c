/*
 * Counts the events that match a glob, and reports the count with the machine's kernel release.
 *
 *     engines:
 *       - tally: {match: "salt/auth", seconds: 60}
 */
#include <brine/engine.h>

struct tally {
    struct brine_engine *engine;
    int64_t count;
};

static void on_event(void *context, const char *tag, const struct brine_value *data)
{
    struct tally *tally = context;

    tally->count++;
    brine_log(BRINE_DEBUG, "Counted %s: %s", tag, brine_json(tally->engine, data));
}

static void on_release(void *context, const struct brine_value *release, const char *failure)
{
    struct tally *tally = context;
    struct brine_value *report = brine_new_map(tally->engine);

    if (failure)
        brine_log(BRINE_WARNING, "Reporting without the kernel's release: %s", failure);
    brine_set(report, "count", brine_new_integer(tally->engine, tally->count));
    brine_set(report, "kernel", release);
    brine_send(tally->engine, "example/tally", report);
}

static void on_due(void *context)
{
    struct tally *tally = context;
    struct brine_value *args = brine_new_list(tally->engine);

    brine_append(args, brine_new_text(tally->engine, "kernelrelease"));
    brine_call(tally->engine, "grains.get", args, NULL, on_release, tally);
}

static void *start(struct brine_engine *engine)
{
    static struct tally tally;
    const struct brine_value *settings = brine_settings(engine);
    const char *match = brine_text(brine_get(settings, "match"), NULL);

    if (!match) {
        brine_fail(engine, "it needs the setting match");
        return NULL;
    }
    tally.engine = engine;
    brine_listen(engine, match, on_event, &tally);
    brine_every(engine, brine_number(brine_get(settings, "seconds"), 60), on_due, &tally);
    return &tally;
}

BRINE_ENGINE(start, NULL);
