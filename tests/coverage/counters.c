/*
 * Linked into each program of `make coverage`. gcov writes its counters as a process exits, which a worker
 * that is killed, leaves by _exit or is under seccomp never does. So here the counters are a shared mapping
 * of a file in COUNTERS_DIR, which all processes of one program add to without any system call. Run with
 * BRINE_COVERAGE_DUMP set, a program turns that file into .gcda files, and does nothing else.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define DUMP_VARIABLE "BRINE_COVERAGE_DUMP"

extern char coverage_counters_start[];
extern char coverage_counters_end[];

void __gcov_dump(void);
void __real___gcov_init(void *info);
void __wrap___gcov_init(void *info);

/* libgcov neither writes nor resets the counters of an object that it has not been told of. */
void __wrap___gcov_init(void *info)
{
    if (getenv(DUMP_VARIABLE))
        __real___gcov_init(info);
}

/* By the real file's name, since a program also runs through links and as an installed copy. */
static int open_counters(void)
{
    char program[PATH_MAX] = "";
    char path[PATH_MAX];

    if (readlink("/proc/self/exe", program, sizeof program - 1) == -1)
        return -1;
    snprintf(path, sizeof path, "%s%s", COUNTERS_DIR, strrchr(program, '/'));

    mode_t mask = umask(0); /* some tests run programs as other users */
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);

    umask(mask);
    return fd;
}

/*
 * After gcov's own constructors, whose priority is 100. A process that cannot open the file goes uncounted.
 */
__attribute__((constructor(101))) static void map_counters(void)
{
    size_t size = (size_t)(coverage_counters_end - coverage_counters_start);
    int fd = open_counters();

    if (fd != -1 && ftruncate(fd, (off_t)size) == 0 &&
        mmap(coverage_counters_start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) ==
            MAP_FAILED)
        abort();
    if (fd != -1)
        close(fd);
    if (getenv(DUMP_VARIABLE)) {
        __gcov_dump();
        _exit(fd == -1 ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    errno = 0;
}
