/* _master_opts and _master_tops, which a minion asks for before a state run. */
#include "fileserver/server.h"
#include "highstate/tops.h"
#include "modules/modules.h"
#include "render/master_tops.h"
#include "render/top.h"
#include "workers/request/files.h"
#include "workers/request/slow.h"
#include "workers/request/table.h"

enum {
    LONGEST_TOPS_SECONDS = 600,
};

/* A minion learns the environments' names, but not their directories. */
static void serve_options(struct request *request)
{
    const struct config *config = request->handler->config;
    struct error err;
    struct fileserver *server = files_server(request, &err);

    if (!server) {
        request_fail(request, "%s", err.text);
        return;
    }

    /* Only a highstate needs them all, and it then asks for them and is told what is wrong. */
    const struct value *served = fileserver_environments(server, request->arena, &err);
    const struct value *environments = top_environments_in_order(
        request->arena, config, served ? served : map_keys(request->arena, config->file_roots));
    struct value *options =
        MAP_PICK(request->arena, config->values, "default_top", "env_order", "failhard", "jinja_env",
                 "jinja_lstrip_blocks", "jinja_sls_env", "jinja_trim_blocks", "nodegroups", "renderer",
                 "state_aggregate", "state_auto_order", "state_events", "state_top", "state_top_saltenv",
                 "top_file_merging_strategy");
    struct value *roots = value_map(request->arena);

    for (size_t i = 0; i < environments->count; i++)
        map_put(roots, environments->items[i], value_list(request->arena));
    map_set(options, "file_roots", roots);
    if (!served)
        map_set(options, TOPS_LACKS_ENVIRONMENTS, value_bool(true));
    map_set(options, TOPS_MASTER_HAS_ANY, value_bool(config->master_tops->count));
    request_answer(request, options);
}

/* Runs in a child. The id is the one that the minion has proved, whatever its options say. */
static struct value *gather_tops(const struct request *request, struct arena *arena, struct error *err)
{
    struct host host = host_init(
        (struct host_spec){.arena = arena, .config = request->handler->config, .functions = &exec_registry});
    const struct value *sent = map_get(request->load, "opts");
    struct value *opts = value_is(sent, VALUE_MAP) ? value_copy(arena, sent) : value_map(arena);

    if (!value_is(map_get(opts, "grains"), VALUE_MAP))
        map_set(opts, "grains", value_map(arena));
    map_set_text(opts, "id", request->id);
    map_set_text(map_get(opts, "grains"), "id", request->id);
    return master_tops_gather(arena, &host, opts, err);
}

static void on_tops_gathered(struct request *request, const struct value *tops, const char *failure)
{
    if (tops)
        request_answer(request, tops);
    else
        request_fail(request, "%s", failure);
}

static void serve_tops(struct request *request)
{
    if (!request->handler->config->master_tops->count)
        request_answer(request, value_map(request->arena));
    else if (!request->id)
        request_refuse(request, "it asks for master_tops without proving its id");
    else
        slow_run(request, SLOW_TOPS, LONGEST_TOPS_SECONDS, gather_tops, on_tops_gathered);
}

const struct request_kind state_requests[] = {
    {"_master_opts", SENDER_ANY_MINION, serve_options, NO_FIELDS},
    {"_master_tops", SENDER_ANY_MINION, serve_tops, FIELDS(TAKES("opts", FIELD_MAP))},
    {0},
};
