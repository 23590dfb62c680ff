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
    LARGEST_FROM_STRANGER = 16 * 1024,
    MOST_STRANGERS = 64,
};

void link_close(struct link *link, const char *why)
{
    link->is_explained = true;
    link->is_open = false;
    if (ipc_stream(link->ipc))
        stream_abort(ipc_stream(link->ipc), why);
}

static void link_free(struct link *link)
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
    struct link *link = context;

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
    tunnel_seal(((struct link *)owner)->tunnel, out, start);
}

static bool open_sealed(void *owner, struct bytes sealed, struct buffer *plain)
{
    return tunnel_open(((struct link *)owner)->tunnel, sealed, plain);
}

static void log_refusal(struct link *link, const char *why)
{
    link->cluster->refused++;
    link->is_explained = true;
    log_limited(link->cluster, "Refused the master %s at %s: %s",
                link->hello.name ? link->hello.name : "without a name", link->address, why);
}

/* What has been queued, such as the reason, goes out first. */
static void hang_up(struct link *link)
{
    ipc_flush(link->ipc);
    link_close(link, "it was refused");
}

static bool agree(struct link *link, struct error *err)
{
    const struct bytes *hello = link->dialled ? &link->own_hello : &link->hello.packed;
    const struct bytes *answer = link->dialled ? &link->hello.packed : &link->own_hello;

    link->transcript = bytes_of(arena_printf(link->arena, "%s%s", digest_sha256_hex(link->arena, *hello),
                                             digest_sha256_hex(link->arena, *answer)));
    return tunnel_agree(link->tunnel, link->hello.token, link->transcript, link->dialled) ||
           error_set(err, "its token is no X25519 key");
}

static struct value *own_proof(const struct link *link)
{
    struct value *body = value_map(link->arena);
    struct bytes proof = hello_proof(link->arena, link->cluster->config, link->transcript, link->dialled);

    map_set(body, "proof", value_bytes(link->arena, proof));
    return body;
}

static enum hello_result judge(const struct link *link, const struct value *body, struct error *err)
{
    struct bytes expected = hello_proof(link->arena, link->cluster->config, link->transcript, !link->dialled);

    return hello_check(link->cluster, &link->hello, value_content(map_get(body, "proof")), expected, err);
}

static void conclude(struct link *link, enum hello_result hello_result, const char *why)
{
    if (hello_result == HELLO_ACCEPTED) {
        ipc_set_terms(link->ipc, &(struct ipc_terms){&peer_service, 0, seal, open_sealed});
        link->is_open = true;
        peers_note_opened(link);
        return;
    }
    log_refusal(link, why);
    hang_up(link);
    if (hello_result == HELLO_OTHER_CLUSTER && !link->cluster->identity.birth)
        worker_stop_daemon(link->cluster->worker, EXIT_FAILURE, why);
}

static void serve_prove(void *owner, struct ipc_request *request)
{
    struct link *link = owner;
    struct error err;
    enum hello_result hello_result = judge(link, request->body, &err);
    /* A rival is let see that for itself. */
    bool is_trusted = hello_result == HELLO_ACCEPTED || hello_result == HELLO_OTHER_CLUSTER;
    struct value *reply = is_trusted ? own_proof(link) : value_map(link->arena);

    if (!is_trusted)
        map_set_text(reply, hello_result == HELLO_REMOVED ? "removed" : "refused", err.text);
    ipc_reply(request, reply);
    conclude(link, hello_result, err.text);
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

static bool is_self(const struct link *link)
{
    return strcmp(link->hello.pub, link->cluster->identity.pub) == 0 &&
           strcmp(link->hello.name, link->cluster->identity.name) == 0;
}

static struct value *introduce(struct link *link, struct bytes answering)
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
    struct link *link = owner;
    struct cluster *cluster = link->cluster;
    struct error err;
    bool ok = hello_read(link->arena, cluster, request->body, BYTES(""), &link->hello, &err) &&
              is_fresh(cluster, link->hello.token, &err) &&
              (!cluster->progress.is_expelled ||
               error_set(&err, "%s has left the cluster", cluster->identity.name));

    link->link_kind = link->hello.link_kind;

    const struct value *answer = ok ? introduce(link, link->hello.packed) : NULL;

    if (!answer || !agree(link, &err)) {
        ipc_refuse(request, "%s", err.text);
        conclude(link, HELLO_UNKNOWN, err.text);
        return;
    }
    link->is_explained = is_self(link);
    ipc_reply(request, answer);
    ipc_set_terms(link->ipc, &(struct ipc_terms){&proving, LARGEST_FROM_STRANGER, seal, open_sealed});
}

