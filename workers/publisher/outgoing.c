#include "workers/publisher/outgoing.h"

void outgoing_send(struct outgoing_job *outgoing, struct subscriber *subscriber)
{
    if (!subscriber->is_private) {
        wire_publish(subscriber->wire, &outgoing->shared);
        return;
    }
    if (!outgoing->private.payload.len) {
        private_publication_seal(&outgoing->sealed, outgoing->shared.payload);
        outgoing->private.payload = buffer_bytes(&outgoing->sealed.body);
    }

    struct arena *arena = arena_new();
    struct value *note = value_map(arena);
    struct buffer wrapped = {0};

    private_publication_wrap_key(&outgoing->sealed, &subscriber->key, &wrapped);
    map_set(note, "key", value_bytes(arena, buffer_finish(&wrapped, arena)));
    wire_send_note(subscriber->wire, note);
    wire_publish(subscriber->wire, &outgoing->private);
    arena_free(arena);
}

void outgoing_release(struct outgoing_job *outgoing)
{
    wire_broadcast_release(&outgoing->shared);
    wire_broadcast_release(&outgoing->private);
    private_publication_release(&outgoing->sealed);
}
