/* Running a program. It inherits no descriptor, no ignored signal and no blocked one. */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"
#include "common/value/value.h"

enum {
    PROCESS_MAX_OUTPUT = 1 << 30,
};

/* Only `argv` must be set. */
struct process_spec {
    const char *const *argv; /* ends with NULL; argv[0] is looked for on the PATH of `env` */
    const char *const *env;  /* NAME=value, ending with NULL; NULL for this process's own */
    const char *cwd;
    struct bytes input; /* all of standard input */
    bool merge_output;  /* standard error goes where standard output does */
    double timeout;     /* seconds, after which it is killed with all that it started; 0 for none */
    const char *user;
    const char *group; /* only with `user` */
    bool sets_umask;
    mode_t umask;
    bool on_terminal; /* its streams are a terminal of its own, but for any `input`; not with process_start */
    /* Sees the output as it comes; or NULL. */
    void (*watch)(void *argument, struct bytes piece);
    void *argument;
};

struct process_result {
    pid_t pid;
    int status; /* the exit code, or minus the signal that ended it */
    bool timed_out;
    struct bytes out; /* each has a NUL after it */
    struct bytes err;
};

/* A list of texts, as `argv`. */
NEVER_NULL const char *const *process_argv(struct arena *arena, const struct value *words);

/* Waits for the program. It fails only if that could not run: a bad status or a timeout is a result. */
bool process_run(struct arena *arena, const struct process_spec *spec, struct process_result *result,
                 struct error *err);

/* As process_run, but a bad status or a timeout fails, with what the program said. Gives its output. */
bool process_output(struct arena *arena, const struct process_spec *spec, struct bytes *out,
                    struct error *err);

/* Starts it in a session of its own, with its output discarded, and does not wait. */
bool process_start(struct arena *arena, const struct process_spec *spec, pid_t *pid, struct error *err);

/* The wait status of a child that was sent SIGKILL. One that is stuck in the kernel is soon left behind. */
int process_reap_killed(pid_t pid);

/*
 * The program's path, or NULL. It looks in `search_path`, which may be NULL, then in the system's
 * directories.
 */
const char *process_which(struct arena *arena, const char *name, const char *search_path);

/*
 * This process's memory holds keys and pillars. A change of user undoes this, and so does starting a program.
 */
void process_forbid_core_dump(void);
