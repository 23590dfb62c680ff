#include "render/jinja/builtin.h"

#include <stdlib.h>

#include "render/jinja/builtins/tables.h"
#include "render/jinja/copy_on_write.h"
#include "render/jinja/iterator.h"
#include "render/jinja/number.h"
#include "render/jinja/show.h"
#include "render/jinja/undefined.h"

#define TABLES(...) ((const struct builtin *const[]){__VA_ARGS__, NULL})

static const struct builtin *const *const groups[] = {
    [BUILTIN_FILTER] =
        TABLES(basic_filters, text_filters, format_filters, list_filters, selecting_filters, sort_filters,
               regex_filters, data_filters, set_filters, layout_filters, hash_filters, network_filters,
               web_filters, combining_filters, time_filters, urlize_filters, xml_filters, host_filters,
               file_filters, dns_filters, query_filters),
    [BUILTIN_TEST] = TABLES(kind_tests, regex_tests),
    [BUILTIN_GLOBAL] = TABLES(global_functions, host_functions),
};

struct callable {
    struct value value;
    const struct builtin *builtin;
    struct value *subject;
};

struct value *use_value(const struct use *use, const char *name)
{
    const struct parameter *parameters = use->builtin->parameters;

    for (size_t i = 0; parameters[i].name; i++) {
        if (parameters[i].name == name || strcmp(parameters[i].name, name) == 0)
            return use->bound[i];
    }
    abort();
}

struct bytes use_text(const struct use *use, const char *name)
{
    return value_content(use_value(use, name));
}

int64_t use_int(const struct use *use, const char *name)
{
    return number_clamped(use_value(use, name));
}

bool use_flag(const struct use *use, const char *name)
{
    return value_truthy(use_value(use, name));
}

void use_format_error(const struct use *use, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    error_vformat(use->render->err, format, arguments);
    va_end(arguments);
    error_format_prefix(use->render->err, "%s", use->builtin->name);
}

/* What `value` should have been, or NULL if it suits. */
static const char *mismatch(enum takes takes, const struct value *value)
{
    switch (takes) {
    case TAKES_TEXT:
        return value->type == VALUE_TEXT ? NULL : "text";
    case TAKES_STRING:
        return value_is_string(value) ? NULL : "text";
    case TAKES_CSTRING:
        return value->type == VALUE_TEXT && !bytes_has_nul(value->text) ? NULL : "text without a NUL";
    case TAKES_INT:
        return number_is_whole(value) ? NULL : "an integer";
    case TAKES_NUMBER:
        return number_is(value) ? NULL : "a number";
    case TAKES_ITEMS:
        return iterator_accepts(value) ? NULL : "iterable";
    case TAKES_MAP:
        return value->type == VALUE_MAP ? NULL : "a dict";
    default:
        return NULL;
    }
}

static struct value *convert(const struct use *use, const char *name, enum takes takes, struct value *value)
{
    const char *wanted = mismatch(takes, value);
    bool truth;

    if (takes != TAKES_ANY && !undefined_check(use->render, value))
        return NULL;
    if (wanted)
        return use_fail(use, "%s must be %s, not %s", name, wanted, object_type_name(value));
    switch (takes) {
    case TAKES_DATA:
    case TAKES_CSTRING:
        value = generator_is(value) ? iterator_list(use->render, value) : value;
        return value && copy_on_write_pass_data(use->render, value) ? value : NULL;
    case TAKES_SHOWN:
        return show_as_text(use->render, value);
    case TAKES_FLAG:
        return object_truth(use->render, value, &truth) ? value_bool(truth) : NULL;
    case TAKES_ITEMS:
        return iterator_items(use->render, value);
    default:
        return value;
    }
}

/* These two put the arguments in their places, unconverted. */
static bool place_positional(struct use *use, const struct parameter *parameters, const struct value *given)
{
    size_t taken = 0;

    for (size_t i = 0; parameters[i].name; i++) {
        if (parameters[i].takes == TAKES_KEYWORDS) {
            use->bound[i] = value_map(use->arena);
        } else if (parameters[i].takes == TAKES_REST) {
            use->bound[i] = value_list(use->arena);
            while (taken < given->count)
                list_append(use->bound[i], given->items[taken++]);
        } else if (taken < given->count) {
            use->bound[i] = given->items[taken++];
        }
    }
    return taken == given->count || use_fail(use, "takes at most %zu arguments, not %u", taken, given->count);
}

