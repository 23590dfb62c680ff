/*
 * The engine `script`: it runs a command again and again, and each line {tag, data} of its output is an
 * event.
 */
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/config/identity.h"
#include "common/format/json.h"
#include "common/format/shell.h"
#include "common/format/yaml.h"
#include "transport/io/child.h"
#include "transport/io/stream.h"
#include "transport/io/timer.h"
#include "workers/engine/engine.h"

enum {
    CANNOT_RUN = 127,
    QUOTED_BYTES = 200,
};

typedef struct value *line_reader(struct arena *arena, struct bytes text, const char *name,
                                  struct error *err);

struct script {
    struct engine *engine;
    const char **argv;
    const char *id;
    line_reader *read;
    struct value *last_data; /* by tag, under onchange; it has an arena to itself */
    size_t last_data_live;   /* that arena's size when it held nothing stale */

    pid_t pid;             /* 0 once it has been reaped */
    struct stream *output; /* NULL once it has ended */
    struct buffer line;
    struct timer pause;
};

static bool is_repeat(struct script *script, const char *tag, const struct value *data)
{
    if (!call_bool(&script->engine->bound, "onchange"))
        return false;
    if (map_get(script->last_data, tag) && value_equal(map_get(script->last_data, tag), data))
        return true;

    struct arena *arena = script->last_data->arena;

    map_set(script->last_data, tag, value_copy(arena, data));
    if (arena_size(arena) > 2 * script->last_data_live) {
        script->last_data = value_copy(arena_new(), script->last_data);
        script->last_data_live = arena_size(script->last_data->arena);
        arena_free(arena);
    }
    return false;
}

static bool fire_line(struct script *script, struct arena *arena, struct bytes line, struct error *err)
{
    const struct value *event = script->read(arena, line, "the output", err);
    const char *tag = map_cstring(event, "tag");
    struct value *data = map_get(event, "data");

    if (!event)
        return false;
    if (!tag)
        return error_set(err, "it has no tag");
    if (value_is_none(data))
        data = value_map(arena);
    if (data->type == VALUE_MAP && data->count && !map_get(data, "id"))
        map_set_text(data, "id", script->id);
    return is_repeat(script, tag, data) || engine_send(script->engine, tag, data, err);
}

static void end_line(struct script *script)
{
    struct bytes line = bytes_trim(bytes_without_bom(buffer_bytes(&script->line)));
    struct arena *arena = arena_new();
    struct error err;

    if (line.len && !fire_line(script, arena, line, &err))
        log_warning("Left out a line from %s (%.*s): %s", script->argv[0],
                    BYTES_ARGS(bytes_slice(line, 0, QUOTED_BYTES)), err.text);
    script->line.len = 0;
    arena_free(arena);
}

static size_t on_output(void *owner, struct bytes input)
{
    struct script *script = owner;
    struct bytes part;
    struct bytes rest;
    bool ends = bytes_cut(input, BYTES("\n"), &part, &rest);

    buffer_add(&script->line, part);
    if (script->line.len > script->engine->worker->config->max_event_size) {
        worker_fail(script->engine->worker, "its command wrote a line that is longer than max_event_size");
        script->line.len = 0;
    } else if (ends) {
        end_line(script);
    }
    return part.len + ends;
}

static void pause_if_over(struct script *script)
{
    if (!script->pid && !script->output)
        timer_after(&script->pause, call_number(&script->engine->bound, "interval"));
}

static void on_output_ended(void *owner, const char *why UNUSED)
{
    struct script *script = owner;

    end_line(script);
    stream_free(script->output);
    script->output = NULL;
    pause_if_over(script);
}

static void on_child_ended(void *context)
{
    struct script *script = context;
    int status;

    if (!script->pid || waitpid(script->pid, &status, WNOHANG) != script->pid)
        return;
    if (status != 0)
        log_error("The command %s %s", script->argv[0], child_describe_end(status));
    script->pid = 0;
    pause_if_over(script);
}

static _Noreturn void be_command(const struct script *script, int output)
{
    setpgid(0, 0);
    signal(SIGPIPE, SIG_DFL);
    if (freopen("/dev/null", "r", stdin) && dup2(output, STDOUT_FILENO) != -1 &&
        dup2(output, STDERR_FILENO) != -1)
        execvp(script->argv[0], (char *const *)script->argv);
    perror(script->argv[0]);
    _exit(CANNOT_RUN);
}

static bool launch(struct script *script, struct error *err)
{
    static const struct stream_events events = {on_output, on_output_ended};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == -1)
        return error_errno(err, "cannot start %s", script->argv[0]);

    pid_t pid = child_fork(CHILD_DIES_WITH_PARENT, &ends[1], 1, err);

    if (pid == 0)
        be_command(script, ends[1]);
    close(ends[1]);
    if (pid == -1) {
        close(ends[0]);
        return false;
    }
    script->pid = pid;
    script->output = stream_new(script->engine->worker->loop, ends[0], &events, script);
    return true;
}

static void on_pause_over(void *owner)
{
    struct script *script = owner;
    struct error err;

    if (!launch(script, &err))
        worker_fail(script->engine->worker, err.text);
}

static bool read_settings(struct script *script, struct error *err)
{
    struct arena *arena = script->engine->arena;
    const struct call *settings = &script->engine->bound;
    const char *format = call_cstring(settings, "output");
    const struct value *words = shell_split(arena, bytes_of(call_cstring(settings, "cmd")), err);

    if (!words)
        return error_prefix(err, "cmd");
    if (!words->count)
        return error_set(err, "cmd is empty");
    if (!(call_number(settings, "interval") >= 0))
        return error_set(err, "interval must be a number of seconds");
    script->argv = arena_array(arena, words->count + 1, sizeof *script->argv);
    for (size_t i = 0; i < words->count; i++)
        script->argv[i] = value_cstring(words->items[i]);
    script->read = strcmp(format, "json") == 0 ? json_load : strcmp(format, "yaml") == 0 ? yaml_load : NULL;
    return script->read || error_set(err, "output must be json or yaml, not %s", format);
}

static void *start(struct engine *engine, struct error *err)
{
    const struct config *config = engine->worker->config;
    struct script *script = arena_alloc(engine->arena, sizeof *script);

    script->engine = engine;
    script->id = identity_find(config);
    if (!read_settings(script, err) || !launch(script, err))
        return NULL;
    script->last_data = value_map(arena_new());
    timer_init(&script->pause, engine->worker->loop, on_pause_over, script);
    worker_on_child_end(engine->worker, on_child_ended, script);
    return script;
}

static void stop(void *state)
{
    struct script *script = state;

    if (script->pid)
        kill(-script->pid, SIGTERM);
    stream_free(script->output);
    timer_stop(&script->pause);
    buffer_free(&script->line);
    arena_free(script->last_data->arena);
}

const struct engine_kind engine_script = {
    "script",
    PARAMS(REQUIRED("cmd", PARAM_CSTRING), OPTIONAL("output", PARAM_CSTRING, "'json'"),
           OPTIONAL("interval", PARAM_NUMBER, "1"), OPTIONAL("onchange", PARAM_BOOL, "False")),
    start, stop};
