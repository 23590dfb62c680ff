#include "highstate/order.h"

#include <math.h>
#include <stdlib.h>

#include "common/value/print.h"
#include "highstate/requisite_group.h"

/* Salt's numbers, which show in low data. */
static const double UNNUMBERED_GAP = 100;
static const double LAST_GAP = 1000000;

/*
 * A state is pulled forward by the states that require it. Which of them count has to be as in Salt, or
 * trees that rely on their order by accident would run differently: the requisites are taken in the order of
 * this table, and one with less pull than an earlier one on the same state is passed over.
 */
static const struct {
    enum requisite_kind kind;
    int pull; /* below REQUISITE_KINDS */
} PULLS[] = {
    {REQUISITE_REQUIRE, 3},       {REQUISITE_REQUIRE_ANY, 4}, {REQUISITE_WATCH, 7},
    {REQUISITE_WATCH_ANY, 8},     {REQUISITE_PREREQ, 3},      {REQUISITE_ONFAIL, 0},
    {REQUISITE_ONFAIL_ANY, 1},    {REQUISITE_ONFAIL_ALL, 2},  {REQUISITE_ONCHANGES, 5},
    {REQUISITE_ONCHANGES_ANY, 6},
};

struct edge {
    struct order_node *node;
    enum requisite_kind kind;
    struct edge *next;
};

/* A state, or the test=True run of a state that a prereq names. */
struct order_node {
    struct chunk *chunk;
    const char *label;   /* breaks ties */
    double stated_order; /* the order that it pulls its requisites forward to */
    double order;
    double urgency;
    int strongest_pull;
    struct order_node *test_run;
    bool is_test_run;
    struct edge *needed;
    struct edge *waiters;
    size_t waits_for;
    size_t rank;
    bool done;
    struct edge reached_from; /* while a cycle is looked for */
};

/*
 * Stands between a group and the states that require it. It has no chunk, and is done as soon as the members
 * are.
 */
struct group_node {
    struct order_node node;
    double pulled_to[REQUISITE_KINDS]; /* by each pull */
};

/* The first nodes are those of the chunks, at their places. */
struct graph {
    struct arena *arena;
    struct order_node *nodes;
    size_t count;
};

/* Where states without a number go: after all that have one. */
static double unnumbered_order(struct chunks chunks)
{
    double order = 1;

    for (size_t i = 0; i < chunks.count; i++) {
        const struct value *own = map_get(chunks.items[i]->low, "order");

        if (value_is(own, VALUE_INT) && (double)own->integer >= order)
            order = (double)own->integer + UNNUMBERED_GAP;
    }
    return order;
}

static double stated_order(const struct value *written, double unnumbered)
{
    double order = value_number(written, unnumbered);

    if (value_is_text(written, "first"))
        return 0;
    if (value_is_text(written, "last"))
        return unnumbered + LAST_GAP;
    return isfinite(order) ? order : unnumbered;
}

static struct order_node node_of(struct arena *arena, struct chunk *chunk, double unnumbered)
{
    double stated = stated_order(map_get(chunk->low, "order"), unnumbered);
    double order = stated + value_number(map_remove(chunk->low, "__position__"), 0) / CHUNK_NAMES_PER_ORDER;

    if (order < 0)
        order += unnumbered + LAST_GAP;

    bool whole = order == floor(order) && fabs(order) < (double)INT64_MAX;

    map_set(chunk->low, "order", whole ? value_int(arena, (int64_t)order) : value_float(arena, order));
    return (struct order_node){chunk,
                               arena_printf(arena, "%s%s%s", chunk->module, chunk->name, chunk->function),
                               stated, order, order};
}

static void push_edge(struct arena *arena, struct edge **edges, struct order_node *node,
                      enum requisite_kind kind)
{
    struct edge *edge = arena_alloc(arena, sizeof *edge);

    *edge = (struct edge){node, kind, *edges};
    *edges = edge;
}

static void connect(const struct graph *graph, struct order_node *first, struct order_node *second,
                    enum requisite_kind kind)
{
    push_edge(graph->arena, &first->waiters, second, kind);
    push_edge(graph->arena, &second->needed, first, kind);
    second->waits_for++;
}

static void pull_forward(struct order_node *node, int pull, double order)
{
    if (pull >= node->strongest_pull) {
        node->strongest_pull = pull;
        node->urgency = fmin(node->urgency, order);
    }
}

static void put_before(struct graph *graph, struct order_node *first, struct order_node *second,
                       enum requisite_kind kind, int pull)
{
    connect(graph, first, second, kind);
    pull_forward(first, pull, second->stated_order);
}

