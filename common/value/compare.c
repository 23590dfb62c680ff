/* Equality, order and hashing of values. */
#include "common/value/value.h"

#include <stdlib.h>

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

static bool is_number(const struct value *value)
{
    return value->type >= VALUE_BOOL && value->type <= VALUE_FLOAT;
}

/* A long double holds every int64_t, so neighbours beyond 2^53 stay apart. */
static long double exactly(const struct value *number)
{
    if (number->type == VALUE_BIG_INT)
        return strtold(number->text.data, NULL);
    return number->type == VALUE_INT ? (long double)number->integer : value_number(number, 0);
}

static int compare_big(struct bytes left, struct bytes right)
{
    bool left_negative = left.data[0] == '-';
    bool right_negative = right.data[0] == '-';

    if (left_negative != right_negative)
        return left_negative ? -1 : 1;

    int magnitude = left.len != right.len ? ORDER(left.len, right.len) : bytes_compare(left, right);

    return left_negative ? -magnitude : magnitude;
}

static int compare_numbers(const struct value *left, const struct value *right)
{
    if (left->type == VALUE_BIG_INT && right->type == VALUE_BIG_INT)
        return compare_big(left->text, right->text);
    return ORDER(exactly(left), exactly(right));
}

static bool equal_at(const struct value *left, const struct value *right, int depth);

static bool items_equal(const struct value *left, const struct value *right, int depth)
{
    if (left->count != right->count || depth > VALUE_MAX_DEPTH)
        return false;
    for (size_t i = 0; i < left->count; i++) {
        bool is_list = left->type == VALUE_LIST;
        const struct value *ours = is_list ? left->items[i] : left->entries[i].value;
        const struct value *theirs = is_list ? right->items[i] : map_find(right, left->entries[i].key);

        if (!equal_at(ours, theirs, depth + 1))
            return false;
    }
    return true;
}

static bool equal_at(const struct value *left, const struct value *right, int depth)
{
    if (left == right)
        return true;
    if (!left || !right)
        return false;
    if (is_number(left) && is_number(right))
        return exactly(left) == exactly(right) && compare_numbers(left, right) == 0;
    if (left->type != right->type || left->tuple != right->tuple || left->type == VALUE_OBJECT)
        return false;
    if (value_is_string(left))
        return bytes_equal(left->text, right->text);
    return left->type == VALUE_NULL || items_equal(left, right, depth);
}

bool value_equal(const struct value *left, const struct value *right)
{
    return equal_at(left, right, 0);
}

static int compare_at(const struct value *left, const struct value *right, int depth)
{
    if (is_number(left) && is_number(right))
        return compare_numbers(left, right);
    if (left->type != right->type)
        return ORDER(left->type, right->type);
    if (value_is_string(left))
        return bytes_compare(left->text, right->text);
    if (left->type != VALUE_LIST || left == right || depth > VALUE_MAX_DEPTH)
        return 0;
    for (size_t i = 0; i < left->count && i < right->count; i++) {
        int order = compare_at(left->items[i], right->items[i], depth + 1);

        if (order)
            return order;
    }
    return ORDER(left->count, right->count);
}

int value_compare(const struct value *left, const struct value *right)
{
    return compare_at(left, right, 0);
}

static uint64_t hash_scalar(const struct value *value)
{
    if (value_is_string(value))
        return bytes_hash(value->text);

    double number = value_number(value, 0) + 0.0; /* adding zero turns -0.0 into 0.0 */

    return bytes_hash((struct bytes){(const char *)&number, sizeof number});
}

/* A sum, since the order of the keys does not count. */
static uint64_t hash_map(const struct value *map)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < map->count; i++)
        hash += hash_scalar(map->entries[i].key) * 31 ^ hash_scalar(map->entries[i].value);
    return hash;
}

uint64_t value_hash(const struct value *value)
{
    if (value->type == VALUE_MAP)
        return hash_map(value);
    if (value->type != VALUE_LIST)
        return hash_scalar(value);

    uint64_t hash = 0;

    for (size_t i = 0; i < value->count; i++)
        hash = hash * 31 + hash_scalar(value->items[i]);
    return hash;
}
