/* The execution module saltutil: the minion's own jobs, and refreshing what it holds in memory. */
#include <signal.h>

#include "common/pattern/glob.h"
#include "common/process/proc.h"
#include "common/registry/module.h"
#include "common/value/print.h"
#include "modules/common/saltutil/master.h"
#include "modules/common/saltutil/sync.h"
#include "modules/exec/saltutil/maintenance.h"
#include "store/running.h"
#include "transport/client/refresh.h"
#include "transport/rpc/jobs.h"

static struct value *saltutil_running(struct call *call)
{
    return running_list_with_queued(call->arena, call->host->config, call->err);
}

static struct value *saltutil_is_running(struct call *call)
{
    const struct value *jobs = saltutil_running(call);
    struct value *matching = value_list(call->arena);

    for (size_t i = 0; jobs && i < jobs->count; i++) {
        if (glob_matches(call_bytes(call, "fun"), value_content(map_get(jobs->items[i], "fun"))))
            list_append(matching, jobs->items[i]);
    }
    return jobs ? matching : NULL;
}

static struct value *saltutil_find_job(struct call *call)
{
    return running_find(call->arena, call->host->config, call_cstring(call, "jid"), call->err);
}

static bool ends_a_process(int number)
{
    static const int harmless[] = {0,       SIGCHLD, SIGCONT, SIGSTOP,  SIGTSTP,
                                   SIGTTIN, SIGTTOU, SIGURG,  SIGWINCH, SIGPIPE};

    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        if (number == harmless[i])
            return false;
    }
    return true;
}

/* `pid` is None if the job has ended. */
static struct value *signal_process(struct call *call, const char *jid, const struct value *pid, int number)
{
    if (value_is(pid, VALUE_INT) && proc_signal_tree((pid_t)pid->integer, number))
        return value_printf(call->arena, "Sent signal %d to job %s (pid %d)", number, jid,
                            (pid_t)pid->integer);
    return value_printf(call->arena, "Job %s had already ended; its record was removed", jid);
}

/* The queue is the minion's, which may have started the job meanwhile. */
static struct value *signal_queued(struct call *call, const char *jid, int number)
{
    const struct config *config = call->host->config;
    struct jobs_cancel cancel = {.jid = jid, .signal = number};

    if (!ends_a_process(number))
        return value_printf(call->arena, "Job %s has not begun, so signal %d does nothing to it", jid,
                            number);

    const struct value *pid =
        jobs_cancel_sync(call->arena, config, &cancel, config->request_channel_timeout, call->err);

    if (!pid) {
        error_format_prefix(call->err, "the job %s stays in the minion's queue", jid);
        return NULL;
    }
    if (value_whole(pid, -1) == 0)
        return value_printf(call->arena, "Signal %d sent to job %s, which now will not begin", number, jid);
    return signal_process(call, jid, pid, number);
}

static struct value *signal_one(struct call *call, const struct value *job, int number)
{
    const char *jid = value_str(call->arena, map_get(job, "jid"));
    const struct value *pid = map_get(job, "pid");

    return value_truthy(pid) ? signal_process(call, jid, pid, number) : signal_queued(call, jid, number);
}

static struct value *signal_named(struct call *call, int64_t number)
{
    if (number < 0 || number >= NSIG)
        return call_refuse(call, "there is no signal %lld", (long long)number);

    const struct value *job = saltutil_find_job(call);

    if (!job)
        return NULL;
    return job->count ? signal_one(call, job, (int)number) : value_text(call->arena, "");
}

/* In reverse order, so that no queued job starts in the place of a job that was ended. */
static struct value *signal_all(struct call *call, int number)
{
    struct value *jobs = saltutil_running(call);

    for (size_t i = jobs ? jobs->count : 0; i-- > 0;) {
        jobs->items[i] = signal_one(call, jobs->items[i], number);
        if (!jobs->items[i])
            return NULL;
    }
    return jobs;
}

static struct value *saltutil_signal_job(struct call *call)
{
    return signal_named(call, call_int(call, "sig"));
}

static struct value *saltutil_term_job(struct call *call)
{
    return signal_named(call, SIGTERM);
}

static struct value *saltutil_kill_job(struct call *call)
{
    return signal_named(call, SIGKILL);
}

static struct value *saltutil_term_all_jobs(struct call *call)
{
    return signal_all(call, SIGTERM);
}

static struct value *saltutil_kill_all_jobs(struct call *call)
{
    return signal_all(call, SIGKILL);
}

static struct value *refresh(struct call *call, unsigned scope, double wait)
{
    if (call->host->config->role != ROLE_MINION)
        return call_fail(call, "only a minion can be refreshed");
    return minion_refresh(call->host->config, scope, wait, call->err) ? value_bool(true) : NULL;
}

static struct value *saltutil_refresh_grains(struct call *call)
{
    return refresh(call, REFRESH_GRAINS | (call_bool(call, "refresh_pillar") ? REFRESH_PILLAR : 0), 0);
}

