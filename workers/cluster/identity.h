/* This master's key pair, the cluster's, and the files in cluster_pki_dir/peers. */
#pragma once

#include "workers/cluster/cluster.h"

/* Also loads the cluster's key, if that is on the disk. Release the identity after a failure too. */
bool identity_load(struct identity *identity, struct arena *arena, const struct config *config,
                   struct error *err);
void identity_release(struct identity *identity);

/*
 * {pem, pub} for the replicated state: the files that this master has, or else a new pair, which takes a
 * while.
 */
struct value *identity_cluster_pair(struct arena *arena, const struct config *config, struct error *err);
/* Takes the replicated state's row. A failure is one that only the operator can mend. */
bool identity_adopt(struct cluster *cluster, const struct value *row, struct error *err);
/* Whether cluster_pub_fingerprint is unset, or is that of this cluster.pub. */
bool identity_fits_fingerprint(const struct config *config, struct bytes cluster_pub);

/* NULL if there is none. */
const char *peer_key_read(struct arena *arena, const struct config *config, const char *name);
/* Another key that is there stays, with a warning. */
bool peer_key_write(const struct config *config, const char *name, const char *pub, struct error *err);
bool peer_key_delete(const struct config *config, const char *name, struct error *err);
