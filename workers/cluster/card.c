#include "workers/cluster/card.h"

#include "common/config/identity.h"
#include "common/format/msgpack.h"
#include "crypto/digest.h"
#include "crypto/keypair.h"
#include "workers/cluster/identity.h"

/* Both keys sign other things too, none of which starts like this. */
#define SIGNED_LABEL "Brine cluster card"

enum {
    PROTOCOL = 1,
};

static struct bytes signed_text(struct arena *arena, struct bytes packed, struct bytes answering)
{
    return bytes_of(arena_printf(arena, SIGNED_LABEL " %s %s", digest_sha256_hex(arena, packed),
                                 digest_sha256_hex(arena, answering)));
}

static struct bytes founders_mark(struct arena *arena, const struct identity *identity)
{
    return bytes_of(digest_sha256_hex(arena, msgpack_pack(arena, identity->founders)));
}

static raft_id own_id(const struct cluster *cluster)
{
    return cluster->replica && journal_last(cluster->replica->journal) ? cluster->replica->raft.id : 0;
}

struct value *card_write(struct arena *arena, const struct cluster *cluster, enum track track,
                         struct bytes token, struct bytes answering)
{
    const struct identity *identity = &cluster->identity;
    struct value *card = value_map(arena);
    struct value *message = value_map(arena);

    map_set_int(card, "protocol", PROTOCOL);
    map_set_text(card, "cluster_id", cluster->config->cluster_id);
    map_set_text(card, "name", identity->name);
    map_set_text(card, "pub", identity->pub);
    map_set_int(card, "port", cluster->config->cluster_pool_port);
    map_set_int(card, "track", track);
    map_set(card, "token", value_bytes(arena, token));
    map_set_int(card, "id", (int64_t)own_id(cluster));
    map_set(card, "founders", value_string(arena, founders_mark(arena, identity)));
    if (identity->cluster_key)
        map_set(card, "cluster_pub", value_string(arena, identity->cluster_pub));
    if (identity->birth)
        map_set_text(card, "birth", identity->birth);

    struct bytes packed = msgpack_pack(arena, card);
    struct bytes text = signed_text(arena, packed, answering);

    map_set(message, "card", value_bytes(arena, packed));
    map_set(message, "signature", value_bytes(arena, rsa_sign(arena, identity->key, RSA_SHA224, text)));
    if (identity->cluster_key)
        map_set(message, "cluster_signature",
                value_bytes(arena, rsa_sign(arena, identity->cluster_key, RSA_SHA224, text)));
    return message;
}

static bool is_signed_by(struct bytes pub, struct bytes text, const struct value *signature)
{
    struct error unreadable;
    struct rsa_key *key = rsa_from_public_pem(pub, &unreadable);
    bool is_signed = key && rsa_verify(key, RSA_SHA224, text, value_content(signature));

    rsa_free(key);
    return is_signed;
}

static int64_t integer_of(const struct value *fields, const char *name)
{
    return value_is(map_get(fields, name), VALUE_INT) ? map_get(fields, name)->integer : -1;
}

static bool fill(struct card *card, const struct value *fields, struct error *err)
{
    int64_t port = integer_of(fields, "port");
    int64_t track = integer_of(fields, "track");

    if (identity_valid(value_content(map_get(fields, "name"))))
        card->name = map_cstring(fields, "name");
    if (card->name && integer_of(fields, "protocol") != PROTOCOL)
        return error_set(err, "it speaks another version of the peer protocol than %d", PROTOCOL);
    card->pub = map_cstring(fields, "pub");
    card->port = (int)port;
    card->track = track == TRACK_DATA ? TRACK_DATA : TRACK_RAFT;
    card->token = value_content(map_get(fields, "token"));
    card->id = (raft_id)integer_of(fields, "id");
    card->founders = value_content(map_get(fields, "founders"));
    card->cluster_pub = value_content(map_get(fields, "cluster_pub"));
    card->birth = map_cstring(fields, "birth");
    return (card->name && card->pub && port > 0 && port <= UINT16_MAX) ||
           error_set(err, "what it sent is no Brine master's introduction");
}

/* Until a master has the key that it is told to expect, or has turned to one who has, it talks to no one
 * else. */
static bool check_fingerprint(const struct cluster *cluster, const struct card *card, struct error *err)
{
    const struct identity *identity = &cluster->identity;
    bool has_it = identity->cluster_key && identity_fits_fingerprint(cluster->config, identity->cluster_pub);

    if (card->cluster_pub.len || !(has_it || cluster->progress.has_applied || own_id(cluster)))
        return identity_fits_fingerprint(cluster->config, card->cluster_pub) ||
               error_set(err, "it has no cluster key with the fingerprint in cluster_pub_fingerprint");
    return true;
}

