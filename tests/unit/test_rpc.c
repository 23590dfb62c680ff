/* Typed IPC messages: round trips, the keys on the wire, and each kind of refusal. */
#include "tests/unit/sample.h"

#include <errno.h>
#include <sys/socket.h>

#include "transport/io/timer.h"
#include "transport/rpc/link.h"
#include "transport/rpc/publisher.h"

/* clang-format off */
#define EVERY_TYPE(FIELD)                           \
    FIELD(text, "text", TEXT, OPTIONAL)             \
    FIELD(flag, "flag", BOOL, OPTIONAL)             \
    FIELD(count, "count", INT, OPTIONAL)            \
    FIELD(seconds, "seconds", NUMBER, OPTIONAL)     \
    FIELD(tristate, "tristate", TRISTATE, OPTIONAL) \
    FIELD(string, "string", STRING, OPTIONAL)       \
    FIELD(list, "list", LIST, OPTIONAL)             \
    FIELD(map, "map", MAP, OPTIONAL)                \
    FIELD(any, "any", ANY, OPTIONAL)
RPC_BODY(every_type, "every", EVERY_TYPE)

#define ALL_REQUIRED(FIELD)                     \
    FIELD(text, "text", TEXT, REQUIRED)         \
    FIELD(flag, "flag", BOOL, REQUIRED)         \
    FIELD(count, "count", INT, REQUIRED)        \
    FIELD(seconds, "seconds", NUMBER, REQUIRED) \
    FIELD(any, "any", ANY, REQUIRED)
RPC_BODY(all_required, "all", ALL_REQUIRED)
/* clang-format on */

static void every_type_makes_a_round_trip(void **state)
{
    const struct value *body =
        sample_yaml(*state, "{text: a, flag: true, count: -3, seconds: 0.5, tristate: false, string: b, "
                            "list: [1], map: {k: v}, any: null}");
    struct every_type message;
    struct error err;

    assert_true(every_type_unpack(body, &message, &err));
    assert_string_equal(message.text, "a");
    assert_true(message.flag && message.count == -3 && message.seconds == 0.5);
    assert_false(message.tristate->boolean);
    assert_ptr_equal(message.map, map_get(body, "map"));
    assert_true(value_equal(every_type_pack(*state, &message), body));
    assert_ptr_equal(map_get(every_type_pack(*state, &message), "string"), map_get(body, "string"));
}

static void only_required_fields_are_sent_when_empty(void **state)
{
    sample_assert_repr(every_type_pack(*state, &(struct every_type){0}), "{}");
    sample_assert_repr(all_required_pack(*state, &(struct all_required){.text = "", .any = value_null()}),
                       "{'text': '', 'flag': False, 'count': 0, 'seconds': 0.0, 'any': None}");
}

static void none_and_unknown_keys_are_ignored(void **state)
{
    struct every_type message = {.text = "stale", .flag = true};
    struct error err;

    assert_true(every_type_unpack(sample_yaml(*state, "{text: null, seconds: 2, later: 1}"), &message, &err));
    sample_assert_repr(every_type_pack(*state, &message), "{'seconds': 2.0}");
    assert_true(every_type_unpack(NULL, &message, &err));
    assert_true(every_type_unpack(value_null(), &message, &err));
}

static void a_wrong_type_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"[]", "the message 'every' must be a map, not list"},
        {"{text: 1}", "the field 'text' of the message 'every' must be text without a NUL, not int"},
        {"{text: \"a\\0b\"}", "the field 'text' of the message 'every' must be text without a NUL, not str"},
        {"{flag: 1}", "the field 'flag' of the message 'every' must be a bool, not int"},
        {"{count: 1.5}", "the field 'count' of the message 'every' must be an int, not float"},
        {"{seconds: soon}", "the field 'seconds' of the message 'every' must be a number, not str"},
        {"{tristate: 0}", "the field 'tristate' of the message 'every' must be a bool, not int"},
        {"{string: []}", "the field 'string' of the message 'every' must be text or bytes, not list"},
        {"{list: {}}", "the field 'list' of the message 'every' must be a list, not dict"},
        {"{map: []}", "the field 'map' of the message 'every' must be a map, not list"},
    };
    struct every_type message;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(every_type_unpack(sample_yaml(*state, cases[i][0]), &message, &err));
        assert_string_equal(err.text, cases[i][1]);
    }
}

static void a_missing_field_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"null", "the message 'all' lacks the field 'text'"},
        {"{text: a, flag: null}", "the message 'all' lacks the field 'flag'"},
        {"{text: a, flag: false, count: 0, seconds: 0}", "the message 'all' lacks the field 'any'"},
    };
    struct all_required message;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(all_required_unpack(sample_yaml(*state, cases[i][0]), &message, &err));
        assert_string_equal(err.text, cases[i][1]);
    }
}

