/* Framing: ZMTP, the tcp transport, and the local sockets. */
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/format/msgpack.h"
#include "tests/fuzz/fuzz.h"
#include "transport/io/timer.h"
#include "transport/ipc/event.h"
#include "transport/ipc/frame.h"
#include "transport/wire/wire.h"
#include "transport/wire/zmtp.h"

enum {
    ROLES = WIRE_SUBSCRIBER + 1,
    SMALL_PIECE = 61,
};

static void on_message(void *owner, struct bytes route, struct bytes body)
{
    struct value *heard = owner;

    list_append(heard, value_bytes(heard->arena, route));
    list_append(heard, value_bytes(heard->arena, body));
}

static void on_note(void *owner, const struct value *note)
{
    struct value *heard = owner;

    list_append(heard, value_bytes(heard->arena, msgpack_pack(heard->arena, note)));
}

static void on_closed(UNUSED void *owner, UNUSED const char *why)
{
}

static struct value *hear(struct arena *arena, enum wire_role role, struct bytes input, size_t piece_size)
{
    static const struct wire_events events = {.message = on_message, .note = on_note, .closed = on_closed};
    struct value *heard = value_list(arena);
    struct ev_loop *loop = loop_new();
    int ends[2];

    FUZZ_REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);

    struct wire *wire = wire_accept(loop, ends[0], role, fuzz_config(), &events, heard);

    for (; input.len; input = bytes_from(input, piece_size)) {
        struct bytes piece = bytes_slice(input, 0, piece_size);

        if (send(ends[1], piece.data, piece.len, MSG_NOSIGNAL) < 0)
            break;
        ev_run(loop, EVRUN_NOWAIT);
    }
    wire_free(wire);
    close(ends[1]);
    ev_loop_destroy(loop);
    return heard;
}

/* Where the network cuts the bytes must make no difference. */
static bool run_connection(struct arena *arena, struct bytes input)
{
    enum wire_role role = fuzz_take_choice(&input, ROLES);
    const struct value *heard = hear(arena, role, input, input.len);

    FUZZ_REQUIRE(value_equal(heard, hear(arena, role, input, SMALL_PIECE)));
    return heard->count > 0;
}

static void seed_zmtp(struct value *seeds)
{
    struct buffer out = {0};

    zmtp_write_greeting(&out);
    zmtp_write_ready(&out, "REQ");
    zmtp_write_command(&out, "PING", BYTES("\0\0context"));
    zmtp_write_command(&out, "PONG", BYTES(""));
    zmtp_write_command(&out, "BRINE", msgpack_pack(seeds->arena, fuzz_yaml(seeds->arena, "{hello: [1, 2]}")));
    zmtp_write_frame(&out, ZMTP_MORE, BYTES(""));
    zmtp_write_frame(&out, 0, bytes_of(arena_printf(seeds->arena, "%300s", "a long frame")));
    for (size_t role = 0; role < ROLES; role++)
        fuzz_add_seed(seeds, role, buffer_bytes(&out));
    buffer_free(&out);
}

static bool run_msgpack(struct arena *arena, struct bytes input)
{
    struct error err;
    struct bytes field;
    const struct value *value = msgpack_unpack(arena, input, &err);

    if (msgpack_field(input, "body", &field))
        msgpack_content(field, &field);
    if (!value)
        return false;

    struct bytes packed = msgpack_pack(arena, value);

    FUZZ_REQUIRE(msgpack_is_whole(input));
    FUZZ_REQUIRE(bytes_equal(packed, msgpack_pack(arena, msgpack_unpack(arena, packed, &err))));
    return true;
}

static bool run_ipc(struct arena *arena, struct bytes input)
{
    struct bytes content;

    return frame_read(input, &content) == SCAN_WHOLE && run_msgpack(arena, content);
}

static bool run_event(struct arena *arena, struct bytes input)
{
    struct msgpack_scan scan = {0};
    struct bytes frame;
    size_t used;

    if (event_frame_read(&scan, input, &frame, &used) != SCAN_WHOLE)
        return false;
    FUZZ_REQUIRE(used <= input.len);
    return run_msgpack(arena, frame);
}

static bool (*const framings[])(struct arena *, struct bytes) = {run_connection, run_msgpack, run_ipc,
                                                                 run_event};

static bool run_frames(struct arena *arena, struct bytes input)
{
    size_t choice = fuzz_take_choice(&input, COUNT_OF(framings));

    return framings[choice](arena, input);
}

static void seed_frames(struct value *seeds)
{
    static const char *const frames[] = {
        "{head: {brine: 1}, body: ~}",
        "{head: {brine: 0}, body: {hello: 1}}",
        "{head: {mid: '1'}, body: {load: [1.5, -70000, true, é, !!binary gA==, 99999999999999999999]}}",
    };
    struct buffer connection = {0};
    struct buffer call = {0};
    struct bytes last;

    buffer_add_char(&connection, WIRE_ROUTER);
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        last = msgpack_pack(seeds->arena, fuzz_yaml(seeds->arena, frames[i]));
        buffer_add(&connection, last);
    }
    frame_write_call(&call, "request", fuzz_yaml(seeds->arena, frames[1]), 7);
    fuzz_add_seed(seeds, 0, buffer_finish(&connection, seeds->arena));
    fuzz_add_seed(seeds, 1, last);
    fuzz_add_seed(seeds, 2, buffer_finish(&call, seeds->arena));
    fuzz_add_seed(seeds, 3, last);
}

const struct fuzz_target zmtp_target = {"zmtp", seed_zmtp, run_connection};
const struct fuzz_target frames_target = {"frames", seed_frames, run_frames};
