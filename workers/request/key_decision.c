#include "workers/request/key_decision.h"

#include <errno.h>

#include "auth/autosign.h"
#include "common/base/clock.h"
#include "store/jid.h"

/* In the order in which they count, should an id be in several. */
static const enum key_state holding_states[] = {KEY_REJECTED, KEY_ACCEPTED, KEY_PENDING};

struct stored_key {
    bool exists;
    enum key_state state;
    struct bytes pem;
};

static bool find_stored_key(struct arena *arena, const struct config *config, const char *id,
                            struct stored_key *stored, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(holding_states); i++) {
        stored->state = holding_states[i];
        stored->exists = keys_read(arena, config, stored->state, id, &stored->pem, err);
        if (stored->exists || err->code != ENOENT)
            return stored->exists;
    }
    return true;
}

/* The latest key to be denied is the one that is kept, for the operator to look at. */
static bool record_denial(struct arena *arena, const struct config *config, const struct key_offer *offer,
                          struct error *err)
{
    struct bytes earlier;
    bool has_earlier = keys_read(arena, config, KEY_DENIED, offer->id, &earlier, err);

    if (has_earlier && bytes_equal(earlier, offer->pem))
        return true;
    return (!has_earlier || keys_delete(config, KEY_DENIED, offer->id, err)) &&
           keys_add(config, KEY_DENIED, offer->id, offer->pem, err);
}

/* For a key that is new or pending. */
static enum key_state state_by_policy(const struct config *config, const struct key_offer *offer)
{
    if (autosign_rejects(config, offer->id))
        return KEY_REJECTED;
    return config->auto_accept || autosign_accepts(config, offer->id, offer->grains) ? KEY_ACCEPTED
                                                                                     : KEY_PENDING;
}

/*
 * Counting a large directory for each new key would be quadratic. So a count stands until this handler has
 * used its share of the room that was left, or for a second if there was none.
 */
static bool has_room(struct arena *arena, const struct config *config, enum key_state state)
{
    static struct {
        size_t share;
        double full_until;
    } dirs[KEY_STATE_COUNT];
    struct error err;

    if (!dirs[state].share && clock_steady() >= dirs[state].full_until) {
        const struct value *ids = keys_list(arena, config, state, &err);
        size_t held = ids ? ids->count : 0;
        size_t room = held < config->max_pending_keys ? config->max_pending_keys - held : 0;

        dirs[state].share = (room + JID_MAKERS - 1) / JID_MAKERS;
        dirs[state].full_until = room ? 0 : clock_steady() + 1;
    }
    if (!dirs[state].share)
        return false;
    dirs[state].share--;
    return true;
}

bool key_decision_make(struct arena *arena, const struct config *config, const struct key_offer *offer,
                       struct key_decision *decision, struct error *err)
{
    static const enum key_outcome by_state[] = {
        [KEY_ACCEPTED] = KEY_OUTCOME_ACCEPT,
        [KEY_PENDING] = KEY_OUTCOME_PEND,
        [KEY_REJECTED] = KEY_OUTCOME_REJECT,
    };
    struct stored_key stored;

    if (!find_stored_key(arena, config, offer->id, &stored, err))
        return false;
    if (config->open_mode) {
        *decision =
            (struct key_decision){KEY_OUTCOME_ACCEPT, stored.exists ? stored.state : KEY_STATE_COUNT,
                                  KEY_ACCEPTED, stored.exists && !bytes_equal(stored.pem, offer->pem)};
        return true;
    }
    if (stored.exists && stored.state != KEY_REJECTED && !bytes_equal(stored.pem, offer->pem)) {
        *decision = (struct key_decision){KEY_OUTCOME_DENY, KEY_STATE_COUNT, KEY_DENIED};
        return true;
    }

    bool is_decided = stored.exists && stored.state != KEY_PENDING;
    enum key_state state = is_decided ? stored.state : state_by_policy(config, offer);

    if (!stored.exists && state != KEY_ACCEPTED && !has_room(arena, config, state))
        *decision = (struct key_decision){KEY_OUTCOME_CROWDED, KEY_STATE_COUNT, KEY_STATE_COUNT};
    else
        *decision =
            (struct key_decision){by_state[state], stored.exists ? stored.state : KEY_STATE_COUNT, state};
    return true;
}

static bool decide(struct arena *arena, const struct config *config, const struct key_offer *offer,
                   enum key_outcome *outcome, struct error *err)
{
    struct key_decision decision;

    if (!key_decision_make(arena, config, offer, &decision, err))
        return false;
    *outcome = decision.outcome;
    if (decision.replaces)
        return keys_delete(config, decision.from, offer->id, err) &&
               keys_add(config, decision.to, offer->id, offer->pem, err);
    if (decision.from == decision.to)
        return true;
    if (decision.to == KEY_DENIED)
        return record_denial(arena, config, offer, err);
    if (decision.from == KEY_STATE_COUNT)
        return keys_add(config, decision.to, offer->id, offer->pem, err);
    return keys_move(config, offer->id, decision.from, decision.to, err);
}

bool key_decision_apply(struct arena *arena, const struct config *config, const struct key_offer *offer,
                        enum key_outcome *outcome, struct error *err)
{
    /* Another handler or a key command may have placed or moved the key meanwhile. */
    return decide(arena, config, offer, outcome, err) ||
           ((err->code == EEXIST || err->code == ENOENT) && decide(arena, config, offer, outcome, err));
}
