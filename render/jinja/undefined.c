#include "render/jinja/undefined.h"

#include "common/value/print.h"

struct undefined {
    struct value value;
    bool strict;
    const char *reason;        /* or else it is put together from the next two, if it is ever needed */
    const struct value *owner; /* NULL for a variable */
    const struct value *key;
};

static struct value *refuse_attribute(struct render *render, struct value *self, UNUSED struct value *name)
{
    undefined_refuse(render, self);
    return NULL;
}

static struct value *refuse_call(struct render *render, struct value *self,
                                 UNUSED const struct inputs *inputs)
{
    undefined_refuse(render, self);
    return NULL;
}

static const struct object_type undefined_type = {"Undefined", refuse_attribute, refuse_call};

static struct undefined *make(struct render *render, const char *reason)
{
    struct undefined *undefined = object_new(render, &undefined_type, sizeof *undefined);

    undefined->strict = !render->source->host->config->allow_undefined;
    undefined->reason = reason;
    return undefined;
}

struct value *undefined_member(struct render *render, const struct value *owner, const struct value *key)
{
    struct undefined *undefined = make(render, NULL);

    undefined->owner = owner;
    undefined->key = key;
    return &undefined->value;
}

struct value *undefined_name(struct render *render, const struct value *name)
{
    return undefined_member(render, NULL, name);
}

struct value *undefined_because(struct render *render, const char *reason)
{
    return &make(render, reason)->value;
}

struct value *undefined_lenient(struct render *render, const char *reason)
{
    struct undefined *undefined = make(render, reason);

    undefined->strict = false;
    return &undefined->value;
}

bool undefined_is(const struct value *value)
{
    return object_as(value, &undefined_type) != NULL;
}

bool undefined_refuse(struct render *render, const struct value *value)
{
    const struct undefined *undefined = object_as(value, &undefined_type);

    if (!undefined)
        return true;
    if (undefined->reason)
        return error_set(render->err, "%s", undefined->reason);

    const struct value *key = undefined->key;
    const char *shown = key->type < VALUE_LIST ? value_repr(render->arena, key) : object_type_name(key);

    if (!undefined->owner)
        return error_set(render->err, "%s is undefined", shown);
    return error_set(render->err, "'%s object' has no %s %s", object_type_name(undefined->owner),
                     key->type == VALUE_TEXT ? "attribute" : "element", shown);
}

bool undefined_check(struct render *render, const struct value *value)
{
    const struct undefined *undefined = object_as(value, &undefined_type);

    return !undefined || !undefined->strict || undefined_refuse(render, value);
}