static struct group_node *group_node_of(const struct graph *graph, struct requisite_group *group)
{
    if (group->group_node)
        return group->group_node;
    group->group_node = arena_alloc(graph->arena, sizeof *group->group_node);
    for (size_t pull = 0; pull < REQUISITE_KINDS; pull++)
        group->group_node->pulled_to[pull] = INFINITY;
    for (const struct requisite *member = group->members; member; member = member->next)
        connect(graph, &graph->nodes[member->chunk->place], &group->group_node->node, member->kind);
    return group->group_node;
}

static void add_group(const struct graph *graph, struct order_node *dependent,
                      const struct requisite *requisite, int pull)
{
    struct group_node *group_node = group_node_of(graph, requisite->group);

    connect(graph, &group_node->node, dependent, requisite->kind);
    if (dependent->test_run)
        connect(graph, &group_node->node, dependent->test_run, requisite->kind);
    if (dependent->stated_order >= group_node->pulled_to[pull])
        return;
    group_node->pulled_to[pull] = dependent->stated_order;
    for (const struct requisite *member = requisite->group->members; member; member = member->next)
        pull_forward(&graph->nodes[member->chunk->place], pull, dependent->stated_order);
}

static void add_test_runs(struct graph *graph, const struct chunk *chunk)
{
    for (const struct requisite *requisite = chunk->requisites; requisite; requisite = requisite->next) {
        struct order_node *named =
            requisite->kind == REQUISITE_PREREQ ? &graph->nodes[requisite->chunk->place] : NULL;

        if (!named || named->test_run)
            continue;
        graph->nodes[graph->count] = *named;
        named->test_run = &graph->nodes[graph->count++];
        named->test_run->is_test_run = true;
    }
}

static void add_requisite(struct graph *graph, struct order_node *dependent,
                          const struct requisite *requisite, int pull)
{
    struct order_node *needed = &graph->nodes[requisite->chunk->place];

    if (requisite->kind == REQUISITE_PREREQ) {
        put_before(graph, dependent, needed, REQUISITE_PREREQUIRED, pull);
        needed = needed->test_run;
    }
    put_before(graph, needed, dependent, requisite->kind, pull);
    if (dependent->test_run)
        put_before(graph, needed, dependent->test_run, requisite->kind, pull);
}

static struct graph graph_of(struct arena *arena, struct chunks chunks)
{
    struct graph graph = {arena, arena_array(arena, 2 * chunks.count, sizeof(struct order_node)),
                          chunks.count};
    double unnumbered = unnumbered_order(chunks);

    for (size_t i = 0; i < chunks.count; i++) {
        graph.nodes[i] = node_of(arena, chunks.items[i], unnumbered);
        chunks.items[i]->place = i;
    }
    for (size_t i = 0; i < chunks.count; i++)
        add_test_runs(&graph, chunks.items[i]);
    for (size_t i = 0; i < chunks.count; i++) {
        for (size_t j = 0; j < COUNT_OF(PULLS); j++) {
            for (const struct requisite *requisite = chunks.items[i]->requisites; requisite;
                 requisite = requisite->next) {
                if (requisite->kind == PULLS[j].kind && requisite->group && requisite->group->members)
                    add_group(&graph, &graph.nodes[i], requisite, PULLS[j].pull);
                else if (requisite->kind == PULLS[j].kind && !requisite->group)
                    add_requisite(&graph, &graph.nodes[i], requisite, PULLS[j].pull);
            }
        }
    }
    return graph;
}

static int compare_nodes(const void *first, const void *second)
{
    const struct order_node *left = *(struct order_node *const *)first;
    const struct order_node *right = *(struct order_node *const *)second;

    if (left->urgency != right->urgency)
        return left->urgency < right->urgency ? -1 : 1;
    if (left->order != right->order)
        return left->order < right->order ? -1 : 1;

    int difference = strcmp(left->label, right->label);

    return difference ? difference : strcmp(left->chunk->id, right->chunk->id);
}

static struct order_node **ranked_nodes(const struct graph *graph)
{
    struct order_node **ranked = arena_array(graph->arena, graph->count, sizeof *ranked);

    for (size_t i = 0; i < graph->count; i++)
        ranked[i] = &graph->nodes[i];
    qsort(ranked, graph->count, sizeof *ranked, compare_nodes);
    for (size_t i = 0; i < graph->count; i++)
        ranked[i]->rank = i;
    return ranked;
}

/* Returns the first rank at which a node may now be ready, or else `next`. */
static size_t release(struct order_node *node, size_t next)
{
    node->done = true;
    for (const struct edge *edge = node->waiters; edge; edge = edge->next) {
        if (--edge->node->waits_for)
            continue;
        if (!edge->node->chunk)
            next = release(edge->node, next);
        else if (edge->node->rank < next)
            next = edge->node->rank;
    }
    return next;
}

