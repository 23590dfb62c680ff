/* Salt's filters from Python's zip and itertools. Each yields tuples. */
#include "render/jinja/builtins/tables.h"

#include "render/jinja/iterator.h"
#include "render/jinja/join.h"

/* Which positions may follow those that are chosen already. */
enum pick_rule {
    PICK_ANY,
    PICK_UNUSED,
    PICK_LATER,
    PICK_SAME_OR_LATER,
};

struct choice {
    struct render *render;
    enum pick_rule picking;
    const struct value *pools; /* the list to pick from, for each place in a tuple */
    size_t *positions;
    struct value *tuples;
};

/* The subject and the further arguments, each as a list. */
static struct value *all_inputs(const struct use *use)
{
    struct value *inputs = use_value(use, "args");

    list_insert(inputs, 0, use->subject);
    for (size_t i = 0; i < inputs->count; i++) {
        inputs->items[i] = iterator_items(use->render, inputs->items[i]);
        if (!inputs->items[i])
            return NULL;
    }
    return inputs;
}

/* Up to the end of the shortest input; or with a `fill`, of the longest. */
static struct value *zipped(const struct use *use, const struct value *fill)
{
    const struct value *inputs = all_inputs(use);
    struct value *tuples = value_list(use->arena);

    while (inputs && render_step(use->render)) {
        struct value *tuple = object_tuple(use->render);
        size_t ended = 0;

        for (size_t i = 0; i < inputs->count; i++) {
            bool has_item = tuples->count < inputs->items[i]->count;

            ended += !has_item;
            if (has_item || fill)
                list_append(tuple, has_item ? inputs->items[i]->items[tuples->count] : fill);
        }
        if (fill ? ended == inputs->count : ended != 0)
            return generator_of(use->render, tuples);
        list_append(tuples, tuple);
    }
    return NULL;
}

static struct value *filter_zip(const struct use *use)
{
    return zipped(use, NULL);
}

static struct value *filter_zip_longest(const struct use *use)
{
    return zipped(use, use_value(use, "fillvalue"));
}

static struct value *filter_compress(const struct use *use)
{
    const struct value *selectors = use_value(use, "selectors");
    struct value *kept = value_list(use->arena);

    for (size_t i = 0; i < use->subject->count && i < selectors->count; i++) {
        bool truth;

        if (!object_truth(use->render, selectors->items[i], &truth))
            return NULL;
        if (truth)
            list_append(kept, use->subject->items[i]);
    }
    return generator_of(use->render, kept);
}

static bool may_pick(const struct choice *choice, size_t place, size_t position)
{
    for (size_t i = 0; choice->picking == PICK_UNUSED && i < place; i++) {
        if (choice->positions[i] == position)
            return false;
    }
    return choice->picking < PICK_LATER || !place ||
           position >= choice->positions[place - 1] + (choice->picking == PICK_LATER);
}

static bool pick_from(struct choice *choice, size_t place)
{
    if (place == choice->pools->count) {
        struct value *tuple = object_tuple(choice->render);

        for (size_t i = 0; i < place; i++)
            list_append(tuple, choice->pools->items[i]->items[choice->positions[i]]);
        list_append(choice->tuples, tuple);
        return true;
    }
    if (!render_enter(choice->render))
        return false;

    bool ok = true;

    for (size_t position = 0; ok && position < choice->pools->items[place]->count; position++) {
        choice->positions[place] = position;
        ok = render_step(choice->render) &&
             (!may_pick(choice, place, position) || pick_from(choice, place + 1));
    }
    render_leave();
    return ok;
}

static struct value *all_picks(const struct use *use, const struct value *pools, int64_t times)
{
    struct choice choice = {use->render, use->variant, join_repeated(use->render, pools, times), NULL,
                            value_list(use->arena)};

    if (!choice.pools)
        return NULL;
    choice.positions = arena_array(use->arena, choice.pools->count, sizeof *choice.positions);
    return pick_from(&choice, 0) ? generator_of(use->render, choice.tuples) : NULL;
}

static struct value *filter_product(const struct use *use)
{
    const struct value *pools = all_inputs(use);

    return pools ? all_picks(use, pools, use_int(use, "repeat")) : NULL;
}

static struct value *filter_arrangements(const struct use *use)
{
    struct value *pools = value_list(use->arena);

    list_append(pools, use->subject);
    return all_picks(use, pools,
                     value_is_none(use_value(use, "r")) ? use->subject->count : use_int(use, "r"));
}

const struct builtin combining_filters[] = {
    {"zip", filter_zip, TAKES_DEFINED, WITH(REST)},
    {"zip_longest", filter_zip_longest, TAKES_DEFINED, WITH(REST, {"fillvalue", TAKES_ANY, OR_NONE})},
    {"compress", filter_compress, TAKES_ITEMS, WITH({"selectors", TAKES_ITEMS})},
    {"product", filter_product, TAKES_DEFINED, WITH(REST, {"repeat", TAKES_INT, OR_INT(1)}), PICK_ANY},
    {"permutations", filter_arrangements, TAKES_ITEMS, WITH({"r", TAKES_INT, OR_NONE}), PICK_UNUSED},
    {"combinations", filter_arrangements, TAKES_ITEMS, WITH({"r", TAKES_INT}), PICK_LATER},
    {"combinations_with_replacement", filter_arrangements, TAKES_ITEMS, WITH({"r", TAKES_INT}),
     PICK_SAME_OR_LATER},
    {0},
};
