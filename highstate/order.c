#include "highstate/order.h"

#include <math.h>
#include <stdlib.h>

#include "highstate/requisite.h"

/* Salt's numbers, which show in low data. */
static const double UNNUMBERED_GAP = 100;
static const double LAST_GAP = 1000000;

struct node {
    struct chunk *chunk;
    double order;
    double urgency; /* the least order among itself and the states that need it */
    size_t waits_for;
    struct value *waiters; /* their places */
    bool done;
};

/* Where states without a number go: after all that have one. */
static double unnumbered_order(struct chunks chunks)
{
    double order = 1;

    for (size_t i = 0; i < chunks.count; i++) {
        double own = floor(value_number(map_get(chunks.items[i]->low, "order"), 0));

        if (own >= order)
            order = own + UNNUMBERED_GAP;
    }
    return order;
}

static double settle_order(struct value *low, double unnumbered)
{
    const struct value *written = map_get(low, "order");
    double order = value_number(written, unnumbered);

    if (value_is_text(written, "first"))
        order = 0;
    else if (value_is_text(written, "last"))
        order = unnumbered + LAST_GAP;
    else if (!isfinite(order))
        order = unnumbered;
    order += value_number(map_remove(low, "__position__"), 0) / CHUNK_NAMES_PER_ORDER;
    if (order < 0)
        order += unnumbered + LAST_GAP;

    bool whole = order == floor(order) && fabs(order) < (double)INT64_MAX;

    map_set(low, "order", whole ? value_int(low->arena, (int64_t)order) : value_float(low->arena, order));
    return order;
}

static int compare_nodes(const void *first, const void *second)
{
    const struct node *left = first;
    const struct node *right = second;

    if (left->urgency != right->urgency)
        return left->urgency < right->urgency ? -1 : 1;
    if (left->order != right->order)
        return left->order < right->order ? -1 : 1;

    int difference = strcmp(left->chunk->module, right->chunk->module);

    if (!difference)
        difference = strcmp(left->chunk->name, right->chunk->name);
    if (!difference)
        difference = strcmp(left->chunk->function, right->chunk->function);
    return difference ? difference : strcmp(left->chunk->id, right->chunk->id);
}

static struct node *sorted_nodes(struct arena *arena, struct chunks chunks)
{
    struct node *nodes = arena_array(arena, chunks.count, sizeof *nodes);
    double unnumbered = unnumbered_order(chunks);

    for (size_t i = 0; i < chunks.count; i++) {
        double order = settle_order(chunks.items[i]->low, unnumbered);

        nodes[i] = (struct node){chunks.items[i], order, order, .waiters = value_list(arena)};
        chunks.items[i]->place = i;
    }
    for (size_t i = 0; i < chunks.count; i++) {
        for (const struct need *need = chunks.items[i]->needs; need; need = need->next) {
            struct node *needed = &nodes[need->chunk->place];

            if (need_comes_first(need))
                needed->urgency = fmin(needed->urgency, nodes[i].order);
        }
    }
    qsort(nodes, chunks.count, sizeof *nodes, compare_nodes);
    for (size_t i = 0; i < chunks.count; i++)
        nodes[i].chunk->place = i;
    return nodes;
}

static void count_waits(struct arena *arena, struct node *nodes, size_t place)
{
    for (const struct need *need = nodes[place].chunk->needs; need; need = need->next) {
        if (need_comes_first(need)) {
            nodes[place].waits_for++;
            list_append(nodes[need->chunk->place].waiters, value_int(arena, (int64_t)place));
        }
    }
}

/* Returns the first place at which a node may now be ready. */
static size_t release(struct node *nodes, size_t place)
{
    const struct value *waiters = nodes[place].waiters;
    size_t next = place + 1;

    nodes[place].done = true;
    for (size_t i = 0; i < waiters->count; i++) {
        size_t waiter = (size_t)waiters->items[i]->integer;

        if (--nodes[waiter].waits_for == 0 && waiter < next)
            next = waiter;
    }
    return next;
}

static const struct node *blocker_of(const struct node *nodes, const struct node *node)
{
    for (const struct need *need = node->chunk->needs; need; need = need->next) {
        if (need_comes_first(need) && !nodes[need->chunk->place].done)
            return &nodes[need->chunk->place];
    }
    return node;
}

/* Every node that is left waits for another, so a walk of as many steps as there are nodes ends in a cycle.
 */
static void report_cycle(struct session *session, const struct node *nodes, size_t count)
{
    const struct node *start = nodes;
    struct buffer text = {0};

    while (start->done)
        start++;
    for (size_t i = 0; i < count; i++)
        start = blocker_of(nodes, start);

    const struct node *node = start;

    do {
        buffer_printf(&text, "'%s' in SLS '%s' needs ", node->chunk->id, node->chunk->sls);
        node = blocker_of(nodes, node);
    } while (node != start);
    session_error(session, "Recursive requisites were found: %.*s'%s'", BYTES_ARGS(text), start->chunk->id);
    buffer_free(&text);
}

void order_chunks(struct session *session, struct chunks chunks)
{
    struct node *nodes = sorted_nodes(session->arena, chunks);
    size_t ordered = 0;

    for (size_t i = 0; i < chunks.count; i++)
        count_waits(session->arena, nodes, i);
    for (size_t place = 0; place < chunks.count;) {
        if (nodes[place].done || nodes[place].waits_for) {
            place++;
        } else {
            chunks.items[ordered++] = nodes[place].chunk;
            place = release(nodes, place);
        }
    }
    if (ordered < chunks.count)
        report_cycle(session, nodes, chunks.count);
}

struct chunks order_select(struct session *session, struct chunks chunks, const char *id)
{
    bool *wanted = arena_array(session->arena, chunks.count, sizeof *wanted);
    struct chunks selected = {arena_array(session->arena, chunks.count, sizeof(struct chunk *))};

    for (size_t i = chunks.count; i-- > 0;) {
        const struct chunk *chunk = chunks.items[i];

        wanted[chunk->place] |= strcmp(chunk->id, id) == 0;
        for (const struct need *need = chunk->needs; need && wanted[chunk->place]; need = need->next)
            wanted[need->chunk->place] |= need_comes_first(need);
    }
    for (size_t i = 0; i < chunks.count; i++) {
        if (wanted[chunks.items[i]->place])
            selected.items[selected.count++] = chunks.items[i];
    }
    return selected;
}
