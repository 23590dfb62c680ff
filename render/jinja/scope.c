#include "render/jinja/scope.h"

#include "render/jinja/block.h"
#include "render/jinja/builtin.h"
#include "render/jinja/iterator.h"
#include "render/jinja/undefined.h"

struct namespace_object {
    struct value value;
    struct value *attributes;
};

static struct value *namespace_attribute(struct render *render, struct value *self, struct value *name)
{
    struct value *found = map_find(((struct namespace_object *)self)->attributes, name);

    return found ? found : undefined_member(render, self, name);
}

static const struct object_type namespace_type = {"Namespace", namespace_attribute};

struct value *namespace_new(struct render *render, struct value *attributes)
{
    struct namespace_object *space = object_new(render, &namespace_type, sizeof *space);

    space->attributes = attributes;
    return &space->value;
}

struct scope *scope_new(struct render *render, struct scope *outer)
{
    struct scope *scope = arena_alloc(render->arena, sizeof *scope);

    *scope = (struct scope){outer, outer ? outer->page : NULL, value_map(render->arena)};
    return scope;
}

void scope_clear(struct render *render, struct scope *scope)
{
    if (scope->names->index)
        scope->names = value_map(render->arena);
    else
        scope->names->count = 0;
}

struct scope *scope_snapshot(struct render *render, const struct scope *scope)
{
    struct scope *snapshot = scope_new(render, NULL);

    for (; scope; scope = scope->outer) {
        for (size_t i = 0; i < scope->names->count; i++) {
            const struct entry *entry = &scope->names->entries[i];

            if (!map_find(snapshot->names, entry->key))
                map_put(snapshot->names, entry->key, entry->value);
        }
    }
    return snapshot;
}

struct value *scope_find(struct render *render, struct scope *scope, struct value *name)
{
    struct value *found = NULL;

    for (const struct scope *searched = scope; searched && !found; searched = searched->outer)
        found = map_find(searched->names, name);
    if (!found)
        found = map_find(render->globals, name);
    if (!found)
        found = value_is_text(name, "self") ? block_self(render, scope) : builtin_global(render, name->text);
    return found ? found : undefined_name(render, name);
}

static bool unpack(struct render *render, struct scope *scope, const struct node *tuple, struct value *value,
                   bool exported)
{
    const struct value *items = iterator_items(render, value);
    size_t wanted = 0;

    if (!items)
        return false;
    for (const struct node *target = tuple->first; target; target = target->next)
        wanted++;
    if (wanted != items->count)
        return error_set(render->err, "expected %zu values to unpack, but found %u", wanted, items->count);

    struct value **item = items->items;

    for (const struct node *target = tuple->first; target; target = target->next) {
        if (!scope_assign(render, scope, target, *item++, exported))
            return false;
    }
    return true;
}

static bool assign_attribute(struct render *render, struct scope *scope, const struct node *target,
                             struct value *value)
{
    struct value *owner = target->named.operand->named.name;
    struct namespace_object *space = object_as(scope_find(render, scope, owner), &namespace_type);

    if (!space)
        return error_set(render->err, "'%s' is not a namespace, so its attributes cannot be set",
                         owner->text.data);
    map_put(space->attributes, target->named.name, value);
    return true;
}

static void update_exports(struct page *page, struct value *name, struct value *value, bool exported)
{
    if (exported && name->text.data[0] != '_')
        map_put(page->exports, name, value);
    else
        map_delete(page->exports, name);
}

bool scope_assign(struct render *render, struct scope *scope, const struct node *target, struct value *value,
                  bool exported)
{
    if (target->kind == NODE_TUPLE)
        return unpack(render, scope, target, value, exported);
    if (target->kind == NODE_ATTRIBUTE)
        return assign_attribute(render, scope, target, value);
    map_put(scope->names, target->named.name, value);
    if (scope == scope->page->top)
        update_exports(scope->page, target->named.name, value, exported);
    return true;
}
