#include "workers/cluster/link.h"

#include <bsd/string.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/log.h"
#include "crypto/digest.h"
#include "crypto/tunnel.h"
#include "transport/io/stream.h"
#include "workers/cluster/join.h"
#include "workers/cluster/log_limited.h"
#include "workers/cluster/peers.h"

static const double PING_SECONDS = 0.5;
/* For a whole handshake too. */
static const double SILENCE_SECONDS = 5;

enum {
    LARGEST_UNAUTHENTICATED = 16 * 1024,
    MOST_UNAUTHENTICATED = 64,
};

void link_close(struct peer_link *link, const char *why)
{
    link->is_explained = true;
    link->is_open = false;
    if (ipc_stream(link->ipc))
        stream_abort(ipc_stream(link->ipc), why);
}

static void link_free(struct peer_link *link)
{
    TAILQ_REMOVE(&link->cluster->links, link, link);
    link->is_open = false;
    link->is_explained = true;
    ipc_free(link->ipc);
    tunnel_free(link->tunnel);
    arena_free(link->arena);
}

static void on_gone(void *context)
{
    struct peer_link *link = context;

    if (link->is_open)
        log_info("A connection to the member %s has ended", link->hello.name);
    else if (!link->is_explained && !link->dialled)
        log_limited(link->cluster,
                    "A connection to the cluster's port from %s ended without showing whose it is",
                    link->address);
    link->is_open = false;
    peers_note_closed(link);
    link_free(link);
}

static void seal(void *owner, struct buffer *out, size_t start)
{
    tunnel_seal(((struct peer_link *)owner)->tunnel, out, start);
}

static bool open_sealed(void *owner, struct bytes sealed, struct buffer *plain)
{
    return tunnel_open(((struct peer_link *)owner)->tunnel, sealed, plain);
}

static void log_refusal(struct peer_link *link, const char *why)
{
    link->cluster->refused++;
    link->is_explained = true;
    log_limited(link->cluster, "Refused the master %s at %s: %s",
                link->hello.name ? link->hello.name : "without a name", link->address, why);
}

/* What has been queued, such as the reason, goes out first. */
static void hang_up(struct peer_link *link)
{
    ipc_flush(link->ipc);
    link_close(link, "it was refused");
}

static bool agree(struct peer_link *link, struct error *err)
{
    const struct bytes *hello = link->dialled ? &link->own_hello : &link->hello.packed;
    const struct bytes *answer = link->dialled ? &link->hello.packed : &link->own_hello;

    link->transcript = bytes_of(arena_printf(link->arena, "%s%s", digest_sha256_hex(link->arena, *hello),
                                             digest_sha256_hex(link->arena, *answer)));
    return tunnel_agree(link->tunnel, link->hello.token, link->transcript, link->dialled) ||
           error_set(err, "its token is no X25519 key");
}

static struct value *own_proof(const struct peer_link *link)
{
    struct value *body = value_map(link->arena);
    struct bytes proof = hello_proof(link->arena, link->cluster->config, link->transcript, link->dialled);

    map_set(body, "proof", value_bytes(link->arena, proof));
    return body;
}

static enum hello_result check_proof(const struct peer_link *link, const struct value *body,
                                     struct error *err)
{
    struct bytes expected = hello_proof(link->arena, link->cluster->config, link->transcript, !link->dialled);

    return hello_check(link->cluster, &link->hello, value_content(map_get(body, "proof")), expected, err);
}

static void conclude(struct peer_link *link, enum hello_result result, const char *why)
{
    if (result == HELLO_ACCEPTED) {
        ipc_configure(link->ipc, &(struct ipc_settings){&peer_service, 0, seal, open_sealed});
        link->is_open = true;
        peers_note_opened(link);
        return;
    }
    log_refusal(link, why);
    hang_up(link);
    if (result == HELLO_OTHER_CLUSTER && !link->cluster->identity.incarnation)
        worker_stop_daemon(link->cluster->worker, EXIT_FAILURE, why);
}

