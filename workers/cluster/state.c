#include "workers/cluster/state.h"

#include <bsd/stdlib.h>
#include <errno.h>
#include <stdio.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "transport/io/stream.h"
#include "workers/cluster/journal_file.h"
#include "workers/cluster/link.h"
#include "workers/cluster/overflow.h"
#include "workers/cluster/view.h"

const char *state_path(struct arena *arena, const struct config *config, const char *name)
{
    return arena_printf(arena, "%s/raft/%s", config->pki_dir, name);
}

bool state_has(const struct config *config, const char *name)
{
    struct arena *arena = arena_new();
    bool has = !file_is_missing(state_path(arena, config, name));

    arena_free(arena);
    return has;
}

static bool send_message(void *owner, const char *name, const struct value *message)
{
    struct ipc *ipc = links_ipc(owner, name, LINK_KIND_RAFT);

    if (!ipc || !overflow_tell(owner, ipc, "raft", message))
        return false;
    /* Now, since an fsync may come before the loop next writes. */
    ipc_flush(ipc);
    return true;
}

/* send_message has flushed, so whatever is queued did not fit in the kernel's buffer. */
static bool is_congested(void *owner, const char *name)
{
    const struct ipc *ipc = links_ipc(owner, name, LINK_KIND_RAFT);

    return ipc && stream_queued(ipc_stream(ipc));
}

static uint64_t random_number(void)
{
    uint64_t number;

    arc4random_buf(&number, sizeof number);
    return number;
}

static void start_replica(struct cluster *cluster, struct journal *journal)
{
    /* Far enough from 0 that no leader seems to have been heard just now. */
    static const raft_time epoch = 1000000;

    cluster->replica = replica_new(
        cluster->identity.name, journal,
        &(struct replica_host){send_message, is_congested, view_follow_kv, cluster}, random_number(), epoch);
    view_follow_kv(cluster);
}

static bool set_aside(const struct config *config, const struct error *cause, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = state_path(arena, config, STATE_JOURNAL);
    const char *aside = state_path(arena, config, STATE_DAMAGED);

    log_error("%s cannot be trusted, as %s. It is kept as %s, and this master will join its cluster again, "
              "which takes a majority of the others",
              path, cause->text, aside);

    bool ok =
        (rename(path, aside) == 0 || error_errno(err, "cannot move %s", path)) && sync_parent(path, err);

    arena_free(arena);
    return ok;
}

static bool resume_from(struct cluster *cluster, const char *path, struct bytes content, struct error *err)
{
    struct disk disk = journal_file_disk(cluster->journal_file);
    struct journal *journal = journal_open(&disk, content, err);

    if (!journal)
        return err->code == EBADMSG ? set_aside(cluster->config, err, err) : error_prefix(err, "%s", path);
    if (journal_last(journal))
        start_replica(cluster, journal);
    else
        journal_free(journal);
    return true;
}

bool state_resume(struct cluster *cluster, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = state_path(arena, cluster->config, STATE_JOURNAL);
    struct bytes content;
    bool ok = file_read(arena, path, &content, err) ? resume_from(cluster, path, content, err)
                                                    : err->code == ENOENT;

    arena_free(arena);
    return ok;
}

bool state_begin(struct cluster *cluster, const struct value *founders, struct error *err)
{
    const char *dir = state_path(cluster->arena, cluster->config, "");
    raft_id id = founders ? replica_founder_id(cluster->identity.name) : (random_number() >> 1 | 1);
    struct disk disk = journal_file_disk(cluster->journal_file);

    state_close(cluster);

    struct journal *journal =
        dir_make(dir, 0700, err) && sync_parent(dir, err) ? journal_create(&disk, id, err) : NULL;

    if (!journal || (founders && !replica_found(journal, founders, err))) {
        journal_free(journal);
        return false;
    }
    start_replica(cluster, journal);
    return true;
}

bool state_is_formed(const struct cluster *cluster)
{
    return cluster->replica && journal_last(cluster->replica->journal);
}

void state_give_up(struct cluster *cluster)
{
    struct error err = cluster->replica->failure;

    if (err.code == EBADMSG)
        set_aside(cluster->config, &cluster->replica->failure, &err);
    error_format_prefix(&err, "%s", state_path(cluster->arena, cluster->config, STATE_JOURNAL));
    worker_fail(cluster->worker, err.text);
}

void state_close(struct cluster *cluster)
{
    replica_free(cluster->replica);
    cluster->replica = NULL;
}
