/* A request handler: it takes requests from the router, and holds the master's private key. */
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/config/cluster.h"
#include "crypto/keypair.h"
#include "crypto/tls.h"
#include "fileserver/backends/git/pillar.h"
#include "fileserver/server.h"
#include "store/jid.h"
#include "store/pki/keys.h"
#include "transport/rpc/cluster.h"
#include "transport/rpc/publisher.h"
#include "transport/rpc/store.h"
#include "workers/request/authenticate.h"
#include "workers/request/files.h"
#include "workers/request/slow.h"
#include "workers/request/table.h"
#include "workers/workers.h"

enum {
    FEWEST_HANDLERS = 2,
    /* Bytes of replies. A hundred small requests can ask for a megabyte each. */
    MOST_UNSENT = 2 << 20,
};

struct handler_worker {
    struct handler handler;
    struct ipc *dispatcher;
};

size_t request_handler_count(const struct config *config)
{
    if (config->worker_threads < FEWEST_HANDLERS)
        return FEWEST_HANDLERS;
    return config->worker_threads < JID_MAKERS ? config->worker_threads : JID_MAKERS;
}

static bool ensure_pair(const struct config *config, const char *name, struct error *err)
{
    struct rsa_key *key = keypair_ensure(config->pki_dir, name, config->keysize, err);

    rsa_free(key);
    return key != NULL;
}

static bool check_file_options(const struct config *config, struct error *err)
{
    struct arena *arena = arena_new();
    struct git_remote *remotes;
    bool ok = fileserver_new(arena, config, NULL, err) && git_pillar_remotes(arena, config, &remotes, err);

    arena_free(arena);
    return ok;
}

bool master_prepare(const struct config *config, struct error *err)
{
    bool signs = config->master_sign_pubkey && !config->master_use_pubkey_signature;

    return tls_check(config, err) && check_file_options(config, err) && keys_make_dirs(config, err) &&
           ensure_pair(config, "master", err) &&
           (!signs || ensure_pair(config, config->master_sign_key_name, err)) && secrets_create(config, err);
}

/* On first use, so that a handler that is never needed stays small. */
static bool load_master_key(struct handler *handler, struct error *err)
{
    const struct config *config = handler->config;

    if (config->cluster_id && !secrets_exist(config))
        return refusal_set(err, REFUSAL_UNAVAILABLE,
                           "this master is not ready: it is no member of the cluster %s, or is catching up",
                           config->cluster_id);
    if (handler->master_key)
        return true;
    if (config->cluster_id)
        handler->master_key = keypair_read_private(
            path_join(config->arena, config_keys_dir(config), "cluster.pem"), config->cluster_key_pass, err);
    else
        handler->master_key = keypair_load(config->pki_dir, "master", err);
    if (handler->master_key)
        handler->master_pem = rsa_public_pem(config->arena, handler->master_key);
    return handler->master_key != NULL;
}

static void serve(struct handler_worker *process, struct ipc_request *routed, bool is_local)
{
    struct request *request = arena_alloc(routed->arena, sizeof *request);
    struct error err;

    *request = (struct request){&process->handler, routed->arena, .routed = routed, .is_local = is_local};
    if (!handler_request_receive(routed, &request->routing))
        return;
    config_hold(process->handler.config, request->arena);
    request->address = request->routing.address ? request->routing.address : "";
    request->load = (struct value *)request->routing.load; /* this request's own copy */
    if (!load_master_key(&process->handler, &err)) {
        request->refusal = err.code;
        request_retry(request, NULL, "%s", err.text);
    } else if (!is_local && !authenticate_message(request, value_content(request->routing.message), &err)) {
        request_refuse(request, "%s", err.text);
    } else {
        table_serve(request);
    }
    log_about(NULL, NULL);
}

static void serve_remote(void *owner, struct ipc_request *routed)
{
    serve(owner, routed, false);
}

static void serve_local(void *owner, struct ipc_request *routed)
{
    serve(owner, routed, true);
}

static void join_router(struct handler_worker *process)
{
    ipc_tell(process->dispatcher, "join",
             &(struct value){VALUE_INT, .integer = (int64_t)process->handler.worker->index});
}

/* The supervisor holds the router's socket, so the next router finds this handler waiting. */
static void on_router_gone(void *owner, struct ipc *closed)
{
    struct handler_worker *process = owner;

    join_router(process);
    if (!ipc_is_connected(closed))
        worker_fail(process->handler.worker, "the router's socket has gone from sock_dir");
}

static void on_reload(void *context)
{
    struct handler *handler = context;

    files_reloaded(handler->files);
}

bool request_main(struct worker *self, struct error *err)
{
    static const struct ipc_op ops[] = {{"remote", serve_remote}, {"local", serve_local}, {0}};
    static const struct ipc_service service = {ops, on_router_gone};
    struct handler_worker process = {{self, self->config}};
    struct handler *handler = &process.handler;

    handler->router = ipc_dial(self->loop, self->config, ENDPOINT_ROUTER, NULL, NULL);
    handler->store = store_dial(self->loop, self->config);
    handler->publishers = publisher_dial(self->loop, self->config);
    handler->gate = ipc_dial(self->loop, self->config, ENDPOINT_GATE, NULL, NULL);
    handler->cluster = cluster_dial(self->loop, self->config);
    /* One connection where they are the same, so that a sign-in is heard of before the next job. */
    handler->own_publisher = handler->cluster
                                 ? ipc_dial(self->loop, self->config, ENDPOINT_PUBLISHER, NULL, NULL)
                                 : handler->publishers;
    handler->events = worker_event_sender_new(self);
    worker_report_total(self, "refused", &handler->refused);
    handler->slow = slow_queues_new(self);
    handler->files = files_new(self->config);
    worker_on_reload(self, on_reload, handler);
    process.dispatcher = ipc_dial(self->loop, self->config, ENDPOINT_HANDLERS, &service, &process);
    ipc_configure(process.dispatcher, &(struct ipc_settings){&service, .most_unsent = MOST_UNSENT});
    join_router(&process);

    bool ok = worker_run(self, err);

    /* First, so that the router gives the open requests to another handler. */
    ipc_free(process.dispatcher);
    slow_queues_free(handler->slow);
    files_free(handler->files);
    ipc_free(handler->gate);
    ipc_free(handler->store);
    ipc_free(handler->cluster);
    if (handler->own_publisher != handler->publishers)
        ipc_free(handler->own_publisher);
    ipc_free(handler->publishers);
    ipc_free(handler->router);
    event_sender_free(handler->events);
    rsa_free(handler->master_key);
    buffer_free(&handler->signed_aes_hash);
    buffer_free(&handler->aes_signature);
    return ok;
}