/* Other releases read these keys. */
static void renamed_members_keep_their_keys(void **state)
{
    struct link_request request = {.load = value_map(*state), .no_wait = true};
    struct publisher_publish publish = {value_text(*state, "p"), .minions = value_list(*state),
                                        .to_syndics = true, .lost_member = true};

    sample_assert_repr(link_request_pack(*state, &request), "{'load': {}, 'impatient': True}");
    sample_assert_repr(publisher_publish_pack(*state, &publish),
                       "{'payload': 'p', 'serial': 0, 'minions': [], 'timeout': 0.0, 'everyone': True, "
                       "'expects_strangers': True}");
}

/* Two ends of one connection, and the outcome of the latest call. */
struct pair {
    struct arena *arena;
    struct ev_loop *loop;
    struct ipc *client;
    struct ipc *server;
    const struct value *result;
    const char *failure;
    int refusal;
};

static void serve_request(void *owner UNUSED, struct ipc_request *request)
{
    struct link_request asked;

    if (link_request_receive(request, &asked))
        ipc_reply(request, asked.load);
}

/* The body is the code. */
static void serve_refuse(void *owner UNUSED, struct ipc_request *request)
{
    ipc_refuse_as(request, (int)request->body->integer, "no");
}

static void serve_forward(void *owner, struct ipc_request *request)
{
    const struct pair *pair = owner;

    ipc_forward(request, pair->client, "refuse", request->body);
}

static void on_done(void *context, const struct value *result, const char *failure)
{
    struct pair *pair = context;

    pair->result = result ? value_copy(pair->arena, result) : NULL;
    pair->failure = result ? NULL : arena_copy(pair->arena, bytes_of(failure));
    pair->refusal = ipc_refusal(pair->client);
    ev_break(pair->loop, EVBREAK_ONE);
}

static void pair_close(void *context)
{
    struct pair *pair = context;

    ipc_free(pair->client);
    ipc_free(pair->server);
    ev_loop_destroy(pair->loop);
}

static struct pair *pair_open(struct arena *arena)
{
    static const struct ipc_op ops[] = {
        {"request", serve_request}, {"refuse", serve_refuse}, {"forward", serve_forward}, {0}};
    static const struct ipc_service service = {ops};
    struct pair *pair = arena_alloc(arena, sizeof *pair);
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    *pair = (struct pair){arena, loop_new()};
    pair->client = ipc_new(pair->loop, ends[0], NULL, NULL);
    pair->server = ipc_new(pair->loop, ends[1], &service, pair);
    arena_defer(arena, pair_close, pair);
    return pair;
}

static void a_receiver_refuses_a_bad_request_and_serves_the_next(void **state)
{
    struct pair *pair = pair_open(*state);

    link_request_send(pair->client, &(struct link_request){.master = "salt"}, on_done, pair);
    ev_run(pair->loop, 0);
    assert_string_equal(pair->failure, "the message 'request' lacks the field 'load'");

    link_request_send(pair->client, &(struct link_request){sample_yaml(*state, "{cmd: ping}")}, on_done,
                      pair);
    ev_run(pair->loop, 0);
    sample_assert_repr(pair->result, "{'cmd': 'ping'}");
}

static void only_a_refusals_code_travels_and_is_forwarded(void **state)
{
    static const int cases[][2] = {
        {REFUSAL_NOT_AUTHENTICATED, REFUSAL_NOT_AUTHENTICATED},
        {ENOENT, 0}, /* which a caller would take for a missing socket */
        {REFUSAL_NOT_AUTHORIZED, REFUSAL_NOT_AUTHORIZED},
        {0, 0},
        {REFUSAL_UNAVAILABLE, REFUSAL_UNAVAILABLE},
    };
    struct pair *pair = pair_open(*state);

    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        ipc_call(pair->client, i % 2 ? "forward" : "refuse", value_int(*state, cases[i / 2][0]), on_done,
                 pair);
        ev_run(pair->loop, 0);
        assert_string_equal(pair->failure, "no");
        assert_int_equal(pair->refusal, cases[i / 2][1]);
    }
    assert_int_equal(refusal_from_name("from_a_later_release"), 0);
}

/* Clients of the last release know them by these words. */
static void refusals_keep_their_prefixes(void **state UNUSED)
{
    struct error err;

    refusal_format(&err, REFUSAL_NOT_AUTHENTICATED, "no %s", "token");
    assert_string_equal(err.text, "Authentication failed: no token");
    assert_true(err.code == REFUSAL_NOT_AUTHENTICATED && ipc_was_refused(&err));
    refusal_format(&err, REFUSAL_NOT_AUTHORIZED, "no rule");
    assert_string_equal(err.text, "Authorization failed: no rule");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(every_type_makes_a_round_trip),
        SAMPLE_TEST(only_required_fields_are_sent_when_empty),
        SAMPLE_TEST(none_and_unknown_keys_are_ignored),
        SAMPLE_TEST(a_wrong_type_is_refused),
        SAMPLE_TEST(a_missing_field_is_refused),
        SAMPLE_TEST(renamed_members_keep_their_keys),
        SAMPLE_TEST(a_receiver_refuses_a_bad_request_and_serves_the_next),
        SAMPLE_TEST(only_a_refusals_code_travels_and_is_forwarded),
        SAMPLE_TEST(refusals_keep_their_prefixes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
