#include "highstate/slot.h"

#include "common/format/arguments.h"
#include "common/registry/limits.h"
#include "common/value/path.h"
#include "common/value/print.h"

#define SLOT_PREFIX "__slot__:"

static struct bytes unquoted(struct bytes text)
{
    text = bytes_trim(text);
    if (text.len >= 2 && (text.data[0] == '"' || text.data[0] == '\'') &&
        text.data[text.len - 1] == text.data[0])
        return bytes_slice(text, 1, text.len - 1);
    return text;
}

/* The length of the first argument: up to a comma or a closing bracket outside quotes and brackets. */
static size_t argument_length(struct bytes text)
{
    size_t depth = 0;
    char quote = 0;

    for (size_t i = 0; i < text.len; i++) {
        char character = text.data[i];

        if (quote && character == quote)
            quote = 0;
        else if (quote)
            continue;
        else if (character == '"' || character == '\'')
            quote = character;
        else if (strchr("([{", character))
            depth++;
        else if (!depth && strchr(",)", character))
            return i;
        else if (depth && strchr(")]}", character))
            depth--;
    }
    return text.len;
}

/* Takes all up to and with the closing bracket from `rest`. */
static bool take_arguments(struct bytes *rest, struct value *args, struct value *kwargs)
{
    for (bool closed = false; !closed;) {
        size_t len = argument_length(*rest);
        struct bytes word = bytes_trim(bytes_slice(*rest, 0, len));
        struct bytes key;
        struct bytes setting;

        if (len == rest->len)
            return false;
        closed = rest->data[len] == ')';
        *rest = bytes_from(*rest, len + 1);
        if (bytes_cut(word, BYTES("="), &key, &setting) && !bytes_has_any(bytes_trim(key), " '\"([{"))
            map_put(kwargs, value_string(args->arena, bytes_trim(key)),
                    arguments_value(args->arena, unquoted(setting)));
        else if (word.len)
            list_append(args, value_string(args->arena, unquoted(word)));
    }
    return true;
}

static struct value *evaluate(struct session *session, struct bytes slot, struct error *err)
{
    struct arena *arena = session->arena;
    struct value *args = value_list(arena);
    struct value *kwargs = value_map(arena);
    struct bytes name;
    struct bytes rest;
    struct bytes path;
    struct bytes suffix;

    if (!bytes_starts_with(slot, BYTES(SLOT_PREFIX "salt:")) ||
        !bytes_cut(bytes_from(slot, strlen(SLOT_PREFIX "salt:")), BYTES("("), &name, &rest) ||
        !take_arguments(&rest, args, kwargs)) {
        error_format(err, "a slot must read " SLOT_PREFIX "salt:module.function(arguments)");
        return NULL;
    }

    struct value *value =
        limits_call(&session->host, arena, arena_copy(arena, bytes_trim(name)), args, kwargs, err);
    bool appends = bytes_cut(rest, BYTES("~"), &path, &suffix);

    path = bytes_trim(path);
    if (value && path.len) {
        value = value_at_path(value, bytes_from(path, 1), BYTES("."));
        if (!value)
            error_format(err, "what %.*s returned has no %.*s", BYTES_ARGS(name), BYTES_ARGS(path));
    }
    if (!value || !appends)
        return value;
    suffix = unquoted(suffix);
    return value_printf(arena, "%s%.*s", value_str(arena, value), BYTES_ARGS(suffix));
}

/* `value` is a copy, and so no deeper than VALUE_MAX_DEPTH. */
static bool fill(struct session *session, struct value **value, struct error *err)
{
    struct value *old = *value;

    if (bytes_starts_with(value_content(old), BYTES(SLOT_PREFIX))) {
        *value = evaluate(session, old->text, err);
        return *value != NULL;
    }
    for (size_t i = 0; (old->type == VALUE_LIST || old->type == VALUE_MAP) && i < old->count; i++) {
        if (!fill(session, old->type == VALUE_LIST ? &old->items[i] : &old->entries[i].value, err))
            return false;
    }
    return true;
}

struct value *slots_fill(struct session *session, const struct value *value, struct error *err)
{
    struct value *copy = value_copy(session->arena, value);

    return fill(session, &copy, err) ? copy : NULL;
}

struct value *slots_fill_low(struct session *session, const struct value *low, struct error *err)
{
    struct value *copy = value_copy(session->arena, low);

    for (size_t i = 0; i < copy->count; i++) {
        struct entry *entry = &copy->entries[i];

        if (!value_is_text(entry->key, "__id__") && !value_is_text(entry->key, "onlyif") &&
            !value_is_text(entry->key, "unless") && !fill(session, &entry->value, err))
            return NULL;
    }
    return copy;
}
