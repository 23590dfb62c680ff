/* A minion's pillar. The request is also how its grains reach the master. */
#include "pillar/pillar.h"

#include "common/base/log.h"
#include "modules/modules.h"
#include "store/minions.h"
#include "store/usual_pillar.h"
#include "transport/rpc/store.h"
#include "workers/request/files.h"
#include "workers/request/slow.h"
#include "workers/request/table.h"

enum {
    MOST_OPEN = ROUTING_PILLARS / 2,
};

static const double LONGEST_COMPILE = 600;

/* Under a key of its own, with that key and the nonce inside the master's signature. */
static struct value *wrap(const struct request *request, const struct value *pillar, struct error *err)
{
    struct arena *arena = request->arena;
    struct rsa_key *minion_key = rsa_from_public_pem(request->minion_pem, err);
    if (!minion_key)
        return NULL;

    struct value *content = value_map(arena);
    struct value *signed_part = value_map(arena);
    struct value *reply = value_map(arena);
    struct secret key;

    secret_generate(&key);
    map_set(reply, "key", value_bytes(arena, rsa_wrap(arena, minion_key, request->encryption_hash, &key)));
    map_set(content, "key", map_get(reply, "key"));
    map_set(content, "pillar", pillar);
    map_set(content, "nonce", value_string(arena, request->nonce));

    struct bytes data = msgpack_pack(arena, content);

    map_set(signed_part, "data", value_bytes(arena, data));
    map_set(signed_part, "sig",
            value_bytes(arena, rsa_sign(arena, request->handler->master_key, request->signing_hash, data)));
    map_set(reply, "pillar", value_bytes(arena, envelope_seal(arena, &key, signed_part, BYTES(""))));
    WIPE(key);
    rsa_free(minion_key);
    return reply;
}

struct pillar_reply {
    struct request *request;
    const struct value *reply; /* or NULL, for the reason in `err` */
    struct error err;
};

static void deliver(const struct pillar_reply *answer)
{
    if (answer->reply)
        request_answer_as_is(answer->request, answer->reply);
    else
        request_fail(answer->request, "its pillar: %s", answer->err.text);
}

/* The minion hears only now, so that by its start event it can be targeted by its grains. */
static void on_data_stored(void *context, const struct value *stored, const char *failure)
{
    const struct pillar_reply *answer = context;
    struct request *request = answer->request;
    struct value *event = value_map(request->arena);

    /* A store that cannot write withholds no pillar, but one that has been replaced gets the grains. */
    if (!stored && !ipc_is_connected(request->handler->store) && !request_is_repeat(request)) {
        request_retry(request, request->handler->store, "grains were not stored: %s", failure);
        return;
    }
    map_set_text(event, "Minion data cache refresh", request->id);
    if (stored && request->handler->config->minion_data_cache_events)
        event_send(request->handler->events, arena_printf(request->arena, "minion/refresh/%s", request->id),
                   event);
    deliver(answer);
}

/* The store knows whether the environments are the minion's usual ones (store/usual_pillar.h). */
static void store_minion_data(struct pillar_reply *answer, const struct value *pillar)
{
    struct request *request = answer->request;
    struct pillar_request asked = pillar_request_read(request->id, request->load);
    bool is_plain = !asked.override && !asked.ext;

    asked = pillar_request_resolved(request->handler->config, &asked);

    struct store_save_minion data = {
        .id = request->id,
        .grains = map_get(request->load, "grains"),
        .pillar = is_plain && !map_get(pillar, "_errors") ? pillar : value_null(),
        .environments = is_plain ? pillar_request_environments(request->arena, &asked) : NULL,
        .is_usual = asked.is_usual ? value_bool(true) : map_get(request->load, "is_usual"),
    };

    request_report_stage(request, STAGE_LEFT_TASK_QUEUE);
    store_save_minion_send(request->handler->store, &data, on_data_stored, answer);
    ipc_flush(request->handler->store);
}

/* The store commits while this handler signs. */
static void on_compiled(struct request *request, const struct value *pillar, const char *failure)
{
    struct pillar_reply *answer = arena_alloc(request->arena, sizeof *answer);
    bool is_cached =
        request->handler->config->minion_data_cache && !value_truthy(map_get(request->load, "lacks_grains"));

    if (!pillar) {
        request_fail(request, "its pillar: %s", failure);
        return;
    }
    answer->request = request;
    if (is_cached)
        store_minion_data(answer, pillar);
    answer->reply = wrap(request, pillar, &answer->err);
    if (!is_cached)
        deliver(answer);
}

/* NULL if there is none, or if the request is for another pillar than the minion's usual one. */
static struct value *last_good(const struct request *request, struct arena *arena,
                               const struct pillar_request *wanted)
{
    if (wanted->override || wanted->ext)
        return NULL;

    struct error err;
    struct database *database = database_open_to_read(request->handler->config, &err);
    const struct value *usual =
        database ? usual_pillar_environments(database, arena, request->id, &err) : NULL;
    struct pillar_request resolved = pillar_request_resolved(request->handler->config, wanted);
    struct target_subject known = {0};

    if (!usual || !minions_subject(database, arena, request->id, &known, &err))
        log_error("Cannot read the last good pillar of %s: %s", request->id, err.text);
    database_close(database);
    return known.pillar && (wanted->is_usual ||
                            usual_pillar_is_of(usual, pillar_request_environments(arena, &resolved)))
               ? value_copy(arena, known.pillar)
               : NULL;
}

/* Runs in a child. */
static struct value *compile(const struct request *request, struct arena *arena, struct error *err UNUSED)
{
    struct pillar_request wanted = pillar_request_read(request->id, request->load);
    struct value *pillar = pillar_compile(arena, request->handler->config, &exec_registry, &wanted);
    /*
     * Brine's minion asks for it, in case it has restarted. Salt's keeps whatever it is given, and its start
     * cannot be told from a state run, which the errors stop.
     */
    bool asks = value_truthy(map_get(request->load, PILLAR_LAST_GOOD));
    bool is_salt = !map_get(request->load, "is_usual");
    struct value *good =
        map_get(pillar, "_errors") && (asks || is_salt) ? last_good(request, arena, &wanted) : NULL;

    if (good && asks)
        map_set(pillar, PILLAR_LAST_GOOD, good);
    else if (good)
        map_set(good, "_errors", map_get(pillar, "_errors"));
    return good && !asks ? good : pillar;
}

static void on_checked_out(struct request *request, const struct value *result, const char *failure)
{
    if (result)
        slow_run(request, SLOW_PILLAR, LONGEST_COMPILE, compile, on_compiled);
    else
        on_compiled(request, NULL, failure);
}

static void count_closed(void *context)
{
    struct handler *handler = context;

    handler->open_pillars--;
}

/* Unpacked grains are large, and each fork costs in proportion to what the handler holds. */
static void serve_pillar(struct request *request)
{
    if (request->handler->open_pillars >= MOST_OPEN && request_defer(request))
        return;
    request->handler->open_pillars++;
    arena_defer(request->arena, count_closed, request->handler);
    map_set_text(map_get(request->load, "grains"), "id", request->id);
    files_check_out_pillar(request, on_checked_out);
}

const struct request_kind pillar_requests[] = {
    {"_pillar", SENDER_MINION, serve_pillar,
     FIELDS(NEEDS("grains", FIELD_MAP), TAKES("saltenv", FIELD_TEXT), TAKES("pillarenv", FIELD_TEXT),
            TAKES("pillar_override", FIELD_MAP), TAKES("extra_minion_data", FIELD_MAP),
            TAKES("ext", FIELD_MAP))},
    {0},
};
