#include "transport/channel/private_publication.h"

#include "crypto/envelope.h"

void private_publication_seal(struct private_publication *publication, struct bytes payload)
{
    publication->body = (struct buffer){0};
    record_key_generate(&publication->key);
    buffer_add(&publication->body, payload);
    record_seal(&publication->key, BYTES(""), &publication->body, 0);
    digest_sha256(buffer_bytes(&publication->body), publication->hash);
}

void private_publication_release(struct private_publication *publication)
{
    buffer_free(&publication->body);
    WIPE(publication->key);
}

void private_publication_wrap_key(const struct private_publication *publication,
                                  struct record_key *connection, struct buffer *wrapped)
{
    buffer_add(wrapped, record_key_bytes(&publication->key));
    record_seal(connection, (struct bytes){(const char *)publication->hash, SHA256_SIZE}, wrapped, 0);
}

bool private_publication_open(struct record_key *connection, struct bytes wrapped, struct bytes body,
                              struct buffer *payload)
{
    unsigned char hash[SHA256_SIZE];
    struct buffer raw = {0};
    struct record_key key;

    digest_sha256(body, hash);

    bool ok = record_open(connection, (struct bytes){(const char *)hash, SHA256_SIZE}, wrapped, &raw) &&
              record_key_from_bytes(&key, buffer_bytes(&raw)) && record_open(&key, BYTES(""), body, payload);

    buffer_free(&raw);
    WIPE(key);
    return ok;
}