/* Whether the call failed, or the other end said no in the clear. */
static bool went_wrong(struct link *link, const char *failure)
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
    struct link *link = context;
    const char *removal = map_cstring(reply, "removed");
    struct error err;

    if (went_wrong(link, failure) || went_wrong(link, map_cstring(reply, "refused")))
        return;

    enum hello_result hello_result = judge(link, reply, &err);

    if (removal && hello_result == HELLO_ACCEPTED)
        join_expel(link->cluster);
    else if (!went_wrong(link, removal))
        conclude(link, hello_result, err.text);
}

static void on_answered(void *context, const struct value *answer, const char *failure)
{
    struct link *link = context;
    struct error err;

    if (went_wrong(link, failure))
        return;
    if (!hello_read(link->arena, link->cluster, answer, link->own_hello, &link->hello, &err) ||
        !agree(link, &err)) {
        conclude(link, HELLO_UNKNOWN, err.text);
    } else if (is_self(link)) {
        link->dialled->is_self = true;
        link_close(link, "it is this master");
    } else {
        ipc_set_terms(link->ipc, &(struct ipc_terms){NULL, LARGEST_FROM_STRANGER, seal, open_sealed});
        ipc_call(link->ipc, "prove", own_proof(link), on_proved, link);
    }
}

static struct link *link_new(struct cluster *cluster, int fd, const struct ipc_service *service)
{
    struct arena *arena = arena_new();
    struct link *link = arena_alloc(arena, sizeof *link);

    *link = (struct link){.cluster = cluster, .arena = arena, .heard_at = clock_steady()};
    socket_tune(fd, cluster->config);
    link->ipc = ipc_new(cluster->loop, fd, NULL, link);
    ipc_set_terms(link->ipc, &(struct ipc_terms){service, LARGEST_FROM_STRANGER});
    ipc_when_gone(link->ipc, on_gone, link);
    TAILQ_INSERT_TAIL(&cluster->links, link, link);
    return link;
}

void link_dial(struct cluster *cluster, struct peer *peer, enum link_kind link_kind, int fd,
               const char *address)
{
    struct link *link = link_new(cluster, fd, NULL);

    link->dialled = peer;
    link->link_kind = link_kind;
    strlcpy(link->address, address, sizeof link->address);
    ipc_call(link->ipc, "hello", introduce(link, BYTES("")), on_answered, link);
}

static void limit_strangers(struct cluster *cluster)
{
    struct link *oldest = NULL;
    struct link *link;
    size_t count = 0;

    TAILQ_FOREACH(link, &cluster->links, link) {
        if (link->is_open || link->dialled || link->is_explained)
            continue;
        oldest = oldest ? oldest : link;
        count++;
    }
    if (count >= MOST_STRANGERS)
        link_close(oldest, "too many connections have not shown whose they are");
}

static void on_accepted(void *owner, int fd)
{
    static const struct ipc_op ops[] = {{"hello", serve_hello}, {0}};
    static const struct ipc_service greeting = {ops};

    limit_strangers(owner);
    socket_peer_address(fd, link_new(owner, fd, &greeting)->address);
}

const struct listener_events link_arrivals = {on_accepted};

struct link *links_find(const struct cluster *cluster, const char *name, enum link_kind link_kind)
{
    struct link *link;

    TAILQ_FOREACH(link, &cluster->links, link) {
        if (link->is_open && link->link_kind == link_kind && strcmp(link->hello.name, name) == 0 &&
            ipc_is_connected(link->ipc))
            break;
    }
    return link;
}

struct ipc *links_ipc(const struct cluster *cluster, const char *name, enum link_kind link_kind)
{
    const struct link *link = links_find(cluster, name, link_kind);

    return link ? link->ipc : NULL;
}

void links_close(struct cluster *cluster, const char *name, const char *why)
{
    struct link *link;

    TAILQ_FOREACH(link, &cluster->links, link) {
        if (!name || (link->hello.name && strcmp(link->hello.name, name) == 0))
            link_close(link, why);
    }
}

void links_tick(struct cluster *cluster)
{
    double now = clock_steady();
    struct link *link;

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
    struct link *link;
    struct link *next;

    links_close(cluster, NULL, "the master is stopping");
    TAILQ_FOREACH_SAFE(link, &cluster->links, link, next)
        link_free(link);
}
