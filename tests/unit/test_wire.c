/*
 * Connections, over socket pairs: bytes cut anywhere must give the same messages, and damaged ones no harm.
 */
#include "tests/unit/sample.h"

#include <unistd.h>

#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "transport/channel/address.h"
#include "transport/io/timer.h"
#include "transport/wire/wire.h"
#include "transport/wire/zmtp.h"

struct heard {
    struct value *bodies;
    bool closed;
};

static void on_message(void *owner, struct bytes route UNUSED, struct bytes body)
{
    struct heard *heard = owner;

    list_append(heard->bodies, value_bytes(heard->bodies->arena, body));
}

static void on_closed(void *owner, const char *why UNUSED)
{
    struct heard *heard = owner;

    heard->closed = true;
}

static struct heard feed_in_pieces(struct arena *arena, struct bytes input)
{
    static const struct wire_events events = {.message = on_message, .closed = on_closed};
    struct error err;
    struct config *config = config_from_values(ROLE_MASTER, value_map(arena), &err);
    struct ev_loop *loop = loop_new();
    struct heard heard = {value_list(arena)};
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);

    struct wire *wire = wire_accept(loop, ends[0], WIRE_ROUTER, config, &events, &heard);

    while (input.len && !heard.closed) {
        struct bytes piece = bytes_slice(input, 0, 1 + sample_number() % 40);

        assert_true(write_all(ends[1], piece));
        input = bytes_from(input, piece.len);
        ev_run(loop, EVRUN_NOWAIT);
    }
    wire_free(wire);
    close(ends[1]);
    ev_loop_destroy(loop);
    config_free(config);
    return heard;
}

static struct bytes conversation(struct arena *arena, bool zeromq, struct value *bodies)
{
    struct buffer out = {0};

    if (zeromq) {
        zmtp_write_greeting(&out);
        zmtp_write_ready(&out, "REQ");
    }
    for (int i = 0; i < 5; i++) {
        struct bytes body = msgpack_pack(arena, sample_value(arena, 3));

        list_append(bodies, value_bytes(arena, body));
        if (zeromq) {
            zmtp_write_frame(&out, ZMTP_MORE, BYTES(""));
            zmtp_write_command(&out, "PING", BYTES("\0\0")); /* libzmq may put one between two parts */
            zmtp_write_frame(&out, 0, body);
        } else {
            buffer_add(&out, BYTES("\x82\xa4head\x80\xa4"
                                   "body"));
            buffer_add(&out, body);
        }
    }
    return buffer_finish(&out, arena);
}

static void messages_arrive_whole_however_they_are_cut(void **state)
{
    for (int turn = 0; turn < 60; turn++) {
        struct value *sent = value_list(*state);
        struct heard heard = feed_in_pieces(*state, conversation(*state, turn % 2, sent));

        assert_false(heard.closed);
        assert_true(value_equal(heard.bodies, sent));
    }
}

static void damage_ends_the_connection_or_passes_for_a_message(void **state)
{
    int closed = 0;

    for (int turn = 0; turn < 400; turn++) {
        struct bytes input = conversation(*state, turn % 2, value_list(*state));

        closed += feed_in_pieces(*state, sample_damage(*state, input)).closed;
    }
    assert_in_range(closed, 1, 399);
}

static void a_masters_address_in_each_form(void **state)
{
    static const struct {
        const char *text;
        const char *host; /* NULL if it is refused */
        int port;
    } cases[] = {
        {"salt", "salt", 4506},
        {"salt:14506", "salt", 14506},
        {"::1", "::1", 4506},
        {"[::1]", "::1", 4506},
        {"[fe80::1]:5", "fe80::1", 5},
        {"salt:"},
        {"salt:port"},
        {"salt:65536"},
        {":5"},
        {"[::1]5"},
    };
    struct error err;
    struct config *config = config_from_values(ROLE_MINION, value_map(*state), &err);

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct master_address address;

        assert_int_equal(address_parse(*state, config, cases[i].text, &address, &err), cases[i].host != NULL);
        if (!cases[i].host)
            continue;
        assert_string_equal(address.host, cases[i].host);
        assert_int_equal(address.port, cases[i].port);
    }
    config_free(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(messages_arrive_whole_however_they_are_cut),
        SAMPLE_TEST(damage_ends_the_connection_or_passes_for_a_message),
        SAMPLE_TEST(a_masters_address_in_each_form),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
