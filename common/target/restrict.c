#include "common/target/restrict.h"

#include "common/pattern/regex.h"
#include "common/target/words.h"
#include "common/value/print.h"

/* A list cannot hold an id with a comma. */
static void add_ids(struct value *words, const struct value *ids)
{
    struct buffer list = {0};

    buffer_add_text(&list, "L@,");
    for (size_t i = 0; i < ids->count; i++) {
        struct bytes id = value_content(ids->items[i]);
        struct buffer pattern = {0};

        if (!bytes_has_any(id, ",")) {
            buffer_add(&list, id);
            buffer_add_char(&list, ',');
            continue;
        }
        buffer_add_text(&pattern, "E@");
        regex_escape(&pattern, id);
        buffer_add_char(&pattern, '$');
        list_append(words, value_from_buffer(words->arena, &pattern));
        list_append_text(words, "or");
    }
    list_append(words, value_from_buffer(words->arena, &list));
}

static const struct value *as_words(struct arena *arena, const struct target_source *source)
{
    const char *delimiter = source->delimiter && *source->delimiter ? source->delimiter : ":";
    char letter = target_type_letter(source->type);
    struct value *words = value_list(arena);
    struct error err;

    if (strcmp(source->type, "compound") == 0)
        return target_words(arena, source, &err);
    if (!letter || strlen(delimiter) > 1)
        return NULL;
    list_append(words,
                value_printf(arena, "%c%s@%s", letter, strcmp(source->type, "ipcidr") == 0 ? "" : delimiter,
                             value_str(arena, source->expression)));
    return words;
}

struct value *target_restrict(struct arena *arena, const struct target_source *source,
                              const struct value *ids, bool excludes)
{
    const struct value *original = as_words(arena, source);
    struct value *words = value_list(arena);

    if (!original)
        return NULL;
    if (excludes)
        list_append_text(words, "not");
    list_append_text(words, "(");
    add_ids(words, ids);
    list_append_text(words, ")");
    list_append_text(words, "and");
    list_append_text(words, "(");
    list_extend(words, original);
    list_append_text(words, ")");
    return words;
}
