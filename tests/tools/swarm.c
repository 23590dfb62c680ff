/*
 * swarm CONF_DIR FIRST COUNT: that many minions in one process, named ID-NUMBER, for load. They share one
 * key, and sign in, subscribe and encrypt with the real minion's code. Each answers True to every job that
 * names it, and to `swarm.text SIZE` with a text of that size. Whenever all are connected, it prints
 * "connected"; when the first of them is lost, "lost".
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "common/target/target.h"
#include "crypto/rsa.h"
#include "transport/channel/channel.h"
#include "transport/channel/subscription.h"
#include "transport/io/timer.h"

enum {
    LONGEST_TEXT = 8 << 20,
};

static const double ANSWER_TIMEOUT = 120;

struct swarm {
    struct ev_loop *loop;
    size_t count;
    size_t connected;
};

struct minion {
    struct swarm *swarm;
    struct config config;
    struct channel *channel;
    struct subscription *subscription;
    struct timer retry;
    bool is_subscribed;
    bool is_connected;
};

struct answer {
    struct arena *arena;
    struct minion *minion;
    struct value *load;
    struct timer retry;
};

/*
 * The linker puts this in place of rsa_verify. Each minion gets the same signed job from the same master, and
 * checking it for each would cost more than the master's whole work.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(rsa_verify) __real_rsa_verify;
__typeof__(rsa_verify) __wrap_rsa_verify;

bool __wrap_rsa_verify(const struct rsa_key *key, enum rsa_hash hash, struct bytes content,
                       struct bytes signature)
{
    static struct buffer last_content;
    static struct buffer last_signature;

    if (signature.len && bytes_equal(signature, buffer_bytes(&last_signature)) &&
        bytes_equal(content, buffer_bytes(&last_content)))
        return true;
    if (!__real_rsa_verify(key, hash, content, signature))
        return false;
    last_content.len = 0;
    last_signature.len = 0;
    buffer_add(&last_content, content);
    buffer_add(&last_signature, signature);
    return true;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static double some_pause(const struct minion *minion)
{
    return minion->config.acceptance_wait_time * (1 + arc4random_uniform(1000) / 1000.0);
}

static void sign_in(void *owner)
{
    struct minion *minion = owner;

    channel_sign_in(minion->channel);
}

static void on_signed_in(void *owner, enum signin_status status, UNUSED const char *why_not)
{
    struct minion *minion = owner;
    struct error err;

    if (status == SIGNIN_ACCEPTED && minion->is_subscribed)
        subscription_resume(minion->subscription);
    else if (status == SIGNIN_ACCEPTED && subscription_open(minion->subscription, &err))
        minion->is_subscribed = true;
    else
        timer_after(&minion->retry, some_pause(minion));
}

static void on_confirmed(void *owner)
{
    struct minion *minion = owner;

    minion->is_connected = true;
    if (++minion->swarm->connected == minion->swarm->count)
        puts("connected");
}

static void on_closed(void *owner, UNUSED const char *why)
{
    struct minion *minion = owner;

    if (minion->is_connected && minion->swarm->connected-- == minion->swarm->count)
        puts("lost");
    minion->is_connected = false;
    minion->is_subscribed = false;
    timer_after(&minion->retry, some_pause(minion));
}

static void on_answer_taken(void *context, const struct value *result, UNUSED const char *failure)
{
    struct answer *answer = context;

    if (result)
        arena_free(answer->arena);
    else
        timer_after(&answer->retry, some_pause(answer->minion));
}

static void send_answer(void *owner)
{
    struct answer *answer = owner;

    channel_request(answer->minion->channel, answer->load, ANSWER_TIMEOUT, on_answer_taken, answer);
}

static bool is_meant(struct arena *arena, const struct minion *minion, const struct value *job)
{
    struct target_source source = {map_cstring(job, "tgt_type"), map_get(job, "tgt")};
    struct error err;
    const struct target *target = target_parse(arena, &source, &err);

    return target && target_matches(target, &(struct target_subject){minion->config.id});
}

static const struct value *result_of(struct arena *arena, const struct value *job)
{
    static struct buffer text; /* one for all, which never moves */
    const struct value *arg = map_get(job, "arg");

    if (!value_is_text(map_get(job, "fun"), "swarm.text") || !value_truthy(arg))
        return value_bool(true);
    if (!text.len)
        buffer_repeat(&text, 'x', LONGEST_TEXT);

    struct value *result = value_text(arena, "");

    result->text =
        bytes_from(buffer_bytes(&text), text.len - MIN((size_t)value_whole(arg->items[0], 0), text.len));
    return result;
}

static void on_job(void *owner, const struct value *job)
{
    struct minion *minion = owner;
    struct arena *arena = arena_new();

    if (!is_meant(arena, minion, job)) {
        arena_free(arena);
        return;
    }

    struct answer *answer = arena_alloc(arena, sizeof *answer);

    *answer = (struct answer){arena, minion, value_copy(arena, MAP_PICK(arena, job, "jid", "fun"))};
    map_set_text(answer->load, "cmd", "_return");
    map_set(answer->load, "return", result_of(arena, job));
    map_set(answer->load, "success", value_bool(true));
    map_set_int(answer->load, "retcode", 0);
    timer_init(&answer->retry, minion->swarm->loop, send_answer, answer);
    send_answer(answer);
}

static void start_minion(struct minion *minion, const struct minion_key *key,
                         const struct master_address *master)
{
    static const struct subscription_events events = {on_confirmed, on_job, on_closed};
    struct ev_loop *loop = minion->swarm->loop;

    minion->channel = channel_new(loop, &minion->config, key, master, on_signed_in, minion);
    minion->subscription = subscription_new(loop, minion->channel, &events, minion);
    timer_init(&minion->retry, loop, sign_in, minion);
    sign_in(minion);
}

static bool run(const char *conf_dir, size_t first, size_t count, struct error *err)
{
    const struct config *config = config_load(&(struct config_source){ROLE_MINION, conf_dir}, err);
    const struct minion_key *key = config ? minion_key_load(config, err) : NULL;
    struct swarm swarm = {loop_new(), count};
    struct master_address master;

    if (!key || !address_parse(config->arena, config, map_cstring(config->values, "master"), &master, err))
        return false;

    struct minion *minions = arena_array(config->arena, count, sizeof *minions);

    for (size_t i = 0; i < count; i++) {
        minions[i] = (struct minion){&swarm, *config};
        minions[i].config.id = arena_printf(config->arena, "%s-%05zu", config->id, first + i);
        start_minion(&minions[i], key, &master);
    }
    ev_run(swarm.loop, 0);
    return true;
}

int main(int argc, char **argv)
{
    struct error err = {.text = "usage: swarm CONF_DIR FIRST COUNT"};
    struct rlimit descriptors;

    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    setlinebuf(stdout);
    if (argc == 4 && run(argv[1], strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10), &err))
        return EXIT_SUCCESS;
    fprintf(stderr, "swarm: %s\n", err.text);
    return EXIT_FAILURE;
}