static struct order_node *blocker_of(struct order_node *node)
{
    for (const struct edge *edge = node->needed; edge; edge = edge->next) {
        if (!edge->node->done)
            return edge->node->chunk ? edge->node : blocker_of(edge->node);
    }
    return node;
}

/* Each node that is left waits for another, so as many steps as there are nodes end in a cycle. */
static struct order_node *first_in_a_cycle(const struct graph *graph)
{
    struct order_node *start = graph->nodes;

    while (start->done)
        start++;
    for (size_t i = 0; i < graph->count; i++)
        start = blocker_of(start);

    struct order_node *first = start;

    for (struct order_node *node = blocker_of(start); node != start; node = blocker_of(node))
        first = node < first ? node : first;
    return first;
}

/* Queues what `needed` leads to, as reached from `dependent`. */
static void reach(struct order_node **queue, size_t *count, struct order_node *dependent,
                  const struct edge *needed, enum requisite_kind kind)
{
    struct order_node *node = needed->node;

    if (node->reached_from.node)
        return;
    node->reached_from = (struct edge){dependent, kind};
    if (node->chunk)
        queue[(*count)++] = node;
    for (const struct edge *member = node->chunk ? NULL : node->needed; member; member = member->next)
        reach(queue, count, dependent, member, kind);
}

/* Breadth first, through each node's requisites, so that `reached_from` leads round the shortest cycle. */
static void trace_cycle(const struct graph *graph, struct order_node *start)
{
    struct order_node **queue = arena_array(graph->arena, graph->count + 1, sizeof *queue);
    size_t count = 0;

    queue[count++] = start;
    for (size_t i = 0; !start->reached_from.node; i++) {
        for (const struct edge *edge = queue[i]->needed; edge; edge = edge->next)
            reach(queue, &count, queue[i], edge, edge->kind);
    }
}

static const char *describe(struct arena *arena, const struct chunk *chunk)
{
    struct value *fields = value_map(arena);

    map_set_text(fields, "SLS", chunk->sls);
    map_set_text(fields, "ID", chunk->shown_id);
    if (strcmp(chunk->id, chunk->name) != 0 && !value_truthy(map_get(chunk->low, "no_log")))
        map_set_text(fields, "NAME", chunk->name);
    return value_repr(arena, fields);
}

/* Each step is (a state, its requisite, the state that this names), as tools know it from Salt. */
static void report_cycle(struct session *session, const struct graph *graph)
{
    struct order_node *start = first_in_a_cycle(graph);
    const struct order_node *node = start;
    struct buffer text = {0};

    trace_cycle(graph, start);
    do {
        struct edge dependent = node->reached_from;

        buffer_printf(&text, "%s(%s, '%s', %s)", text.len ? ", " : "",
                      describe(graph->arena, dependent.node->chunk), requisite_keyword(dependent.kind),
                      describe(graph->arena, node->chunk));
        node = dependent.node;
    } while (node != start);
    session_error(session, "Recursive requisites were found: %.*s", BYTES_ARGS(text));
    buffer_free(&text);
}

struct value *order_chunks(struct session *session, struct chunks chunks)
{
    struct graph graph = graph_of(session->arena, chunks);
    struct order_node **ranked = ranked_nodes(&graph);
    struct value *lows = value_list(session->arena);
    size_t ordered = 0;

    for (size_t rank = 0; rank < graph.count;) {
        struct order_node *node = ranked[rank];

        if (node->done || node->waits_for) {
            rank++;
            continue;
        }
        if (!node->is_test_run)
            chunks.items[ordered++] = node->chunk;
        list_append(lows, node->chunk->low);
        rank = release(node, rank + 1);
    }
    if (lows->count < graph.count)
        report_cycle(session, &graph);
    return lows;
}

struct chunks order_select(struct session *session, struct chunks chunks, const char *id)
{
    bool *wanted = arena_array(session->arena, chunks.count, sizeof *wanted);
    struct chunks selected = {arena_array(session->arena, chunks.count, sizeof(struct chunk *))};

    for (size_t i = chunks.count; i-- > 0;) {
        const struct chunk *chunk = chunks.items[i];

        wanted[chunk->place] |= strcmp(chunk->id, id) == 0;
        for (const struct requisite *requisite = chunk->requisites; requisite && wanted[chunk->place];
             requisite = requisite->next) {
            if (!requisite->group)
                wanted[requisite->chunk->place] |= requisite_comes_first(requisite);
            for (const struct requisite *member = requisite->group ? requisite->group->members : NULL; member;
                 member = member->next)
                wanted[member->chunk->place] = true;
        }
    }
    for (size_t i = 0; i < chunks.count; i++) {
        if (wanted[chunks.items[i]->place])
            selected.items[selected.count++] = chunks.items[i];
    }
    return selected;
}