static bool place_keyword(struct use *use, const struct parameter *parameters, const struct entry *keyword)
{
    for (size_t i = 0; parameters[i].name; i++) {
        if (parameters[i].takes == TAKES_KEYWORDS) {
            map_put(use->bound[i], keyword->key, keyword->value);
            return true;
        }
        if (parameters[i].takes == TAKES_REST || !value_is_text(keyword->key, parameters[i].name))
            continue;
        if (use->bound[i])
            return use_fail(use, "%s is given twice", parameters[i].name);
        use->bound[i] = keyword->value;
        return true;
    }
    return use_fail(use, "unexpected keyword argument '%.*s'", BYTES_ARGS(keyword->key->text));
}

static struct value *bind_parameter(const struct use *use, const struct parameter *parameter,
                                    struct value *given)
{
    if (!given)
        return parameter->fallback ? (struct value *)parameter->fallback
                                   : use_fail(use, "%s is missing", parameter->name);
    if (given->type == VALUE_NULL && value_is(parameter->fallback, VALUE_NULL))
        return given;
    return convert(use, parameter->name, parameter->takes, given);
}

static bool bind(struct use *use, const struct inputs *inputs)
{
    static const struct parameter none[] = {{0}};
    const struct parameter *parameters = use->builtin->parameters ? use->builtin->parameters : none;

    if (!place_positional(use, parameters, &inputs->positional))
        return false;
    for (size_t i = 0; inputs->keywords && i < inputs->keywords->count; i++) {
        if (!place_keyword(use, parameters, &inputs->keywords->entries[i]))
            return false;
    }
    for (size_t i = 0; parameters[i].name; i++) {
        use->bound[i] = bind_parameter(use, &parameters[i], use->bound[i]);
        if (!use->bound[i])
            return false;
    }
    return true;
}

struct value *builtin_run(struct render *render, const struct builtin *builtin, struct value *subject,
                          const struct inputs *inputs)
{
    struct use use = {render, render->arena, builtin, builtin->variant};

    use.subject = convert(&use, "its input", builtin->subject, subject);
    return use.subject && bind(&use, inputs) && render_step(render) ? builtin->run(&use) : NULL;
}

static const struct builtin *find_row(const struct builtin *table, struct bytes name)
{
    for (; table && name.len && table->name; table++) {
        if (table->name[0] == name.data[0] && bytes_is(name, table->name))
            return table;
    }
    return NULL;
}

const struct builtin *builtin_find(enum builtin_group group, struct bytes name)
{
    const struct builtin *found = NULL;

    for (const struct builtin *const *table = groups[group]; *table && !found; table++)
        found = find_row(*table, name);
    return found;
}

static struct value *call_builtin(struct render *render, struct value *self, const struct inputs *inputs)
{
    const struct callable *callable = (struct callable *)self;

    return builtin_run(render, callable->builtin, callable->subject, inputs);
}

/* dict.fromkeys is the one attribute that a function has. */
static struct value *callable_attribute(struct render *render, struct value *self, struct value *name)
{
    if (strcmp(((struct callable *)self)->builtin->name, "dict") == 0 && value_is_text(name, "fromkeys"))
        return builtin_method(render, value_map(render->arena), name->text);
    return undefined_member(render, self, name);
}

static struct value *as_callable(struct render *render, const struct builtin *builtin, struct value *subject)
{
    static const struct object_type type = {"builtin_function_or_method", callable_attribute, call_builtin};

    if (!builtin)
        return NULL;

    struct callable *callable = object_new(render, &type, sizeof *callable);

    callable->builtin = builtin;
    callable->subject = subject;
    return &callable->value;
}

static const struct builtin *find_method(const struct value *subject, struct bytes name)
{
    const struct builtin *found;

    switch (subject->type) {
    case VALUE_TEXT:
    case VALUE_BYTES:
        found = find_row(splitting_methods, name);
        return found ? found : find_row(text_methods, name);
    case VALUE_LIST:
        found = object_is_list(subject) ? find_row(list_methods, name) : NULL;
        return found ? found : find_row(sequence_methods, name);
    case VALUE_MAP:
        return find_row(dict_methods, name);
    case VALUE_OBJECT:
        return find_row(subject->object_type->methods, name);
    default:
        return number_is(subject) ? find_row(number_methods, name) : NULL;
    }
}

struct value *builtin_method(struct render *render, struct value *subject, struct bytes name)
{
    return as_callable(render, find_method(subject, name), subject);
}

struct value *builtin_global(struct render *render, struct bytes name)
{
    return as_callable(render, builtin_find(BUILTIN_GLOBAL, name), value_null());
}

struct value *builtin_lacking(const struct use *use)
{
    return use_fail(use, "Brine does not implement this part of Jinja or Salt");
}
