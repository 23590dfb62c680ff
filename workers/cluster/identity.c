#include "workers/cluster/identity.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/base/log.h"
#include "common/config/cluster.h"
#include "common/config/identity.h"
#include "common/value/print.h"
#include "crypto/digest.h"
#include "crypto/keypair.h"
#include "transport/channel/address.h"

static const char *shared_path(struct arena *arena, const struct config *config, const char *name)
{
    return path_join(arena, config_keys_dir(config), name);
}

static struct value *list_founders(struct arena *arena, const struct config *config, const char *self,
                                   struct error *err)
{
    struct value *names = value_map(arena);
    struct master_address peer;

    map_set(names, self, value_null());
    for (size_t i = 0; i < config->cluster_peers->count; i++) {
        if (!address_parse_peer(arena, config, value_str(arena, config->cluster_peers->items[i]), &peer, err))
            return NULL;
        map_set(names, peer.host, value_null());
    }
    return map_keys(arena, map_sorted(arena, names));
}

static struct bytes public_file_of(struct arena *arena, const struct rsa_key *key)
{
    return bytes_of(arena_printf(arena, "%s\n", rsa_public_pem(arena, key)));
}

static bool load_cluster_key(struct identity *identity, struct arena *arena, const struct config *config,
                             struct error *err)
{
    const char *public_path = shared_path(arena, config, "cluster.pub");

    identity->cluster_key =
        keypair_read_private(shared_path(arena, config, "cluster.pem"), config->cluster_key_pass, err);
    if (!identity->cluster_key)
        return err->code == ENOENT ||
               error_prefix(err, "with cluster_key_pass %s", config->cluster_key_pass ? "set" : "unset");

    struct bytes derived = public_file_of(arena, identity->cluster_key);

    if (!file_read(arena, public_path, &identity->cluster_pub, err))
        identity->cluster_pub = derived;
    return bytes_equal(pem_normalise(arena, identity->cluster_pub), pem_normalise(arena, derived)) ||
           error_set(err, "%s is not the public half of cluster.pem", public_path);
}

bool identity_load(struct identity *identity, struct arena *arena, const struct config *config,
                   struct error *err)
{
    *identity = (struct identity){config_member_name(arena, config->id)};
    identity->founders = list_founders(arena, config, identity->name, err);
    identity->key = identity->founders ? keypair_load(config->pki_dir, "master", err) : NULL;
    if (!identity->key)
        return false;
    identity->pub = rsa_public_pem(arena, identity->key);
    return load_cluster_key(identity, arena, config, err);
}

void identity_release(struct identity *identity)
{
    rsa_free(identity->key);
    rsa_free(identity->cluster_key);
}

struct value *identity_cluster_pair(struct arena *arena, const struct config *config, struct error *err)
{
    struct identity held = {0};
    struct value *pair = value_map(arena);
    struct buffer pem = {0};
    bool ok = load_cluster_key(&held, arena, config, err);

    if (ok && !held.cluster_key) {
        held.cluster_key = rsa_generate(config->keysize, err);
        ok = held.cluster_key != NULL;
    }
    if (ok) {
        rsa_private_pem(&pem, held.cluster_key, config->cluster_key_pass);
        map_set(pair, "pem", value_from_buffer(arena, &pem));
        map_set(pair, "pub",
                value_string(arena, held.cluster_pub.len ? held.cluster_pub
                                                         : public_file_of(arena, held.cluster_key)));
    }
    identity_release(&held);
    return ok ? pair : NULL;
}

bool identity_fits_fingerprint(const struct config *config, struct bytes cluster_pub)
{
    struct arena *arena = arena_new();
    bool fits = !config->cluster_pub_fingerprint ||
                strcasecmp(digest_sha256_hex(arena, cluster_pub), config->cluster_pub_fingerprint) == 0;

    arena_free(arena);
    return fits;
}

/* On a shared disk, another member may be first. */
static bool ensure_file(const char *path, struct bytes content, mode_t mode, struct error *err)
{
    return file_exists(path) || file_create(path, content, mode, err) || err->code == EEXIST;
}

bool identity_adopt(struct cluster *cluster, const struct value *row, struct error *err)
{
    const struct config *config = cluster->config;
    struct arena *arena = cluster->arena;
    struct identity *identity = &cluster->identity;
    const char *private_path = shared_path(arena, config, "cluster.pem");
    struct bytes pub = value_content(value_copy(arena, map_get(row, "pub")));

    if (!identity_fits_fingerprint(config, pub))
        return error_set(err, "the cluster's key does not have the fingerprint in cluster_pub_fingerprint");
    rsa_free(identity->cluster_key);
    identity->cluster_key = NULL;
    if (!ensure_file(private_path, value_content(map_get(row, "pem")), 0400, err) ||
        !ensure_file(shared_path(arena, config, "cluster.pub"), pub, 0644, err) ||
        !load_cluster_key(identity, arena, config, err))
        return false;
    if (!bytes_equal(pem_normalise(arena, identity->cluster_pub), pem_normalise(arena, pub)))
        return error_set(err, "%s is not the key that the cluster has; move it and cluster.pub away",
                         private_path);
    identity->cluster_pub = pub;
    identity->incarnation = arena_copy(arena, value_content(map_get(row, "birth")));
    return true;
}

/* The one place where a member's name becomes a path. */
static const char *peer_key_path(struct arena *arena, const struct config *config, const char *name,
                                 struct error *err)
{
    if (identity_valid(bytes_of(name)))
        return arena_printf(arena, "%s/peers/%s.pub", config_keys_dir(config), name);
    error_format(err, "'%.300s' cannot be a member's name", name);
    return NULL;
}

const char *peer_key_read(struct arena *arena, const struct config *config, const char *name)
{
    struct error absent;
    const char *path = peer_key_path(arena, config, name, &absent);
    struct bytes pem;

    return path && pem_read(arena, path, &pem, &absent) ? pem.data : NULL;
}

bool peer_key_write(const struct config *config, const char *name, const char *pub, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = peer_key_path(arena, config, name, err);
    const char *held = peer_key_read(arena, config, name);
    bool ok = path && dir_make(path_parent(arena, path), 0755, err) &&
              ensure_file(path, bytes_of(arena_printf(arena, "%s\n", pub)), 0644, err);

    if (held && strcmp(held, pub) != 0)
        log_warning("The key of %s does not match %s, which is left as it is", name, path);
    arena_free(arena);
    return ok;
}

bool peer_key_delete(const struct config *config, const char *name, struct error *err)
{
    struct arena *arena = arena_new();
    const char *path = peer_key_path(arena, config, name, err);
    bool ok = path && (unlink(path) == 0 || errno == ENOENT || error_errno(err, "cannot delete %s", path));

    arena_free(arena);
    return ok;
}
