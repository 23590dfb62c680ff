#include "workers/common/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "crypto/tls.h"

/* By name, since each architecture lacks some. */
static const char *const always[] = {
    "read",
    "write",
    "writev",
    "sendmsg",
    "sendto",
    "recvmsg",
    "close",
    "shutdown",
    "accept4",
    "getsockopt",
    "setsockopt",
    "getpeername",
    "getsockname",
    "epoll_wait",
    "epoll_pwait",
    "epoll_ctl",
    "epoll_create1",
    "poll",
    "ppoll",
    "ppoll_time64",
    "brk",
    "munmap",
    "mremap",
    "madvise",
    "futex",
    "futex_time64",
    "stat",
    "stat64",
    "fstat",
    "fstat64",
    "newfstatat",
    "fstatat64",
    "statx",
    "access",
    "faccessat",
    "clock_gettime",
    "clock_gettime64",
    "timerfd_settime",
    "timerfd_settime64",
    "gettimeofday",
    "time",
    "getrandom",
    "getpid",
    "geteuid",
    "geteuid32",
    "gettid",
    "sysinfo",
    "rt_sigreturn",
    "sigreturn",
    "rt_sigprocmask",
    "rt_sigaction",
    "restart_syscall",
    "exit",
    "exit_group",
};

struct syscall_rule {
    unsigned allowance;
    const char *call;
    struct scmp_arg_cmp condition; /* with an `op` of 0 for none */
};

static const struct syscall_rule rules[] = {
    {ALLOW_NO_MORE, "mmap", {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
    {ALLOW_NO_MORE, "mmap2", {2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0}},
    {ALLOW_LOCAL_SOCKETS, "socket", {0, SCMP_CMP_EQ, AF_UNIX}},
    {ALLOW_LOCAL_SOCKETS, "connect"},
    {ALLOW_LOCAL_SOCKETS, "fcntl", {1, SCMP_CMP_EQ, F_SETFL}},
    {ALLOW_LOCAL_SOCKETS, "fcntl", {1, SCMP_CMP_EQ, F_GETFL}},
    {ALLOW_TLS, "openat", {2, SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY}},
    {ALLOW_TLS, "lseek"},
};

static int allow(scmp_filter_ctx filter, const struct syscall_rule *rule)
{
    int call = seccomp_syscall_resolve_name(rule->call);

    if (call == __NR_SCMP_ERROR)
        return 0;
    return seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, call, rule->condition.op != 0, &rule->condition);
}

/* Any other call fails rather than kill, so that a new one in a later C library need not stop a fleet. */
static bool load_filter(unsigned allowances, struct error *err)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int result = filter ? 0 : -ENOMEM;

    for (size_t i = 0; result == 0 && i < COUNT_OF(always); i++)
        result = allow(filter, &(struct syscall_rule){.call = always[i]});
    for (size_t i = 0; result == 0 && i < COUNT_OF(rules); i++) {
        if ((rules[i].allowance & allowances) == rules[i].allowance)
            result = allow(filter, &rules[i]);
    }
    /* This sets no_new_privs too. */
    if (result == 0)
        result = seccomp_load(filter);
    seccomp_release(filter);
    return result == 0 ||
           error_set(err, "cannot restrict its system calls: %s; confine_workers: False does without",
                     strerror(-result));
}

static void on_reload(void *context)
{
    struct worker *self = context;

    if (tls_is_wanted(self->config))
        worker_fail(self, "the option ssl has been set, and it has given up reading certificates");
}

bool worker_run_confined(struct worker *self, unsigned allowances, struct error *err)
{
    /* The sanitizers' own work needs calls that are given up here. */
#ifndef __SANITIZE_ADDRESS__
    bool confines = self->config->confine_workers;
#else
    bool confines = false;
#endif

    if (!confines)
        return worker_run(self, err);
    if (allowances & ALLOW_TLS && !tls_is_wanted(self->config)) {
        allowances &= ~(unsigned)ALLOW_TLS;
        worker_on_reload(self, on_reload, self);
    }
    /* This loads libssl, while that is still possible. */
    if (allowances & ALLOW_TLS && !tls_check(self->config, err))
        return false;
    worker_log_through_supervisor(self);
    return load_filter(allowances, err) && worker_run(self, err);
}
