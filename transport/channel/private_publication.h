/*
 * A publication from one Brine to another, which only the connections that it is sent to can read. It is
 * encrypted once, under a key of its own. Before it each connection gets a note with that key, under the
 * connection's.
 */
#pragma once

#include "crypto/digest.h"
#include "crypto/record.h"

struct private_publication {
    struct buffer body;
    struct record_key key;
    unsigned char hash[SHA256_SIZE]; /* of the body, so that no other holder of the key can replace that */
};

void private_publication_seal(struct private_publication *publication, struct bytes payload);
void private_publication_release(struct private_publication *publication);
void private_publication_wrap_key(const struct private_publication *publication,
                                  struct record_key *connection, struct buffer *wrapped);

bool private_publication_open(struct record_key *connection, struct bytes wrapped, struct bytes body,
                              struct buffer *payload);