static struct value *saltutil_refresh_pillar(struct call *call)
{
    return refresh(call, REFRESH_PILLAR, call_bool(call, "wait") ? call_number(call, "timeout") : 0);
}

static const struct param sync_params[] = {OPTIONAL("saltenv", PARAM_ANY, "None"),
                                           OPTIONAL("refresh", PARAM_BOOL, "True"),
                                           SYNC_LISTS,
                                           OPTIONAL("clean_pillar_cache", PARAM_BOOL, "False"),
                                           {0}};

#define JID REQUIRED("jid", PARAM_CSTRING)
#define NAME REQUIRED("name", PARAM_CSTRING)

static const struct function functions[] = {
    {"running", saltutil_running, NO_PARAMS,
     "List the jobs that are running on this minion, and those that wait to begin."},
    {"is_running", saltutil_is_running, PARAMS(REQUIRED("fun", PARAM_STRING)),
     "List the running jobs whose function matches a glob."},
    {"find_job", saltutil_find_job, PARAMS(JID),
     "Return a job if it is running or waits to begin, and otherwise {}."},
    {"signal_job", saltutil_signal_job, PARAMS(JID, REQUIRED("sig", PARAM_INT)),
     "Send a signal to a job and to the commands that it has started."},
    {"term_job", saltutil_term_job, PARAMS(JID), "Send SIGTERM to a job and its commands."},
    {"kill_job", saltutil_kill_job, PARAMS(JID), "Send SIGKILL to a job and its commands."},
    {"term_all_jobs", saltutil_term_all_jobs, NO_PARAMS, "Send SIGTERM to every other job."},
    {"kill_all_jobs", saltutil_kill_all_jobs, NO_PARAMS, "Send SIGKILL to every other job."},
    {"refresh_grains", saltutil_refresh_grains,
     PARAMS(KEYWORDS_ONLY, OPTIONAL("refresh_pillar", PARAM_BOOL, "True"),
            OPTIONAL("clean_pillar_cache", PARAM_BOOL, "False")),
     "Have the minion detect its grains again, and fetch its pillar. No pillar is ever cached."},
    {"refresh_pillar", saltutil_refresh_pillar,
     PARAMS(OPTIONAL("wait", PARAM_BOOL, "False"), OPTIONAL("timeout", PARAM_NUMBER, "30"),
            OPTIONAL("clean_cache", PARAM_BOOL, "True")),
     "Have the minion fetch its pillar again; with wait, return once it has. No pillar is ever cached."},
    ALIAS("pillar_refresh", "refresh_pillar"),
    ALIAS("refresh_resources", "refresh_pillar"),
    SYNC_ROWS(saltutil_sync, sync_params),
    SYNC_ROW("beacons", saltutil_sync, sync_params),
    SYNC_ROW("resources", saltutil_sync, sync_params),
    {"refresh_modules", saltutil_refresh_modules, PARAMS(STRAY_KEYWORDS),
     "Load the custom modules afresh, as each new job does."},
    {"clear_cache", saltutil_clear_cache, NO_PARAMS, "Delete the files that the minion has fetched."},
    {"regen_keys", saltutil_regen_keys, NO_PARAMS,
     "Make the minion a new pair of keys and forget the master's, for its next start."},
    {"revoke_auth", saltutil_revoke_auth, PARAMS(LACKING("preserve_minion_cache", "False")),
     "Have the master delete this minion's key."},
    {"runner", saltutil_runner,
     PARAMS(NAME, OPTIONAL("arg", PARAM_LIST, "[]"), OPTIONAL("kwarg", PARAM_MAP, "{}"),
            OPTIONAL("full_return", PARAM_BOOL, "False"), OPTIONAL("saltenv", PARAM_CSTRING, "'base'"),
            OPTIONAL("jid", PARAM_CSTRING, "None"), KWARGS("kwargs")),
     "Call a runner. This machine must be the master.", .calls = CALLS_RUNNER},
    {"wheel", saltutil_wheel, PARAMS(NAME, VARARGS("args"), KWARGS("kwargs")),
     "Call a wheel function. This machine must be the master.", .calls = CALLS_WHEEL},
    {"cmd", saltutil_cmd,
     PARAMS(REQUIRED("tgt", PARAM_ANY), REQUIRED("fun", PARAM_CSTRING), OPTIONAL("arg", PARAM_LIST, "[]"),
            OPTIONAL("timeout", PARAM_NUMBER, "None"), OPTIONAL("tgt_type", PARAM_CSTRING, "'glob'"),
            OPTIONAL("ret", PARAM_CSTRING, "''"), OPTIONAL("kwarg", PARAM_MAP, "{}"),
            LACKING("ssh", "False")),
     "Publish a job and return {minion: {ret, retcode}}. This machine must be the master.",
     .calls = CALLS_JOB},
    {0},
};

const struct module exec_saltutil = {"saltutil", functions};
