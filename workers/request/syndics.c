#include "workers/request/syndics.h"

#include <errno.h>

#include "common/base/log.h"
#include "common/config/identity.h"
#include "common/pattern/glob.h"
#include "common/value/print.h"
#include "store/jid.h"
#include "store/pki/keys.h"
#include "store/pki/syndics.h"
#include "store/resources.h"
#include "transport/rpc/store.h"
#include "workers/request/returns.h"
#include "workers/request/table.h"

struct return_batch {
    struct request *request;
    size_t unstored;
    const char *failure;
};

void syndic_note(const struct request *request)
{
    struct error err;

    if (request->handler->config->order_masters && !syndics_note(request->handler->config, request->id, &err))
        log_error("Commands will take the syndic %s for a silent minion: %s", request->id, err.text);
}

bool syndic_speaks_for(const struct request *request, const char *id)
{
    const struct config *config = request->handler->config;
    struct bytes pem;
    struct error err;

    if (strcmp(id, request->id) == 0)
        return true;
    return identity_valid(bytes_of(id)) && !keys_read(request->arena, config, KEY_ACCEPTED, id, &pem, &err) &&
           err.code == ENOENT && value_is(resources_manager(request->arena, config, id, &err), VALUE_NULL);
}

void syndic_note_job(const struct request *request, const char *tag, const struct value *data)
{
    struct store_save_job record = {.minions = map_get(data, "minions")};

    if (!request->handler->config->job_cache || !glob_matches(BYTES("*salt/job/*/new"), bytes_of(tag)) ||
        !jid_valid(value_content(map_get(data, "jid"))) || !value_is(record.minions, VALUE_LIST))
        return;
    record.job = MAP_PICK(request->arena, data, "jid", "fun", "arg", "tgt", "tgt_type", "user");
    store_save_job_tell(request->handler->store, &record);
}

static void on_filed(void *context, const struct value *stored UNUSED, const char *failure)
{
    struct return_batch *batch = context;

    if (failure)
        batch->failure = arena_copy(batch->request->arena, bytes_of(failure));
    if (--batch->unstored)
        return;
    if (batch->failure)
        request_retry(batch->request, batch->request->handler->store, "returns were not stored: %s",
                      batch->failure);
    else
        request_answer(batch->request, NULL);
}

static void file_one(struct return_batch *batch, const struct value *job, struct entry result)
{
    struct request *request = batch->request;
    struct value *load = MAP_PICK(request->arena, job, "jid", "fun", "master_id", "out");

    if (!value_cstring(result.key) || !map_get(result.value, "return") ||
        !syndic_speaks_for(request, value_cstring(result.key))) {
        log_warning("Dropped a return that the syndic %s gave for %.200s: it is malformed, or that id is "
                    "this master's own",
                    request->id, value_repr(request->arena, result.key));
        request->handler->refused++;
        return;
    }
    map_update(load, MAP_PICK(request->arena, result.value, "return", "retcode", "success", "out", "fun_args",
                              "user", "metadata"));
    map_set_text(load, "cmd", "_return");
    map_set(load, "id", result.key);
    batch->unstored++;
    returns_store(request, load, on_filed, batch);
}

/* {jid, fun, return: {minion: result}} */
static void file_job(struct return_batch *batch, const struct value *job)
{
    const struct value *results = map_get(job, "return");

    for (size_t i = 0;
         jid_valid(value_content(map_get(job, "jid"))) && value_is(results, VALUE_MAP) && i < results->count;
         i++)
        file_one(batch, job, results->entries[i]);
}

static void serve_syndic_return(struct request *request)
{
    const struct value *jobs = map_get(request->load, "load");
    struct return_batch *batch = arena_alloc(request->arena, sizeof *batch);
    const char *problem = request->handler->config->order_masters
                              ? returns_check_signature(request)
                              : "it is a syndic's, and order_masters is not set";

    if (problem) {
        returns_drop(request, problem);
        return;
    }
    *batch = (struct return_batch){request, 1};
    syndic_note(request);
    if (!value_is(jobs, VALUE_LIST))
        file_job(batch, request->load);
    for (size_t i = 0; value_is(jobs, VALUE_LIST) && i < jobs->count; i++)
        file_job(batch, jobs->items[i]);
    on_filed(batch, value_null(), NULL);
}

const struct request_kind syndic_requests[] = {
    {"_syndic_return", SENDER_MINION, serve_syndic_return, NO_FIELDS},
    {0},
};
