#include "transport/channel/challenge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/base/buffer.h"

struct value *challenge_renew(struct challenge *challenge, struct arena *arena)
{
    struct value *note = value_map(arena);

    *challenge = (struct challenge){.is_set = true};
    arc4random_buf(challenge->random, sizeof challenge->random);
    map_set(note, "challenge",
            value_bytes(arena, (struct bytes){challenge->random, sizeof challenge->random}));
    return note;
}

void challenge_take(struct challenge *challenge, const struct value *note)
{
    struct bytes random = value_content(map_get(note, "challenge"));

    if (random.len != sizeof challenge->random)
        return;
    *challenge = (struct challenge){.is_set = true};
    memcpy(challenge->random, random.data, random.len);
}

const char *challenge_next(struct challenge *challenge, struct arena *arena)
{
    struct buffer text = {0};

    if (challenge->is_set) {
        buffer_add_hex(&text, (struct bytes){challenge->random, sizeof challenge->random});
        buffer_printf(&text, "-%" PRIu64, challenge->count++);
    }
    return buffer_finish(&text, arena).data;
}
