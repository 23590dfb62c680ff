#include "render/jinja/percent_format.h"

#include "common/base/bounds.h"
#include "render/jinja/number.h"
#include "render/jinja/show.h"
#include "render/jinja/spec.h"
#include "render/jinja/text.h"
#include "render/jinja/undefined.h"

struct percent_formatter {
    struct render *render;
    struct bytes rest;
    struct value *given;
    size_t taken;
    bool escapes; /* the format is markup */
    struct buffer out;
};

static size_t count_given(const struct percent_formatter *filling)
{
    return filling->given->tuple ? filling->given->count : 1;
}

static struct value *take_value(struct percent_formatter *filling)
{
    if (filling->taken == count_given(filling))
        return render_fail(filling->render, "not enough arguments for the format");
    filling->taken++;
    return filling->given->tuple ? filling->given->items[filling->taken - 1] : filling->given;
}

static struct value *take_named(struct percent_formatter *filling)
{
    struct bytes key;

    if (!bytes_cut(filling->rest, BYTES(")"), &key, &filling->rest) || filling->given->type != VALUE_MAP)
        return render_fail(filling->render, "%%(name) needs its closing bracket, and a dict");

    struct value *found = map_get_bytes(filling->given, key);

    return found ? found : render_fail(filling->render, "the format needs the key '%.*s'", BYTES_ARGS(key));
}

/* Digits, or a star for the next argument, whose sign goes to `negative`. */
static bool take_count(struct percent_formatter *filling, size_t *count, bool *negative)
{
    if (!spec_take(&filling->rest, "*")) {
        *count = spec_take_count(&filling->rest);
        return true;
    }

    const struct value *value = take_value(filling);

    if (!value_is(value, VALUE_INT) || value->integer < -USUAL_TEMPLATE_BYTES ||
        value->integer > USUAL_TEMPLATE_BYTES)
        return error_set(filling->render->err, "* in a format needs a width");
    *negative |= value->integer < 0;
    *count = (size_t)(value->integer < 0 ? -value->integer : value->integer);
    return true;
}

static bool take_spec(struct percent_formatter *filling, struct spec *spec)
{
    bool left = false;
    bool zeros = false;
    bool ignored = false;

    for (char flag; (flag = spec_take(&filling->rest, "-+ #0"));) {
        left |= flag == '-';
        zeros |= flag == '0';
        spec->alternate |= flag == '#';
        if (flag == '+' || (flag == ' ' && !spec->sign))
            spec->sign = flag;
    }
    if (!take_count(filling, &spec->width, &left))
        return false;
    spec->has_precision = spec_take(&filling->rest, ".");
    if (spec->has_precision && !take_count(filling, &spec->precision, &ignored))
        return false;
    spec_take(&filling->rest, "hlL");
    spec->type = spec_take(&filling->rest, "srcdiuoxXeEfFgG");
    zeros = zeros && !left && !strchr("src", spec->type);
    spec->align = left ? '<' : zeros ? '=' : '>';
    spec->fill = zeros ? BYTES("0") : BYTES("");
    return spec->type || error_set(filling->render->err, "a %% in the format has no known letter after it");
}

static bool write_shown(struct percent_formatter *filling, const struct spec *spec, struct value *value)
{
    struct render *render = filling->render;

    value = spec->type == 'r' ? show_as_repr(render, value) : show_as_text(render, value);
    if (value && filling->escapes)
        value = text_escape(render, value);
    return value && spec_write_text(render, &filling->out, spec, value->text);
}

static bool write_value(struct percent_formatter *filling, struct spec *spec, struct value *value)
{
    struct render *render = filling->render;

    if (spec->type == 's' || spec->type == 'r' || (spec->type == 'c' && value->type == VALUE_TEXT))
        return write_shown(filling, spec, value);
    if (!undefined_refuse(render, value))
        return false;
    if (!number_is(value))
        return error_set(render->err, "%%%c needs a number, not %s", spec->type, object_type_name(value));
    if (strchr("diu", spec->type)) {
        spec->type = 'd';
        value = number_truncate(render->arena, value);
    }
    return value ? spec_write_number(render, &filling->out, spec, value)
                 : error_set(render->err, "%%d needs a finite number");
}

static bool fill_field(struct percent_formatter *filling)
{
    struct spec spec = {0};
    struct value *value = NULL;

    if (spec_take(&filling->rest, "%")) {
        buffer_add_char(&filling->out, '%');
        return true;
    }
    if (spec_take(&filling->rest, "(")) {
        value = take_named(filling);
        if (!value)
            return false;
    }
    if (!take_spec(filling, &spec))
        return false;
    value = value ? value : take_value(filling);
    return value && write_value(filling, &spec, value);
}

static bool fill(struct percent_formatter *filling)
{
    for (;;) {
        struct bytes literal;
        bool has_field = bytes_cut(filling->rest, BYTES("%"), &literal, &filling->rest);

        buffer_add(&filling->out, literal);
        if (!has_field)
            break;
        if (!fill_field(filling))
            return false;
    }
    /* Python lets anything that can be indexed go unused. */
    return filling->taken == count_given(filling) || filling->given->type == VALUE_MAP ||
           object_is_list(filling->given) ||
           error_set(filling->render->err, "the format does not use all of its arguments");
}

struct value *percent_format(struct render *render, const struct value *format, struct value *given)
{
    struct percent_formatter filling = {render, format->text, given, 0, format->flavor == FLAVOR_MARKUP};

    if (fill(&filling))
        return text_finish_like(render, format, &filling.out);
    buffer_free(&filling.out);
    return NULL;
}
