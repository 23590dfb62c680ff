#include "transport/client/gate.h"

#include <errno.h>

#include "common/format/arguments.h"
#include "transport/ipc/ask.h"
#include "transport/ipc/frame.h"

/* The gate honours the ticket for as long as the connection that asked for it is open. */
static struct {
    struct arena *arena; /* NULL until this process has entered */
    struct ipc_question *connection;
    const struct value *login; /* what it entered with */
    const struct value *credentials;
} entry;

static struct value *with_credentials(struct arena *arena, const struct value *credentials,
                                      const struct value *body)
{
    struct value *whole = gate_credentials_pack(arena, &(struct gate_credentials){credentials});

    if (body)
        map_update(whole, body);
    return whole;
}

static struct value *explained(struct value *result, struct error *err)
{
    if (!result && ipc_nobody_listens(err))
        error_format_prefix(err, "the master is not running");
    else if (!result && err->code == EACCES)
        error_format_prefix(err, "only root and the master's own user can command a master that has neither "
                                 "publisher_acl nor external_auth");
    return result;
}

struct value *gate_ask_with(struct arena *arena, const struct config *config, const char *op,
                            const struct value *credentials, const struct value *body, struct error *err)
{
    return explained(ipc_ask(arena, config, ENDPOINT_GATE, op, with_credentials(arena, credentials, body),
                             config->publish_timeout, err),
                     err);
}

bool gate_enter(const struct config *config, const struct value *credentials, struct error *err)
{
    struct arena *arena = arena_new();
    struct ipc_question *question =
        ipc_ask_begin(arena, config, ENDPOINT_GATE, "enter", with_credentials(arena, credentials, NULL),
                      config->publish_timeout, err);
    const struct value *ticket = explained(question ? ipc_ask_hold(question, err) : NULL, err);

    if (!ticket) {
        arena_free(arena);
        return false;
    }
    entry.login = value_copy(arena, credentials);
    gate_leave();
    entry.arena = arena;
    entry.connection = question;
    entry.credentials = ticket;
    return true;
}

/* A restarted gate does not know the earlier gate's tickets. */
static bool stay_entered(const struct config *config, struct error *err)
{
    return !ipc_has_hung_up(entry.connection) || gate_enter(config, entry.login, err);
}

void gate_leave(void)
{
    arena_free(entry.arena);
    entry.arena = NULL;
}

bool gate_is_entered(void)
{
    return entry.arena != NULL;
}

const struct value *gate_caller_name(void)
{
    return map_get(entry.credentials, "name");
}

struct value *gate_ask(struct arena *arena, const struct config *config, const char *op,
                       const struct value *body, double timeout, struct error *err)
{
    if (!stay_entered(config, err))
        return NULL;
    return explained(ipc_ask(arena, config, ENDPOINT_GATE, op,
                             with_credentials(arena, entry.credentials, body), timeout, err),
                     err);
}

struct event_listener *gate_follow(struct ev_loop *loop, const struct config *config,
                                   const struct event_listener_events *events, void *owner, struct error *err)
{
    if (!stay_entered(config, err))
        return NULL;

    struct arena *arena = arena_new();
    struct buffer frame = {0};

    frame_write_call(&frame, "follow", with_credentials(arena, entry.credentials, NULL), 0);

    int fd = ipc_send_frames(endpoint_path(arena, config, ENDPOINT_GATE), buffer_bytes(&frame),
                             config->publish_timeout, err);

    buffer_free(&frame);
    arena_free(arena);
    return fd == -1 ? NULL : event_listener_on(loop, fd, events, owner);
}

struct value *gate_call(struct arena *arena, const struct config *config, const struct master_call *call,
                        double timeout, struct error *err)
{
    return gate_ask(arena, config, "call", master_call_pack(arena, call), timeout, err);
}

struct value *master_call_arguments(struct arena *arena, const struct value *low)
{
    static const char *const reserved[] = {CREDENTIAL_KEYS, "arg",         "client", "cmd",
                                           "fun",           "full_return", "key",    "kwarg",
                                           "print_event",   "timeout",     "user"};
    const struct value *given = map_get(low, "arg");
    struct value *words = value_list(arena);
    struct value *keywords = value_map(arena);

    if (value_is(given, VALUE_LIST))
        list_extend(words, given);
    else if (!value_is_none(given))
        list_append(words, given);
    map_update(keywords, low);
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        map_remove(keywords, reserved[i]);
    if (value_is(map_get(low, "kwarg"), VALUE_MAP))
        map_update(keywords, map_get(low, "kwarg"));
    return arguments_join(arena, arguments_parse(arena, words, NULL), keywords);
}
