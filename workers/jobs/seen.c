#include "workers/jobs/seen.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/alloc.h"

struct seen_jid {
    TAILQ_ENTRY(seen_jid) link;
    char jid[];
};

void seen_init(struct seen *seen)
{
    TAILQ_INIT(&seen->jids);
    seen->count = 0;
}

static void forget_oldest(struct seen *seen)
{
    struct seen_jid *oldest = TAILQ_FIRST(&seen->jids);

    TAILQ_REMOVE(&seen->jids, oldest, link);
    free(oldest);
    seen->count--;
}

void seen_release(struct seen *seen)
{
    while (seen->count)
        forget_oldest(seen);
}

bool seen_add(struct seen *seen, const char *jid, size_t most)
{
    struct seen_jid *entry;

    TAILQ_FOREACH(entry, &seen->jids, link) {
        if (strcmp(entry->jid, jid) == 0)
            return false;
    }
    if (seen->count >= most)
        forget_oldest(seen);
    entry = xmalloc(sizeof *entry + strlen(jid) + 1);
    memcpy(entry->jid, jid, strlen(jid) + 1);
    TAILQ_INSERT_TAIL(&seen->jids, entry, link);
    seen->count++;
    return true;
}
