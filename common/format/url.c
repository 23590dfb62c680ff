#include "common/format/url.h"

#include <ctype.h>
#include <stdlib.h>

#include "common/value/print.h"

void url_quote(struct buffer *out, struct bytes text, bool for_query)
{
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.data[i];

        if (isalnum(byte) || (byte && strchr(for_query ? "_.-~" : "_.-~/", byte)))
            buffer_add_char(out, (char)byte);
        else if (byte == ' ' && for_query)
            buffer_add_char(out, '+');
        else
            buffer_printf(out, "%%%02X", byte);
    }
}

static void add_field(struct buffer *out, struct arena *arena, const struct value *name,
                      const struct value *value)
{
    buffer_add_text(out, out->len ? "&" : "");
    url_quote(out, bytes_of(value_str(arena, name)), true);
    buffer_add_char(out, '=');
    url_quote(out, value_is_string(value) ? value->text : bytes_of(value_str(arena, value)), true);
}

struct bytes url_query(struct arena *arena, const struct value *fields)
{
    struct buffer out = {0};

    for (size_t i = 0; i < fields->count; i++) {
        struct entry field = fields->entries[i];

        if (field.value->type != VALUE_LIST)
            add_field(&out, arena, field.key, field.value);
        for (size_t each = 0; field.value->type == VALUE_LIST && each < field.value->count; each++)
            add_field(&out, arena, field.key, field.value->items[each]);
    }
    return buffer_finish(&out, arena);
}

static struct value *unquoted(struct arena *arena, struct bytes text, char plus)
{
    struct buffer out = {0};

    for (size_t i = 0; i < text.len; i++) {
        const char *at = text.data + i;

        if (*at == '%' && i + 2 < text.len && isxdigit((unsigned char)at[1]) &&
            isxdigit((unsigned char)at[2])) {
            buffer_add_char(&out, (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16));
            i += 2;
        } else {
            buffer_add_char(&out, *at == '+' ? plus : *at);
        }
    }
    return value_from_buffer(arena, &out);
}

struct bytes url_unquote(struct arena *arena, struct bytes text)
{
    return unquoted(arena, text, '+')->text;
}

struct value *url_read_form(struct arena *arena, struct bytes form)
{
    struct value *fields = value_map(arena);

    while (form.len) {
        struct bytes field;
        struct bytes name;
        struct bytes text;

        bytes_cut(form, BYTES("&"), &field, &form);
        if (!bytes_cut(field, BYTES("="), &name, &text) || !text.len)
            continue;

        const struct value *key = unquoted(arena, name, ' ');

        if (!map_find(fields, key))
            map_put(fields, key, value_list(arena));
        list_append(map_find(fields, key), unquoted(arena, text, ' '));
    }
    for (size_t i = 0; i < fields->count; i++) {
        if (fields->entries[i].value->count == 1)
            fields->entries[i].value = fields->entries[i].value->items[0];
    }
    return fields;
}
