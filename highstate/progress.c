#include "highstate/progress.h"

#include "common/base/log.h"
#include "common/value/print.h"
#include "highstate/result.h"
#include "transport/client/job.h"
#include "transport/ipc/event.h"

static void send_to_master(struct session *session, const struct chunk *chunk, const struct value *data,
                           const char *tag, const struct value *preload)
{
    struct host *host = &session->host;
    struct value *args = value_list(session->arena);
    struct error err;

    list_append(args, data);
    list_append_text(args, tag);
    list_append(args, preload);
    if (!registry_call(host->functions, host, session->arena, "event.fire_master", args, NULL, &err))
        log_warning("The state %s fired no event: %s", chunk->shown_id, err.text);
}

static const char *outcome_of(const struct value *result)
{
    if (result_kind(result) != RESULT_GOOD)
        return result_kind(result) == RESULT_FAILED ? "failed" : "pending";
    return result_has_changes(result) ? "changed" : "ok";
}

/* A name, and a comment with it, may be a command that has a password in it. */
static bool is_private(const struct chunk *chunk)
{
    return value_truthy(map_get(chunk->low, "no_log")) ||
           value_is_text(map_get(chunk->low, "output_loglevel"), "quiet");
}

/* Changes stay out of the log, since a diff or a command's output may hold secrets. */
static void log_step(struct arena *arena, const struct chunk *chunk)
{
    const struct value *result = chunk->result;
    bool failed = result && result_kind(result) == RESULT_FAILED;

    if (!failed && !log_wanted(LEVEL_INFO))
        return;

    const char *name = is_private(chunk) ? chunk->shown_id : chunk->name;
    const char *comment = result && !is_private(chunk) ? value_str(arena, map_get(result, "comment")) : "";
    const struct value *status = map_get(result_changes(result), "retcode");
    const char *origin = arena_printf(arena, "%s.%s, ID %s", chunk->module, chunk->function, chunk->shown_id);

    /* state.single has no SLS. */
    if (!value_is_none(map_get(chunk->low, "__sls__")))
        origin = arena_printf(arena, "%s in SLS %s", origin, chunk->sls);
    if (!result) {
        log_info("Running state [%s] (%s)", name, origin);
        return;
    }
    if (failed)
        log_error("Failed state [%s] (%s)%s%.*s%s", name, origin, *comment ? ": " : "",
                  BYTES_ARGS(bytes_trim(bytes_of(comment))),
                  value_is(status, VALUE_INT)
                      ? arena_printf(arena, "; its exit status was %s", value_str(arena, status))
                      : "");
    log_info("Completed state [%s]: %s (duration_in_ms=%s)%s%s", name, outcome_of(result),
             value_str(arena, map_get(result, "duration")), *comment && !failed ? ": " : "",
             failed ? "" : comment);
}

void progress_tell(struct session *session, const struct chunk *chunk, size_t total)
{
    const struct host *host = &session->host;
    bool is_watched_from_master = host->uplink && value_truthy(map_get(host->job, JOB_WANTS_STEPS));

    log_step(session->arena, chunk);
    if (!host->show_step && !is_watched_from_master)
        return;

    struct value *step = value_map(session->arena);

    map_set_text(step, "id", chunk->shown_id);
    map_set(step, "fun", value_printf(session->arena, "%s.%s", chunk->module, chunk->function));
    map_set_int(step, "number", (int64_t)chunk->step + 1);
    map_set_int(step, "total", (int64_t)total);
    if (chunk->result) {
        map_set_text(step, "outcome", outcome_of(chunk->result));
        map_set(step, "duration", map_get(chunk->result, "duration"));
    }
    if (host->show_step)
        host->show_step(NULL, step);
    else
        send_to_master(session, chunk, step,
                       arena_printf(session->arena, JOB_STEP_TAG "%s", map_cstring(host->job, "jid")),
                       value_null());
}

/* The job's id goes beside the data, as well as in the tag. An orchestration is at the master already. */
static void fire(struct session *session, const struct chunk *chunk, struct value *data, const char *tag)
{
    const struct host *host = &session->host;
    struct error err;

    if (host->config->role != ROLE_MASTER)
        send_to_master(session, chunk, data, tag, MAP_PICK(session->arena, host->job, "jid"));
    else if (!event_fire(host->config, tag, data, &err))
        log_warning("The state %s fired no event: %s", chunk->shown_id, err.text);
}

void progress_fire_event(struct session *session, const struct chunk *chunk, size_t total)
{
    const struct host *host = &session->host;
    struct arena *arena = session->arena;
    const struct value *spec = map_get(chunk->low, "fire_event");
    const char *jid = map_cstring(host->job, "jid");
    bool fires_each = host->config->state_events && jid && host->uplink;

    if (!fires_each && !(value_truthy(spec) && (host->uplink || host->config->role == ROLE_MASTER)))
        return;

    struct value *data = value_map(arena);

    map_set(data, "ret", chunk->result);
    if (value_truthy(spec)) {
        const struct value *name = value_is_string(spec) ? spec : map_get(chunk->result, "name");
        struct bytes first_line;
        struct bytes rest;

        /* A name may be a script, but a tag is one line. */
        bytes_cut(bytes_of(value_str(arena, name)), BYTES("\n"), &first_line, &rest);
        fire(session, chunk, data,
             arena_printf(arena, "salt/state_result/%s/%s/%.*s", jid ? jid : "None", host->config->id,
                          BYTES_ARGS(first_line)));
        return;
    }
    map_set_int(data, "len", (int64_t)total);
    fire(session, chunk, data,
         arena_printf(arena, "salt/job/%s/prog/%s/%s", jid, host->config->id,
                      value_str(arena, map_get(chunk->result, "__run_num__"))));
}
