/* Fuzzes the messages between cluster members, and the Raft journal. */
#include "cluster/raft/journal.h"
#include "cluster/raft/kv.h"
#include "cluster/raft/message.h"
#include "common/format/msgpack.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/flaky_disk.h"
#include "workers/cluster/hello.h"

static struct cluster *make_member(struct arena *arena)
{
    struct cluster *cluster = arena_alloc(arena, sizeof *cluster);
    struct config *config = arena_alloc(arena, sizeof *config);

    *config = (struct config){.cluster_id = "sea", .cluster_pool_port = 1};
    cluster->config = config;
    cluster->identity =
        (struct identity){"a", fuzz_key(), rsa_public_pem(arena, fuzz_key()), value_list(arena)};
    return cluster;
}

static bool run_hello(struct arena *arena, struct bytes input)
{
    struct error err;
    struct hello hello;

    return hello_read(arena, make_member(arena), msgpack_unpack(arena, input, &err), BYTES(""), &hello, &err);
}

static bool run_message(struct arena *arena, struct bytes input)
{
    struct error err;
    struct message message;
    struct raft_message raft;
    struct raft_entry entry;

    if (!message_from_value(&message, msgpack_unpack(arena, input, &err)))
        return false;
    for (size_t i = 0; i < message.parts->count; i++) {
        if (message_part_to_entry(message.parts->items[i], &entry))
            message_part_of_entry(arena, &entry);
    }
    if (message_to_raft(&message, &raft))
        message_from_raft(&message, &raft);
    return true;
}

/* Whatever a replicated state has taken in, its snapshot gives the same replicated state. */
static void check_snapshot(const struct kv *kv)
{
    struct buffer saved = {0};
    struct buffer saved_again = {0};
    struct kv loaded;
    struct error err;

    kv_init(&loaded);
    kv_save(kv, &saved);
    FUZZ_REQUIRE(kv_load(&loaded, buffer_bytes(&saved), &err));
    kv_save(&loaded, &saved_again);
    FUZZ_REQUIRE(bytes_equal(buffer_bytes(&saved), buffer_bytes(&saved_again)));
    kv_release(&loaded);
    buffer_free(&saved);
    buffer_free(&saved_again);
}

static bool run_kv(struct arena *arena, struct bytes input)
{
    struct kv kv;
    struct error err;

    kv_init(&kv);

    bool accepted = kv_load(&kv, input, &err) || kv_apply(&kv, input, 1);

    kv_table(arena, &kv, "keys");
    check_snapshot(&kv);
    kv_release(&kv);
    return accepted;
}

static bool run_journal(UNUSED struct arena *arena, struct bytes input)
{
    struct flaky_disk file = {0};
    struct disk disk = flaky_disk_functions(&file);
    struct error err;
    struct journal *journal = journal_open(&disk, input, &err);
    bool accepted = journal != NULL;

    journal_free(journal);
    flaky_disk_release(&file);
    return accepted;
}

static bool (*const parsers[])(struct arena *, struct bytes) = {run_hello, run_message, run_kv, run_journal};

static bool run(struct arena *arena, struct bytes input)
{
    size_t choice = fuzz_take_choice(&input, COUNT_OF(parsers));

    return parsers[choice](arena, input);
}

static void seed_kv(struct value *seeds)
{
    struct kv kv;
    struct buffer packed = {0};

    kv_init(&kv);

    struct transaction transaction = transaction_begin(seeds->arena, &kv);

    transaction_get(&transaction, "keys", "web1");
    transaction_table(&transaction, "rings");
    transaction_set(&transaction, "keys", "web1", fuzz_yaml(seeds->arena, "{pem: text}"));
    transaction_set(&transaction, "keys", "web2", NULL);
    transaction_pack(&transaction, &packed);
    kv_apply(&kv, buffer_bytes(&packed), 1);
    fuzz_add_seed(seeds, 2, buffer_finish(&packed, seeds->arena));
    kv_save(&kv, &packed);
    fuzz_add_seed(seeds, 2, buffer_finish(&packed, seeds->arena));
    kv_release(&kv);
}

static void seed_journal(struct value *seeds)
{
    static char command[] = "command";
    struct flaky_disk file = {0};
    struct disk disk = flaky_disk_functions(&file);
    struct error err;
    struct journal *journal = journal_create(&disk, 1, &err);

    journal_set_vote(journal, 2, 1);
    journal_put(journal, 1, &(struct raft_entry){2, RAFT_COMMAND, {command, sizeof command}});
    journal_sync(journal, &err);
    fuzz_add_seed(seeds, 3, buffer_bytes(&file.cached));
    journal_free(journal);
    flaky_disk_release(&file);
}

static void seed(struct value *seeds)
{
    struct arena *arena = seeds->arena;
    const struct value *hello =
        hello_write(arena, make_member(arena), LINK_KIND_RAFT, BYTES("token"), BYTES(""));

    fuzz_add_seed(seeds, 0, msgpack_pack(arena, hello));
    fuzz_add_seed(seeds, 1,
                  msgpack_pack(arena, fuzz_yaml(arena, "[1, 1, 2, 0, 3, 4, 3, 4, 0, 0, 0, [[3, 1, x]]]")));
    seed_kv(seeds);
    seed_journal(seeds);
}

const struct fuzz_target cluster_target = {"cluster", seed, run};
