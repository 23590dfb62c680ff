#include "tests/unit/sample.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "common/format/shell.h"
#include "common/process/proc.h"
#include "common/process/process.h"
#include "store/running.h"

#define SHELL(script) ((const char *const[]){"sh", "-c", script, NULL})

enum {
    MORE_THAN_A_PIPE = 1 << 20,
    TIMEOUT_MS = 20000,
};

static struct process_result run(struct arena *arena, struct process_spec spec)
{
    struct process_result result = {0};
    struct error err;

    if (!process_run(arena, &spec, &result, &err))
        fail_msg("%s", err.text);
    return result;
}

static void await_end(struct arena *arena, pid_t pid)
{
    for (int waited = 0; proc_start_time(arena, pid); waited++) {
        assert_true(waited < TIMEOUT_MS);
        poll(NULL, 0, 1);
    }
}

static void large_input_and_both_outputs_pass_without_deadlock(void **state)
{
    char *input = memset(arena_alloc(*state, MORE_THAN_A_PIPE), 'x', MORE_THAN_A_PIPE);
    struct process_result result = run(
        *state, (struct process_spec){SHELL("tee /dev/stderr; exit 3"), .input = {input, MORE_THAN_A_PIPE}});

    assert_int_equal(result.out.len, MORE_THAN_A_PIPE);
    assert_int_equal(result.err.len, MORE_THAN_A_PIPE);
    assert_int_equal(result.status, 3);
}

static void a_child_gets_only_what_it_is_given(void **state)
{
    static const char *const env[] = {"A=1", NULL};
    struct process_spec spec = {
        SHELL("echo $A$HOME $PWD >&2; umask; ls /proc/$$/fd; kill -PIPE $$; echo survived"),
        env,
        "/usr",
        .merge_output = true,
        .sets_umask = true,
        .umask = 027};
    int leaked = open("/dev/null", O_RDONLY);

    signal(SIGPIPE, SIG_IGN);

    struct process_result result = run(*state, spec);

    close(leaked);
    assert_string_equal(result.out.data, "1 /usr\n0027\n0\n1\n2\n");
    assert_int_equal(result.status, -SIGPIPE);
}

static void what_cannot_run_is_an_error(void **state)
{
    const struct {
        struct process_spec spec;
        const char *message;
    } cases[] = {
        {{(const char *const[]){"no-such-program", NULL}}, "cannot run no-such-program"},
        {{(const char *const[]){"/etc/passwd", NULL}}, "Permission denied"},
        {{SHELL("true"), .cwd = "/no/such"}, "cannot enter /no/such"},
        {{SHELL("true"), .user = "no-such-user"}, "no-such-user"},
        {{SHELL("echo why >&2; exit 2")}, "sh ended with status 2: why"},
    };
    struct bytes out;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(process_output(*state, &cases[i].spec, &out, &err));
        sample_assert_contains(err.text, cases[i].message);
    }
}

static void a_timeout_ends_all_that_the_program_started(void **state)
{
    static const char *const scripts[] = {
        "sleep 100 & echo $!",
        "setsid sleep 100 & echo $!; wait",
        "echo $$; exec sleep 100 >&- 2>&-",
    };

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        struct process_result result = run(*state, (struct process_spec){SHELL(scripts[i]), .timeout = 0.5});

        assert_true(result.timed_out);
        await_end(*state, (pid_t)strtol(result.out.data, NULL, 10));
    }
}

static void another_user_keeps_nothing_of_root(void **state)
{
    const char *const about_nobody[] = {"id", "nobody", NULL};

    if (geteuid() != 0)
        sample_skip("it needs root");
    assert_string_equal(run(*state, (struct process_spec){SHELL("id"), .user = "nobody"}).out.data,
                        run(*state, (struct process_spec){about_nobody}).out.data);
}

static void quoted_words_split_back(void **state)
{
    static const char *const words[] = {"", "plain", "a b", "it's", "\"$x\"\\", "\n"};
    struct buffer line = {0};
    struct error err;

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        shell_quote(&line, bytes_of(words[i]));
        buffer_add_text(&line, "  ");
    }
    buffer_add_text(&line, "a\\ \"\\\"\\n\"");
    sample_assert_repr(shell_split(*state, buffer_finish(&line, *state), &err),
                       "['', 'plain', 'a b', \"it's\", '\"$x\"\\\\', '\\n', 'a \"\\\\n']");
    assert_null(shell_split(*state, BYTES("a 'b"), &err));
}

/* A job's process, which has recorded itself by the time this returns. */
static pid_t start_job(struct arena *arena, const struct config *config)
{
    struct error err;
    pid_t pid = fork();

    if (pid == 0) {
        if (running_record(config, sample_yaml(arena, "{jid: '1', fun: test.sleep}"), RUNNING_BY_DAEMON,
                           &err))
            raise(SIGSTOP);
        _exit(1);
    }
    assert_int_equal(waitpid(pid, NULL, WUNTRACED), pid);
    return pid;
}

static void only_live_jobs_of_other_processes_are_listed(void **state)
{
    char dir[] = "/tmp/brine-running-XXXXXX";
    struct config config = {.cachedir = mkdtemp(dir)};
    const char *reused = arena_printf(*state, "{jid: '3', pid: %d, __birthmark: other}", getppid());
    pid_t pid = start_job(*state, &config);
    struct error err;

    assert_true(running_record(&config, sample_yaml(*state, "jid: '2'"), RUNNING_BY_DAEMON, &err));
    assert_false(running_record(&config, sample_yaml(*state, "jid: ../2"), RUNNING_BY_DAEMON, &err));
    assert_true(file_replace(path_join(*state, dir, "proc/3"),
                             msgpack_pack(*state, sample_yaml(*state, reused)), 0600, &err));

    const struct value *while_alive = running_list(*state, &config, &err);

    assert_true(proc_signal_tree(pid, SIGKILL));
    await_end(*state, pid);
    sample_assert_repr(while_alive,
                       arena_printf(*state, "[{'jid': '1', 'fun': 'test.sleep', 'pid': %d}]", pid));
    sample_assert_repr(running_list(*state, &config, &err), "[]");
    waitpid(pid, NULL, 0);
    running_forget(&config, "2");
    assert_int_equal(rmdir(path_join(*state, dir, "proc")), 0);
    rmdir(dir);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(large_input_and_both_outputs_pass_without_deadlock),
        SAMPLE_TEST(a_child_gets_only_what_it_is_given),
        SAMPLE_TEST(what_cannot_run_is_an_error),
        SAMPLE_TEST(a_timeout_ends_all_that_the_program_started),
        SAMPLE_TEST(another_user_keeps_nothing_of_root),
        SAMPLE_TEST(quoted_words_split_back),
        SAMPLE_TEST(only_live_jobs_of_other_processes_are_listed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
