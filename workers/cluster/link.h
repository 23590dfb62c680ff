/* A connection to another master: its handshake, and the check that it is still alive. */
#pragma once

#include "transport/io/socket.h"
#include "workers/cluster/hello.h"

struct peer_link {
    TAILQ_ENTRY(peer_link) link;
    struct cluster *cluster;
    struct arena *arena;
    struct ipc *ipc;
    struct tunnel *tunnel;
    char address[ADDRESS_TEXT_SIZE];
    enum link_kind link_kind;
    struct peer *dialled; /* NULL if the other end did */

    struct bytes own_hello;
    struct hello hello;
    struct bytes transcript;
    bool is_open;
    bool is_explained; /* why it ends has been logged, or needs no logging */

    uint64_t signs_of_life;
    double heard_at;
    double pinged_at;
};

extern const struct listener_events link_listener_events;
/* `fd` is connecting to `address`. */
void link_dial(struct cluster *cluster, struct peer *peer, enum link_kind link_kind, int fd,
               const char *address);
/* The link is freed later, from the loop. */
void link_close(struct peer_link *link, const char *why);

/* The oldest open link of that kind, so that messages keep their order; or NULL. */
struct peer_link *links_find(const struct cluster *cluster, const char *name, enum link_kind link_kind);
/* That link's connection, or NULL. */
struct ipc *links_ipc(const struct cluster *cluster, const char *name, enum link_kind link_kind);
/* With a NULL `name`, closes every link. */
void links_close(struct cluster *cluster, const char *name, const char *why);
/* Sends pings, and closes the links that have fallen silent. */
void links_tick(struct cluster *cluster);
void links_free(struct cluster *cluster);
