#include "store/jid.h"

#include <ctype.h>
#include <time.h>

#include "common/base/clock.h"

#define SECONDS_FORMAT "%Y%m%d%H%M%S"

enum {
    SECONDS_DIGITS = 14,
    JID_DIGITS = 20,
    LONGEST_JID = 128,
};

/* The next id whose microseconds leave that remainder. */
static char *next_jid(struct arena *arena, int64_t remainder, int64_t modulus)
{
    static int64_t last;
    int64_t now = clock_unix_micros();
    int64_t micros = (now > last ? now : last) / modulus * modulus + remainder;

    last = micros > last ? micros : micros + modulus;
    return clock_format_utc(arena, SECONDS_FORMAT, last);
}

char *jid_new(struct arena *arena, size_t maker)
{
    return next_jid(arena, (int64_t)(maker % JID_MAKERS), JID_MAKERS);
}

char *jid_new_at(struct arena *arena, size_t maker, size_t slot)
{
    return next_jid(arena, (int64_t)(slot % JID_SLOTS * JID_MAKERS + maker % JID_MAKERS),
                    (int64_t)JID_SLOTS * JID_MAKERS);
}

bool jid_valid(struct bytes jid)
{
    for (size_t i = 0; i < jid.len; i++) {
        if (!isalnum((unsigned char)jid.data[i]) && (i == 0 || !jid.data[i] || !strchr("_-.:", jid.data[i])))
            return false;
    }
    return jid.len > 0 && jid.len <= LONGEST_JID;
}

const char *jid_start_time(struct arena *arena, const char *jid)
{
    struct tm parts = {0};
    char text[64];

    if (strspn(jid, "0123456789") != JID_DIGITS ||
        !strptime(arena_printf(arena, "%.*s", SECONDS_DIGITS, jid), SECONDS_FORMAT, &parts))
        return "";
    strftime(text, sizeof text, "%Y, %b %d %H:%M:%S", &parts);
    return arena_printf(arena, "%s.%.6s", text, jid + SECONDS_DIGITS);
}
