/* Running a command on an ssh resource, with OpenSSH's client. */
#pragma once

#include "common/process/process.h"
#include "common/registry/host.h"

enum {
    /* ssh's own status, when the command never ran. */
    SSH_FAILED = 255,
};

/* The resource's entry under `hosts`. */
const struct value *ssh_settings(const struct host *host);

/* `script` is for the remote shell. `timeout` is for all of it, or 0. */
bool ssh_run(const struct host *host, const char *script, double timeout, struct process_result *result,
             struct error *err);
/* The same, but a non-zero status fails, with the command's error output. `out` gets its output. */
bool ssh_output(const struct host *host, const char *script, double timeout, struct bytes *out,
                struct error *err);
