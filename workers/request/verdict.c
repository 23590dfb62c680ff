#include "workers/request/verdict.h"

#include <errno.h>

#include "auth/autosign.h"
#include "common/base/clock.h"
#include "store/jid.h"

/* In the order in which they count, should an id be in several. */
static const enum key_state holding_states[] = {KEY_REJECTED, KEY_ACCEPTED, KEY_PENDING};

struct holder {
    bool exists;
    enum key_state state;
    struct bytes pem;
};

static bool find_holder(struct arena *arena, const struct config *config, const char *id,
                        struct holder *holder, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(holding_states); i++) {
        holder->state = holding_states[i];
        holder->exists = keys_read(arena, config, holder->state, id, &holder->pem, err);
        if (holder->exists || err->code != ENOENT)
            return holder->exists;
    }
    return true;
}

/* The latest key to be denied is the one that is kept, for the operator to look at. */
static bool record_denial(struct arena *arena, const struct config *config, const struct applicant *applicant,
                          struct error *err)
{
    struct bytes earlier;
    bool has_earlier = keys_read(arena, config, KEY_DENIED, applicant->id, &earlier, err);

    if (has_earlier && bytes_equal(earlier, applicant->pem))
        return true;
    return (!has_earlier || keys_delete(config, KEY_DENIED, applicant->id, err)) &&
           keys_add(config, KEY_DENIED, applicant->id, applicant->pem, err);
}

/* For a key that is new or pending. */
static enum key_state state_by_policy(const struct config *config, const struct applicant *applicant)
{
    if (autosign_rejects(config, applicant->id))
        return KEY_REJECTED;
    return config->auto_accept || autosign_accepts(config, applicant->id, applicant->grains) ? KEY_ACCEPTED
                                                                                             : KEY_PENDING;
}

/*
 * Counting a large folder for each new key would be quadratic. So a count stands until this handler has used
 * its share of the room that was left, or for a second if there was none.
 */
static bool has_room(struct arena *arena, const struct config *config, enum key_state state)
{
    static struct {
        size_t share;
        double full_until;
    } folders[KEY_STATE_COUNT];
    struct error err;

    if (!folders[state].share && clock_steady() >= folders[state].full_until) {
        const struct value *ids = keys_list(arena, config, state, &err);
        size_t held = ids ? ids->count : 0;
        size_t room = held < config->max_pending_keys ? config->max_pending_keys - held : 0;

        folders[state].share = (room + JID_MAKERS - 1) / JID_MAKERS;
        folders[state].full_until = room ? 0 : clock_steady() + 1;
    }
    if (!folders[state].share)
        return false;
    folders[state].share--;
    return true;
}

bool verdict_weigh(struct arena *arena, const struct config *config, const struct applicant *applicant,
                   struct ruling *ruling, struct error *err)
{
    static const enum verdict by_state[] = {
        [KEY_ACCEPTED] = VERDICT_ACCEPT,
        [KEY_PENDING] = VERDICT_PEND,
        [KEY_REJECTED] = VERDICT_REJECT,
    };
    struct holder holder;

    if (!find_holder(arena, config, applicant->id, &holder, err))
        return false;
    if (config->open_mode) {
        *ruling = (struct ruling){VERDICT_ACCEPT, holder.exists ? holder.state : KEY_STATE_COUNT,
                                  KEY_ACCEPTED, holder.exists && !bytes_equal(holder.pem, applicant->pem)};
        return true;
    }
    if (holder.exists && holder.state != KEY_REJECTED && !bytes_equal(holder.pem, applicant->pem)) {
        *ruling = (struct ruling){VERDICT_DENY, KEY_STATE_COUNT, KEY_DENIED};
        return true;
    }

    bool settled = holder.exists && holder.state != KEY_PENDING;
    enum key_state state = settled ? holder.state : state_by_policy(config, applicant);

    if (!holder.exists && state != KEY_ACCEPTED && !has_room(arena, config, state))
        *ruling = (struct ruling){VERDICT_CROWDED, KEY_STATE_COUNT, KEY_STATE_COUNT};
    else
        *ruling = (struct ruling){by_state[state], holder.exists ? holder.state : KEY_STATE_COUNT, state};
    return true;
}

static bool decide(struct arena *arena, const struct config *config, const struct applicant *applicant,
                   enum verdict *verdict, struct error *err)
{
    struct ruling ruling;

    if (!verdict_weigh(arena, config, applicant, &ruling, err))
        return false;
    *verdict = ruling.verdict;
    if (ruling.replaces)
        return keys_delete(config, ruling.from, applicant->id, err) &&
               keys_add(config, ruling.to, applicant->id, applicant->pem, err);
    if (ruling.from == ruling.to)
        return true;
    if (ruling.to == KEY_DENIED)
        return record_denial(arena, config, applicant, err);
    if (ruling.from == KEY_STATE_COUNT)
        return keys_add(config, ruling.to, applicant->id, applicant->pem, err);
    return keys_move(config, applicant->id, ruling.from, ruling.to, err);
}

bool verdict_reach(struct arena *arena, const struct config *config, const struct applicant *applicant,
                   enum verdict *verdict, struct error *err)
{
    /* Another handler or a key command may have placed or moved the key meanwhile. */
    return decide(arena, config, applicant, verdict, err) ||
           ((err->code == EEXIST || err->code == ENOENT) && decide(arena, config, applicant, verdict, err));
}