static void serve_prove(void *owner, struct ipc_request *request)
{
    struct peer_link *link = owner;
    struct error err;
    enum hello_result result = check_proof(link, request->body, &err);
    /* A founder with another cluster key gets the proof, so that it can see the mismatch for itself. */
    bool is_trusted = result == HELLO_ACCEPTED || result == HELLO_OTHER_CLUSTER;
    struct value *reply = is_trusted ? own_proof(link) : value_map(link->arena);

    if (!is_trusted)
        map_set_text(reply, result == HELLO_REMOVED ? "removed" : "refused", err.text);
    ipc_reply(request, reply);
    conclude(link, result, err.text);
}

/* Only for the log's sake: a replay cannot answer this end's own token. */
static bool is_fresh(struct cluster *cluster, struct bytes token, struct error *err)
{
    uint64_t hash = bytes_hash(token);

    for (size_t i = 0; i < REMEMBERED_TOKENS; i++) {
        if (cluster->tokens[i] == hash)
            return error_set(err, "its token has been used before, so the message is a replay");
    }
    cluster->tokens[cluster->token_count++ % REMEMBERED_TOKENS] = hash;
    return true;
}

static bool is_self(const struct peer_link *link)
{
    return strcmp(link->hello.pub, link->cluster->identity.pub) == 0 &&
           strcmp(link->hello.name, link->cluster->identity.name) == 0;
}

static struct value *introduce(struct peer_link *link, struct bytes answering)
{
    link->tunnel = tunnel_new();

    struct value *message =
        hello_write(link->arena, link->cluster, link->link_kind, tunnel_token(link->tunnel), answering);

    link->own_hello = map_get(message, "card")->text;
    return message;
}

static void serve_hello(void *owner, struct ipc_request *request)
{
    static const struct ipc_op ops[] = {{"prove", serve_prove}, {0}};
    static const struct ipc_service proving = {ops};
    struct peer_link *link = owner;
    struct cluster *cluster = link->cluster;
    struct error err;
    bool ok =
        hello_read(link->arena, cluster, request->body, BYTES(""), &link->hello, &err) &&
        is_fresh(cluster, link->hello.token, &err) &&
        (!cluster->progress.is_removed || error_set(&err, "%s has left the cluster", cluster->identity.name));

    link->link_kind = link->hello.link_kind;

    const struct value *answer = ok ? introduce(link, link->hello.packed) : NULL;

    if (!answer || !agree(link, &err)) {
        ipc_refuse(request, "%s", err.text);
        conclude(link, HELLO_UNKNOWN, err.text);
        return;
    }
    link->is_explained = is_self(link);
    ipc_reply(request, answer);
    ipc_configure(link->ipc, &(struct ipc_settings){&proving, LARGEST_UNAUTHENTICATED, seal, open_sealed});
}

/* Whether the call failed, or the other end said no in the clear. */
static bool close_on_failure(struct peer_link *link, const char *failure)
{
    if (!failure)
        return false;
    if (ipc_is_connected(link->ipc) && !link->is_explained)
        log_limited(link->cluster, "The master %s refuses this one: %s", link->dialled->name, failure);
    else if (!link->is_explained)
        log_debug("Cannot reach the master %s: %s", link->dialled->name, failure);
    link_close(link, "it refused");
    return true;
}

static void on_proved(void *context, const struct value *reply, const char *failure)
{
    struct peer_link *link = context;
    const char *removal = map_cstring(reply, "removed");
    struct error err;

    if (close_on_failure(link, failure) || close_on_failure(link, map_cstring(reply, "refused")))
        return;

    enum hello_result result = check_proof(link, reply, &err);

    if (removal && result == HELLO_ACCEPTED)
        join_note_removed(link->cluster);
    else if (!close_on_failure(link, removal))
        conclude(link, result, err.text);
}

static void on_answered(void *context, const struct value *answer, const char *failure)
{
    struct peer_link *link = context;
    struct error err;

    if (close_on_failure(link, failure))
        return;
    if (!hello_read(link->arena, link->cluster, answer, link->own_hello, &link->hello, &err) ||
        !agree(link, &err)) {
        conclude(link, HELLO_UNKNOWN, err.text);
    } else if (is_self(link)) {
        link->dialled->is_self = true;
        link_close(link, "it is this master");
    } else {
        ipc_configure(link->ipc, &(struct ipc_settings){NULL, LARGEST_UNAUTHENTICATED, seal, open_sealed});
        ipc_call(link->ipc, "prove", own_proof(link), on_proved, link);
    }
}

