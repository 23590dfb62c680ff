#include "render/jinja/show.h"

#include "common/base/utf8.h"
#include "common/value/print.h"
#include "render/jinja/import.h"
#include "render/jinja/text.h"
#include "render/jinja/undefined.h"

/* The containers being shown, from the innermost out. */
struct nesting {
    const struct value *container;
    const struct nesting *outer;
};

struct show_state {
    struct render *render;
    struct buffer *out;
    enum show_style style;
};

static char yaml_escape_letter(uint32_t character)
{
    static const char letters[] = {
        ['\0'] = '0', ['\a'] = 'a', ['\b'] = 'b', ['\t'] = 't',  ['\n'] = 'n', ['\v'] = 'v', ['\f'] = 'f',
        ['\r'] = 'r', [0x1b] = 'e', ['"'] = '"',  ['\\'] = '\\', [0x85] = 'N', [0xa0] = '_'};

    if (character < sizeof letters)
        return letters[character];
    return character == 0x2028 ? 'L' : character == 0x2029 ? 'P' : '\0';
}

void show_double_quoted(struct buffer *out, struct bytes text, bool ascii)
{
    buffer_add_char(out, '"');
    while (text.len) {
        uint32_t character = text_take(&text);
        char letter = yaml_escape_letter(character);
        bool printable =
            (character >= ' ' && character <= '~') || (!ascii && character > 0xa0 && character < 0xfeff);

        if (letter)
            buffer_printf(out, "\\%c", letter);
        else if (printable)
            utf8_encode(out, character);
        else if (character <= UINT8_MAX)
            buffer_printf(out, "\\x%02X", character);
        else if (character <= UINT16_MAX)
            buffer_printf(out, "\\u%04X", character);
        else
            buffer_printf(out, "\\U%08X", character);
    }
    buffer_add_char(out, '"');
}

static bool show_repr(const struct show_state *showing, const struct value *value,
                      const struct nesting *outer);

static bool has_breaks_or_tabs(struct bytes text)
{
    return memchr(text.data, '\n', text.len) || memchr(text.data, '\r', text.len) ||
           memchr(text.data, '\t', text.len);
}

static bool show_entry(const struct show_state *showing, const struct entry *entry,
                       const struct nesting *nesting)
{
    bool printed = showing->style == SHOW_PRINTED;

    if (!show_repr(showing, entry->key, nesting))
        return false;
    buffer_add_text(showing->out, ": ");
    if (printed && entry->value->type == VALUE_TEXT && has_breaks_or_tabs(entry->value->text)) {
        show_double_quoted(showing->out, entry->value->text, false);
        return true;
    }
    return (!printed || undefined_check(showing->render, entry->value)) &&
           show_repr(showing, entry->value, nesting);
}

static bool show_members(const struct show_state *showing, const struct value *container,
                         const struct nesting *outer)
{
    const struct nesting nesting = {container, outer};

    for (; outer; outer = outer->outer) {
        if (outer->container == container) {
            buffer_add_text(showing->out, "...");
            return true;
        }
    }
    for (size_t i = 0; i < container->count; i++) {
        if (i)
            buffer_add_text(showing->out, ", ");
        if (container->type == VALUE_MAP ? !show_entry(showing, &container->entries[i], &nesting)
                                         : !show_repr(showing, container->items[i], &nesting))
            return false;
        if (!render_step(showing->render) || !render_has_room(showing->render, showing->out->len, 1))
            return false;
    }
    if (container->tuple && container->count == 1)
        buffer_add_char(showing->out, ',');
    return true;
}

static void show_range(struct buffer *out, const struct value *range)
{
    long double first = range->count ? range->items[0]->integer : 0;
    long double step = range->count > 1 ? range->items[1]->integer - first : 1;

    buffer_printf(out, "range(%.0Lf, %.0Lf", first, first + step * range->count);
    if (step != 1)
        buffer_printf(out, ", %.0Lf", step);
    buffer_add_char(out, ')');
}

static bool show_container(const struct show_state *showing, const struct value *container,
                           const struct nesting *outer)
{
    bool is_set = container->flavor == FLAVOR_SET;
    bool named = container->flavor > FLAVOR_SET || (is_set && !container->count);
    const char *brackets = container->type == VALUE_MAP || is_set ? "{}" : container->tuple ? "()" : "[]";
    bool bracketed = !(named && is_set);

    if (!render_enter(showing->render))
        return false;
    if (named)
        buffer_printf(showing->out, "%s(", object_type_name(container));
    buffer_add(showing->out, (struct bytes){brackets, bracketed});

    bool ok = show_members(showing, container, outer);

    buffer_add(showing->out, (struct bytes){brackets + 1, bracketed});
    buffer_add(showing->out, (struct bytes){")", named});
    render_leave();
    return ok;
}

static bool show_repr(const struct show_state *showing, const struct value *value,
                      const struct nesting *outer)
{
    if (value->flavor == FLAVOR_RANGE)
        show_range(showing->out, value);
    else if (value->type == VALUE_LIST || value->type == VALUE_MAP)
        return show_container(showing, value, outer);
    else if (undefined_is(value))
        buffer_add_text(showing->out, "Undefined");
    else if (value->type == VALUE_OBJECT)
        buffer_printf(showing->out, "<%s object>", object_type_name(value));
    else
        print_repr(showing->out, value);
    return true;
}

bool show(struct render *render, struct buffer *out, const struct value *value, enum show_style style)
{
    if (style != SHOW_REPR) {
        const struct module_object *module = import_as_module(value);

        if (module)
            value = module->text;
        if (value->type == VALUE_TEXT) {
            buffer_add(out, value->text);
            return render_has_room(render, out->len, out != &render->out);
        }
        if (undefined_is(value))
            return undefined_check(render, value);
    }
    return show_repr(&(struct show_state){render, out, style}, value, NULL);
}

static struct value *shown(struct render *render, const struct value *value, enum show_style style)
{
    struct buffer text = {0};

    if (show(render, &text, value, style))
        return value_from_buffer(render->arena, &text);
    buffer_free(&text);
    return NULL;
}

struct value *show_as_text(struct render *render, struct value *value)
{
    return value->type == VALUE_TEXT ? value : shown(render, value, SHOW_STR);
}

struct value *show_as_repr(struct render *render, const struct value *value)
{
    return shown(render, value, SHOW_REPR);
}
