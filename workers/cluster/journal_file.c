#include "workers/cluster/journal_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "workers/cluster/log_limited.h"

static const double LONGEST_REWRITE = 600;

struct journal_file {
    struct cluster *cluster;
    const char *path;
    char *next_path; /* of the rewrite */
    int fd;
    struct task *rewriter;
    size_t rewrites;
    size_t failures;
};

static bool write_at(void *owner, size_t offset, struct bytes content, struct error *err)
{
    const struct journal_file *file = owner;

    return (lseek(file->fd, (off_t)offset, SEEK_SET) != -1 && write_all(file->fd, content)) ||
           error_errno(err, "cannot write it");
}

static bool sync_data(void *owner, struct error *err)
{
    const struct journal_file *file = owner;

    return fdatasync(file->fd) == 0 || error_errno(err, "cannot sync it");
}

static bool reopen(struct journal_file *file, const char *path, struct error *err)
{
    if (file->fd != -1)
        close(file->fd);
    file->fd = open(path, O_WRONLY | O_CLOEXEC);
    return file->fd != -1 || error_errno(err, "cannot open %s", path);
}

static bool replace(void *owner, struct bytes content, struct error *err)
{
    struct journal_file *file = owner;

    return file_replace(file->path, content, 0600, err) && reopen(file, file->path, err);
}

static struct value *rewrite_in_child(void *context, struct arena *arena, struct error *err)
{
    const struct journal_file *file = context;
    struct buffer content = {0};
    int fd = open(file->next_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    journal_encode(file->cluster->replica->journal, &content);

    bool ok = (fd != -1 && write_all(fd, buffer_bytes(&content)) && fsync(fd) == 0) ||
              error_errno(err, "cannot write %s", file->next_path);
    struct value *length = ok ? value_int(arena, (int64_t)content.len) : NULL;

    if (fd != -1)
        close(fd);
    buffer_free(&content);
    return length;
}

static void on_rewritten(void *context, const struct value *length, const char *failure)
{
    struct journal_file *file = context;

    file->rewriter = NULL;
    if (!length) {
        file->failures++;
        log_limited(file->cluster,
                    "Cannot store a snapshot of the Raft log, and will try again with the next: %s", failure);
    }
    journal_note_rewritten(file->cluster->replica->journal, (size_t)value_whole(length, 0));
}

static void start_rewrite(void *owner, const struct journal *journal UNUSED)
{
    struct journal_file *file = owner;

    file->rewriter = task_start(file->cluster->loop, LONGEST_REWRITE, rewrite_in_child, on_rewritten, file);
}

static bool finish_rewrite(void *owner, struct bytes tail, struct error *err)
{
    struct journal_file *file = owner;

    if (!reopen(file, file->next_path, err))
        return false;
    if (tail.len &&
        (lseek(file->fd, 0, SEEK_END) == -1 || !write_all(file->fd, tail) || fdatasync(file->fd) == -1))
        return error_errno(err, "cannot write %s", file->next_path);
    if (rename(file->next_path, file->path) == -1)
        return error_errno(err, "cannot move %s", file->next_path);
    file->rewrites++;
    return sync_parent(file->path, err);
}

static void cancel_rewrite(void *owner)
{
    struct journal_file *file = owner;

    task_cancel(file->rewriter);
    file->rewriter = NULL;
    unlink(file->next_path);
}

struct journal_file *journal_file_new(struct cluster *cluster, const char *path)
{
    struct journal_file *file = xmalloc(sizeof *file);

    *file = (struct journal_file){cluster, path, xasprintf("%s.new", path), .fd = -1};
    unlink(file->next_path); /* a worker that was killed may have left it */
    worker_report_total(cluster->worker, "raft_snapshots", &file->rewrites);
    worker_report_total(cluster->worker, "raft_snapshots_failed", &file->failures);
    return file;
}

void journal_file_free(struct journal_file *file)
{
    if (file->fd != -1)
        close(file->fd);
    free(file->next_path);
    free(file);
}

struct disk journal_file_disk(struct journal_file *file)
{
    return (struct disk){write_at, sync_data, replace, start_rewrite, finish_rewrite, cancel_rewrite, file};
}
