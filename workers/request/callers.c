/* Identifying callers, and the requests of Salt's clients that the gate answers. */
#include "workers/request/callers.h"

#include "auth/rules.h"
#include "store/pki/secrets.h"
#include "transport/client/gate.h"
#include "transport/client/job.h"
#include "transport/rpc/gate.h"
#include "workers/request/table.h"

struct caller_check {
    struct request *request;
    void (*serve)(struct request *request);
};

/* Salt's client puts a job's credentials among its kwargs, and a runner's beside its name. */
static struct value *credentials_in(const struct request *request)
{
    const struct value *load = request->load;
    bool is_job = value_is_text(map_get(load, "cmd"), "publish");

    return MAP_PICK(request->arena, is_job ? map_get(load, "kwargs") : load, CREDENTIAL_KEYS);
}

static void ask_gate(struct request *request, const char *op, const struct value *fields, ipc_done *done,
                     void *context)
{
    struct value *body =
        gate_credentials_pack(request->arena, &(struct gate_credentials){credentials_in(request)});

    if (fields)
        map_update(body, fields);
    ipc_call(request->handler->gate, op, body, done, context);
}

static void on_identified(void *context, const struct value *caller, const char *failure)
{
    const struct caller_check *check = context;
    struct request *request = check->request;

    if (caller) {
        request->caller = caller_read(value_copy(request->arena, caller));
        check->serve(request);
    } else {
        request_deny(request, ipc_refusal(request->handler->gate), failure);
    }
}

/* A syndic passes down who ran the job on the master above, and their rules there. */
static struct caller operator_of(const struct request *request)
{
    const struct value *extras = map_get(request->load, "kwargs");
    const struct value *rules = map_get(extras, "auth_list");
    const char *name = map_cstring(rules && map_cstring(extras, "user") ? extras : request->load, "user");

    if (value_truthy(rules))
        return (struct caller){name ? name : "root", rules,
                               arena_printf(request->arena, BACKEND_SYNDIC "%s",
                                            value_content(map_get(extras, JOB_OWNER_BACKEND)).data)};
    return caller_as_operator(request->arena, request->handler->config, name ? name : "root");
}

void callers_identify(struct request *request, void (*serve)(struct request *request))
{
    const struct value *credentials = credentials_in(request);
    const struct value *identified = request->is_local ? map_get(request->load, "caller") : NULL;

    if (!request->is_local && (map_get(credentials, "token") || map_get(credentials, "eauth"))) {
        struct caller_check *check = arena_alloc(request->arena, sizeof *check);

        *check = (struct caller_check){request, serve};
        ask_gate(request, "identify", NULL, on_identified, check);
    } else if (request->is_local ||
               secrets_is_local_key(request->handler->config, value_content(map_get(request->load, "key")))) {
        request->caller = identified ? caller_read(identified) : operator_of(request);
        serve(request);
    } else {
        struct error err;

        refusal_format(&err, REFUSAL_NOT_AUTHENTICATED, "the local key is missing or wrong");
        request_deny(request, err.code, err.text);
    }
}

static void on_called(void *context, const struct value *answer, const char *failure)
{
    struct request *request = context;

    if (answer)
        request_answer(request, MAP_PICK(request->arena, answer, "tag", "jid", "data"));
    else
        request_deny(request, ipc_refusal(request->handler->gate), failure);
}

static void call_at_gate(struct request *request, struct master_call *call)
{
    struct value *credentials = value_map(request->arena);

    map_set(credentials, "caller", caller_describe(request->arena, &request->caller));
    call->credentials = credentials;
    master_call_send(request->handler->gate, call, on_called, request);
}

/* The client then waits for the job's last event. */
static void serve_runner(struct request *request)
{
    const struct value *low = map_get(request->load, "kwarg");

    /* Salt's command adds it unasked, and a rule on arguments would refuse it. */
    if (value_is(map_get(low, "kwarg"), VALUE_MAP))
        map_remove(map_get(low, "kwarg"), "orchestration_jid");

    const struct value *arguments =
        master_call_arguments(request->arena, value_is_none(low) ? value_map(request->arena) : low);

    call_at_gate(request, &(struct master_call){"runner", map_get(request->load, "fun"), arguments});
}

static void serve_wheel(struct request *request)
{
    call_at_gate(request, &(struct master_call){"wheel", map_get(request->load, "fun"),
                                                master_call_arguments(request->arena, request->load), true});
}

/* Salt's clients take an empty map for "no". */
static void on_token(void *context, const struct value *login, const char *failure UNUSED)
{
    struct request *request = context;

    request_answer(request, login ? login : value_map(request->arena));
}

static void serve_mk_token(struct request *request)
{
    struct gate_make_token asked = {.token_expire = map_get(request->load, "token_expire")};

    ask_gate(request, "make_token", gate_make_token_pack(request->arena, &asked), on_token, request);
}

static void serve_get_token(struct request *request)
{
    ask_gate(request, "describe_token", NULL, on_token, request);
}

const struct request_kind caller_requests[] = {
    {"runner", SENDER_CALLER, serve_runner, FIELDS(NEEDS("fun", FIELD_TEXT), TAKES("kwarg", FIELD_MAP)),
     UNREPEATABLE},
    {"wheel", SENDER_CALLER, serve_wheel, FIELDS(NEEDS("fun", FIELD_TEXT)), UNREPEATABLE},
    {"mk_token", SENDER_ANYONE, serve_mk_token, NO_FIELDS},
    {"get_token", SENDER_ANYONE, serve_get_token, NO_FIELDS},
    {0},
};