static struct peer_link *link_new(struct cluster *cluster, int fd, const struct ipc_service *service)
{
    struct arena *arena = arena_new();
    struct peer_link *link = arena_alloc(arena, sizeof *link);

    *link = (struct peer_link){.cluster = cluster, .arena = arena, .heard_at = clock_steady()};
    socket_tune(fd, cluster->config);
    link->ipc = ipc_new(cluster->loop, fd, NULL, link);
    ipc_configure(link->ipc, &(struct ipc_settings){service, LARGEST_UNAUTHENTICATED});
    ipc_when_gone(link->ipc, on_gone, link);
    TAILQ_INSERT_TAIL(&cluster->links, link, link);
    return link;
}

void link_dial(struct cluster *cluster, struct peer *peer, enum link_kind link_kind, int fd,
               const char *address)
{
    struct peer_link *link = link_new(cluster, fd, NULL);

    link->dialled = peer;
    link->link_kind = link_kind;
    strlcpy(link->address, address, sizeof link->address);
    ipc_call(link->ipc, "hello", introduce(link, BYTES("")), on_answered, link);
}

static void limit_unauthenticated(struct cluster *cluster)
{
    struct peer_link *oldest = NULL;
    struct peer_link *link;
    size_t count = 0;

    TAILQ_FOREACH(link, &cluster->links, link) {
        if (link->is_open || link->dialled || link->is_explained)
            continue;
        oldest = oldest ? oldest : link;
        count++;
    }
    if (count >= MOST_UNAUTHENTICATED)
        link_close(oldest, "too many connections have not shown whose they are");
}

static void on_accepted(void *owner, int fd)
{
    static const struct ipc_op ops[] = {{"hello", serve_hello}, {0}};
    static const struct ipc_service awaiting_hello = {ops};

    limit_unauthenticated(owner);
    socket_peer_address(fd, link_new(owner, fd, &awaiting_hello)->address);
}

const struct listener_events link_listener_events = {on_accepted};

struct peer_link *links_find(const struct cluster *cluster, const char *name, enum link_kind link_kind)
{
    struct peer_link *link;

    TAILQ_FOREACH(link, &cluster->links, link) {
        if (link->is_open && link->link_kind == link_kind && strcmp(link->hello.name, name) == 0 &&
            ipc_is_connected(link->ipc))
            break;
    }
    return link;
}

struct ipc *links_ipc(const struct cluster *cluster, const char *name, enum link_kind link_kind)
{
    const struct peer_link *link = links_find(cluster, name, link_kind);

    return link ? link->ipc : NULL;
}

void links_close(struct cluster *cluster, const char *name, const char *why)
{
    struct peer_link *link;

    TAILQ_FOREACH(link, &cluster->links, link) {
        if (!name || (link->hello.name && strcmp(link->hello.name, name) == 0))
            link_close(link, why);
    }
}

void links_tick(struct cluster *cluster)
{
    double now = clock_steady();
    struct peer_link *link;

    TAILQ_FOREACH(link, &cluster->links, link) {
        uint64_t signs = link->is_open ? stream_signs_of_life(ipc_stream(link->ipc)) : link->signs_of_life;

        if (signs != link->signs_of_life) {
            link->signs_of_life = signs;
            link->heard_at = now;
            peers_get(cluster, link->hello.name)->heard_at = now;
        }
        if (now > link->heard_at + SILENCE_SECONDS) {
            stream_abort(ipc_stream(link->ipc), "it has fallen silent");
        } else if (link->is_open && now > link->pinged_at + PING_SECONDS) {
            link->pinged_at = now;
            ipc_tell(link->ipc, "ping", NULL);
        }
    }
}

void links_free(struct cluster *cluster)
{
    struct peer_link *link;
    struct peer_link *next;

    links_close(cluster, NULL, "the master is stopping");
    TAILQ_FOREACH_SAFE(link, &cluster->links, link, next)
        link_free(link);
}
