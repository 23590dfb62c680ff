/*
 * Does the work of many masterless runs of brine-call in one process, for tests/cases. Each line of standard
 * input is JSON: {config_dir, cwd, fun, words}. Each gets a line on standard output: {return, retcode} or
 * {error}.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/arguments.h"
#include "common/format/json.h"
#include "common/process/environment.h"
#include "modules/grains/grains.h"
#include "modules/minion_host.h"
#include "modules/modules.h"
#include "store/jid.h"

/* Replaces libc's, so that no case sets the real clock. The file `clock` gets the time, in UTC. */
int clock_settime(UNUSED clockid_t clock_id, const struct timespec *tp)
{
    char text[32];
    struct tm utc;
    FILE *record = fopen("clock", "we");

    if (!record)
        return -1;
    strftime(text, sizeof text, "%F %T\n", gmtime_r(&tp->tv_sec, &utc));
    fputs(text, record);
    return fclose(record);
}

static bool run(struct host *host, const struct value *request, struct value *answer, struct error *err)
{
    struct arena *arena = host->arena;
    const char *fun = map_cstring(request, "fun");
    struct value *job = value_map(arena);

    if (!(host->grains = grains_load(arena, host->config, err)) ||
        !(host->pillar = minion_fetch_pillar(host, arena, err)))
        return false;
    map_set_text(job, "jid", jid_new(arena, 0));
    map_set_text(job, "fun", fun);
    map_set(job, "arg", map_get(request, "words"));
    map_set_text(job, "tgt", "salt-call");
    host->job = job;

    const struct value *arguments = arguments_parse(arena, map_get(request, "words"), NULL);
    struct outcome outcome = registry_run(host->functions, host, arena, fun, arguments);

    map_set(answer, outcome.kind == OUTCOME_RETURNED ? "return" : "error", outcome.value);
    map_set_int(answer, "retcode", outcome.retcode);
    return true;
}

static bool restore_environment(const struct value *variables, struct error *err)
{
    clearenv();
    return environment_change(variables, err);
}

static bool answer_request(struct bytes line, int out, struct error *err)
{
    struct arena *arena = arena_new();
    const struct value *variables = environment_items(arena);
    const struct value *request = json_load(arena, line, "the request", err);
    struct config_source source = {
        .role = ROLE_MINION, .dir = map_cstring(request, "config_dir"), .needs_id = true};
    struct config *config = request ? config_load(&source, err) : NULL;
    struct host host =
        host_init((struct host_spec){.arena = arena, .config = config, .functions = &exec_registry});
    struct value *answer = value_map(arena);
    struct buffer text = {0};
    bool ok = config && (chdir(map_cstring(request, "cwd")) == 0 || error_errno(err, "cannot enter cwd")) &&
              run(&host, request, answer, err) && json_write(&text, answer, &(struct json_style){0}, err) &&
              restore_environment(variables, err);

    buffer_add_char(&text, '\n');
    ok = ok && (write_all(out, buffer_bytes(&text)) || error_errno(err, "cannot answer"));
    buffer_free(&text);
    arena_free(arena);
    config_free(config);
    return ok;
}

int main(void)
{
    /* What a function prints must not pass for an answer. */
    int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    char *line = NULL;
    size_t size = 0;
    struct error err;
    bool ok = true;

    dup2(STDERR_FILENO, STDOUT_FILENO);
    while (ok && getline(&line, &size, stdin) > 0)
        ok = answer_request(bytes_of(line), out, &err);
    if (!ok)
        fprintf(stderr, "%s\n", err.text);
    free(line);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