bool card_read(struct arena *arena, const struct cluster *cluster, const struct value *message,
               struct bytes answering, struct card *card, struct error *err)
{
    struct bytes packed = value_content(map_get(message, "card"));

    *card = (struct card){{arena_copy(arena, packed), packed.len}};

    const struct value *fields = msgpack_unpack(arena, card->packed, err);
    const struct value *cluster_id = map_get(fields, "cluster_id");
    struct bytes text = signed_text(arena, packed, answering);

    if (!fill(card, fields, err))
        return false;
    if (!value_is_text(cluster_id, cluster->config->cluster_id))
        return error_set(err, "%s has the cluster_id %.200s, and %s has %s", card->name,
                         value_content(cluster_id).data, cluster->identity.name, cluster->config->cluster_id);
    if (!is_signed_by(bytes_of(card->pub), text, map_get(message, "signature")) ||
        (card->cluster_pub.len &&
         !is_signed_by(card->cluster_pub, text, map_get(message, "cluster_signature"))))
        return error_set(err, "a signature on its introduction is wrong");
    return check_fingerprint(cluster, card, err);
}

struct bytes card_proof(struct arena *arena, const struct config *config, struct bytes transcript,
                        bool dialled)
{
    const char *text =
        arena_printf(arena, "%s %.*s", dialled ? "dialler" : "answerer", BYTES_ARGS(transcript));
    struct bytes mac = BYTES("");
    struct error impossible;

    if (config->cluster_secret)
        digest_hmac(arena, "sha256", bytes_of(config->cluster_secret), bytes_of(text), &mac, &impossible);
    return mac;
}

static bool is_trusted(struct arena *arena, const struct cluster *cluster, const struct card *card,
                       struct bytes proof, struct bytes expected, struct error *err)
{
    const struct seat *seat = seats_find(cluster->seats, card->name);
    const char *known[] = {peer_key_read(arena, cluster->config, card->name), seat ? seat->pub : NULL};

    if (strcmp(card->name, cluster->identity.name) == 0)
        return error_set(err, "two masters are named %s, and their keys do not match", card->name);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i] && strcmp(known[i], card->pub) != 0)
            return error_set(err, "the key of %s does not match the one in peers/%s.pub on %s", card->name,
                             card->name, cluster->identity.name);
    }
    if (known[0] || known[1] || (expected.len && secrets_equal(proof, expected)))
        return true;
    return error_set(err, "the key of %s is not in peers/ on %s, and %s", card->name, cluster->identity.name,
                     proof.len && expected.len ? "their cluster_secret differs"
                                               : "an empty cluster_secret admits no one");
}

static enum judgement judge_cluster(struct arena *arena, const struct identity *own, const struct card *card,
                                    struct error *err)
{
    if (own->cluster_key && card->cluster_pub.len &&
        !bytes_equal(pem_normalise(arena, own->cluster_pub), pem_normalise(arena, card->cluster_pub))) {
        error_format(err, "%s and %s have a cluster.pem each, and those do not match", own->name, card->name);
        return bytes_equal(card->founders, founders_mark(arena, own)) ? JUDGED_RIVAL : JUDGED_STRANGER;
    }
    if (own->birth && card->birth && strcmp(own->birth, card->birth) != 0) {
        error_format(err,
                     "%s and %s are in clusters that were founded separately; delete pki_dir/raft on "
                     "those that are to join the other",
                     own->name, card->name);
        return JUDGED_STRANGER;
    }
    return JUDGED_WELCOME;
}

enum judgement card_judge(const struct cluster *cluster, const struct card *card, struct bytes proof,
                          struct bytes expected, struct error *err)
{
    const char *birth = cluster->identity.birth;

    /* Founders' ids come from their names, so they recur in a cluster that is founded again. */
    if (birth && card->birth && strcmp(birth, card->birth) == 0 &&
        seats_id_was_removed(cluster->replica, card->id)) {
        error_format(err, "%s has been removed from the cluster", card->name);
        return JUDGED_REMOVED;
    }

    struct arena *arena = arena_new();
    enum judgement judgement = is_trusted(arena, cluster, card, proof, expected, err)
                                   ? judge_cluster(arena, &cluster->identity, card, err)
                                   : JUDGED_STRANGER;

    arena_free(arena);
    return judgement;
}
