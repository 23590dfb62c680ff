#include "workers/cluster/hello.h"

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

struct value *hello_write(struct arena *arena, const struct cluster *cluster, enum link_kind link_kind,
                          struct bytes token, struct bytes answering)
{
    const struct identity *identity = &cluster->identity;
    struct value *hello = value_map(arena);
    struct value *message = value_map(arena);

    map_set_int(hello, "protocol", PROTOCOL);
    map_set_text(hello, "cluster_id", cluster->config->cluster_id);
    map_set_text(hello, "name", identity->name);
    map_set_text(hello, "pub", identity->pub);
    map_set_int(hello, "port", cluster->config->cluster_pool_port);
    map_set_int(hello, "track", link_kind);
    map_set(hello, "token", value_bytes(arena, token));
    map_set_int(hello, "id", (int64_t)own_id(cluster));
    map_set(hello, "founders", value_string(arena, founders_mark(arena, identity)));
    if (identity->cluster_key)
        map_set(hello, "cluster_pub", value_string(arena, identity->cluster_pub));
    if (identity->incarnation)
        map_set_text(hello, "birth", identity->incarnation);

    struct bytes packed = msgpack_pack(arena, hello);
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

static bool fill(struct hello *hello, const struct value *fields, struct error *err)
{
    int64_t port = integer_of(fields, "port");
    int64_t link_kind = integer_of(fields, "track");

    if (identity_valid(value_content(map_get(fields, "name"))))
        hello->name = map_cstring(fields, "name");
    if (hello->name && integer_of(fields, "protocol") != PROTOCOL)
        return error_set(err, "it speaks another version of the peer protocol than %d", PROTOCOL);
    hello->pub = map_cstring(fields, "pub");
    hello->port = (int)port;
    hello->link_kind = link_kind == LINK_KIND_DATA ? LINK_KIND_DATA : LINK_KIND_RAFT;
    hello->token = value_content(map_get(fields, "token"));
    hello->id = (raft_id)integer_of(fields, "id");
    hello->founders = value_content(map_get(fields, "founders"));
    hello->cluster_pub = value_content(map_get(fields, "cluster_pub"));
    hello->incarnation = map_cstring(fields, "birth");
    return (hello->name && hello->pub && port > 0 && port <= UINT16_MAX) ||
           error_set(err, "what it sent is no Brine master's introduction");
}

/*
 * Until a master has the key that it is told to expect, or has turned to one who has, it talks to no one
 * else.
 */
static bool check_fingerprint(const struct cluster *cluster, const struct hello *hello, struct error *err)
{
    const struct identity *identity = &cluster->identity;
    bool has_it = identity->cluster_key && identity_fits_fingerprint(cluster->config, identity->cluster_pub);

    if (hello->cluster_pub.len || !(has_it || cluster->progress.has_applied || own_id(cluster)))
        return identity_fits_fingerprint(cluster->config, hello->cluster_pub) ||
               error_set(err, "it has no cluster key with the fingerprint in cluster_pub_fingerprint");
    return true;
}

bool hello_read(struct arena *arena, const struct cluster *cluster, const struct value *message,
                struct bytes answering, struct hello *hello, struct error *err)
{
    struct bytes packed = value_content(map_get(message, "card"));

    *hello = (struct hello){{arena_copy(arena, packed), packed.len}};

    const struct value *fields = msgpack_unpack(arena, hello->packed, err);
    const struct value *cluster_id = map_get(fields, "cluster_id");
    struct bytes text = signed_text(arena, packed, answering);

    if (!fill(hello, fields, err))
        return false;
    if (!value_is_text(cluster_id, cluster->config->cluster_id))
        return error_set(err, "%s has the cluster_id %.200s, and %s has %s", hello->name,
                         value_content(cluster_id).data, cluster->identity.name, cluster->config->cluster_id);
    if (!is_signed_by(bytes_of(hello->pub), text, map_get(message, "signature")) ||
        (hello->cluster_pub.len &&
         !is_signed_by(hello->cluster_pub, text, map_get(message, "cluster_signature"))))
        return error_set(err, "a signature on its introduction is wrong");
    return check_fingerprint(cluster, hello, err);
}

struct bytes hello_proof(struct arena *arena, const struct config *config, struct bytes transcript,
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

static bool is_trusted(struct arena *arena, const struct cluster *cluster, const struct hello *hello,
                       struct bytes proof, struct bytes expected, struct error *err)
{
    const struct member *member = members_find(cluster->members, hello->name);
    const char *known[] = {peer_key_read(arena, cluster->config, hello->name), member ? member->pub : NULL};

    if (strcmp(hello->name, cluster->identity.name) == 0)
        return error_set(err, "two masters are named %s, and their keys do not match", hello->name);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i] && strcmp(known[i], hello->pub) != 0)
            return error_set(err, "the key of %s does not match the one in peers/%s.pub on %s", hello->name,
                             hello->name, cluster->identity.name);
    }
    if (known[0] || known[1] || (expected.len && secrets_equal(proof, expected)))
        return true;
    return error_set(err, "the key of %s is not in peers/ on %s, and %s", hello->name, cluster->identity.name,
                     proof.len && expected.len ? "their cluster_secret differs"
                                               : "an empty cluster_secret admits no one");
}

static enum hello_result check_cluster(struct arena *arena, const struct identity *own,
                                       const struct hello *hello, struct error *err)
{
    if (own->cluster_key && hello->cluster_pub.len &&
        !bytes_equal(pem_normalise(arena, own->cluster_pub), pem_normalise(arena, hello->cluster_pub))) {
        error_format(err, "%s and %s have a cluster.pem each, and those do not match", own->name,
                     hello->name);
        return bytes_equal(hello->founders, founders_mark(arena, own)) ? HELLO_OTHER_CLUSTER : HELLO_UNKNOWN;
    }
    if (own->incarnation && hello->incarnation && strcmp(own->incarnation, hello->incarnation) != 0) {
        error_format(err,
                     "%s and %s are in clusters that were founded separately; delete pki_dir/raft on "
                     "those that are to join the other",
                     own->name, hello->name);
        return HELLO_UNKNOWN;
    }
    return HELLO_ACCEPTED;
}

enum hello_result hello_check(const struct cluster *cluster, const struct hello *hello, struct bytes proof,
                              struct bytes expected, struct error *err)
{
    const char *incarnation = cluster->identity.incarnation;

    /* Founders' ids come from their names, so they recur in a cluster that is founded again. */
    if (incarnation && hello->incarnation && strcmp(incarnation, hello->incarnation) == 0 &&
        members_id_was_removed(cluster->replica, hello->id)) {
        error_format(err, "%s has been removed from the cluster", hello->name);
        return HELLO_REMOVED;
    }

    struct arena *arena = arena_new();
    enum hello_result result = is_trusted(arena, cluster, hello, proof, expected, err)
                                   ? check_cluster(arena, &cluster->identity, hello, err)
                                   : HELLO_UNKNOWN;

    arena_free(arena);
    return result;
}
