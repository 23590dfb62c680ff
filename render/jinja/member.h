/* Attributes, items and slices. One that is missing is an undefined value, and no failure. */
#pragma once

#include "render/jinja/render.h"

/* subject.name: a method or an attribute, or else an item. */
struct value *member_attribute(struct render *render, struct value *subject, struct value *name);
/* The same without the items. */
struct value *member_attribute_only(struct render *render, struct value *subject, struct value *name);
/* subject[key]: an item, or else a method or an attribute. */
struct value *member_item(struct render *render, struct value *subject, struct value *key);
/* subject[start:stop:step], in which each bound may be None. */
struct value *member_slice(struct render *render, struct value *subject, struct value *const bounds[3]);
/*
 * Follows a filter's `attribute` argument, such as "address.lines.0". `fallback` is for what is missing, or
 * NULL.
 */
struct value *member_at_path(struct render *render, struct value *subject, struct value *path,
                             struct value *fallback);

/* A bound of a slice as a position from 0 to `length`. A negative one counts from the end. */
size_t member_position(int64_t bound, size_t length);
