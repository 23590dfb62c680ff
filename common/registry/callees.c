/*
 * The minion may be Salt's, so each reader accepts what either would, and takes arguments that it cannot
 * read for arbitrary code.
 */
#include "common/registry/callees.h"

#include "common/pattern/glob.h"
#include "common/registry/bind.h"
#include "common/registry/template_calls.h"

/* Salt's functions that have no row in Brine, and that run what their arguments name or hold. */
static const char *const salt_functions[] = {
    "chroot.*",          "file.apply_template_on_contents",
    "highstate_doc.*",   "jinja.*",
    "napalm.*",          "saltcheck.*",
    "saltutil.cmd_iter", "saltutil.mmodule",
    "schedule.copy",     "schedule.move",
    "snapper.run",       "state.low",
    "state.pkg",         NULL,
};
static const char *const salt_states[] = {"loop.until", "module.*", "salt.*", NULL};
static const char *const template_engines[] = {"cheetah", "genshi", "jinja", "mako", "py", "wempy", NULL};

struct callee_reader {
    struct arena *arena;
    const struct callee *caller;
    const struct function *row;
    struct value *named;   /* the arguments that the row has a parameter for */
    struct arguments rest; /* and the others */
    struct callee *found;
};

static bool is_among(struct bytes name, const char *const *globs)
{
    while (*globs && !glob_matches(bytes_of(*globs), name))
        globs++;
    return *globs != NULL;
}

/* Unlike binding, it refuses nothing: Salt's function may take more than Brine's. */
static void sort_arguments(struct callee_reader *reading)
{
    const struct arguments *given = &reading->caller->given;
    size_t position = 0;
    bool by_position = true;

    map_update(reading->rest.kwargs, given->kwargs);
    for (const struct param *param = reading->row ? reading->row->params : NULL; param && param->name;
         param++) {
        by_position &= param_is_named(param);
        if (by_position && position < given->args->count)
            map_set(reading->named, param->name, given->args->items[position++]);
        else if (param_is_named(param) && map_get(given->kwargs, param->name))
            map_set(reading->named, param->name, map_remove(reading->rest.kwargs, param->name));
    }
    while (position < given->args->count)
        list_append(reading->rest.args, given->args->items[position++]);
}

static const struct value *argument(const struct callee_reader *reading, const char *name)
{
    const struct value *value = map_get(reading->named, name);

    return value ? value : map_get(reading->rest.kwargs, name);
}

static struct callee *add_unknown(struct callee_reader *reading, enum callee_kind kind, const char *name)
{
    struct callee *callee = arena_alloc(reading->arena, sizeof *callee);

    *callee = (struct callee){kind,
                              name ? name : "cmd.run",
                              {value_list(reading->arena), value_map(reading->arena)},
                              .has_unknown_arguments = true,
                              .stands_for_code = !name,
                              .next = reading->found};
    if (!name)
        callee->kind = CALLEE_FUNCTION;
    reading->found = callee;
    return callee;
}

static void add_code(struct callee_reader *reading)
{
    add_unknown(reading, CALLEE_FUNCTION, NULL);
}

static struct callee *add(struct callee_reader *reading, enum callee_kind kind, const struct value *name,
                          const struct value *args, const struct value *kwargs)
{
    struct callee *callee = add_unknown(reading, kind, value_cstring(name));

    if (callee->stands_for_code || !(value_is_none(args) || args->type == VALUE_LIST) ||
        !(value_is_none(kwargs) || kwargs->type == VALUE_MAP))
        return callee;
    callee->has_unknown_arguments = false;
    if (!value_is_none(args))
        list_extend(callee->given.args, args);
    if (!value_is_none(kwargs))
        map_update(callee->given.kwargs, kwargs);
    return callee;
}

static bool holds_keywords(const struct value *args)
{
    for (size_t i = 0; value_is(args, VALUE_LIST) && i < args->count; i++) {
        if (args->items[i]->type == VALUE_MAP || bytes_has_any(value_content(args->items[i]), "="))
            return true;
    }
    return false;
}

/* Where a map, or text such as a=b, among the arguments may be taken for keywords. */
static struct callee *add_loosely(struct callee_reader *reading, enum callee_kind kind,
                                  const struct value *name, const struct value *args,
                                  const struct value *kwargs)
{
    return holds_keywords(args) ? add_unknown(reading, kind, value_cstring(name))
                                : add(reading, kind, name, args, kwargs);
}

/* Any text in it may be rendered. The data was parsed, and so is no deeper than VALUE_MAX_DEPTH. */
static void read_templates(struct callee_reader *reading, const struct value *value)
{
    struct value *names = value_list(reading->arena);

    if (value_is_string(value) && !template_calls(value->text, names))
        add_code(reading);
    for (size_t i = 0; i < names->count; i++)
        add_unknown(reading, CALLEE_FUNCTION, value_cstring(names->items[i]))->is_in_template = true;
    for (size_t i = 0; (value_is(value, VALUE_LIST) || value_is(value, VALUE_MAP)) && i < value->count; i++)
        read_templates(reading, value->type == VALUE_LIST ? value->items[i] : value->entries[i].value);
}

static bool is_in_file_roots(const struct value *source)
{
    return bytes_starts_with(value_content(source), BYTES("salt://"));
}

/* Whichever function is given it, `template` has its other arguments rendered, or the file that they name. */
static void read_template_argument(struct callee_reader *reading)
{
    const struct value *engine = argument(reading, "template");
    const struct value *source = argument(reading, "source");

    if (!is_among(value_content(engine), template_engines))
        return;
    if (source ? !is_in_file_roots(source) || argument(reading, "contents") : !value_is_text(engine, "jinja"))
        add_code(reading);
    read_templates(reading, reading->caller->given.args);
    read_templates(reading, reading->caller->given.kwargs);
}

static void read_anything(struct callee_reader *reading)
{
    add_code(reading);
    read_templates(reading, reading->caller->given.args);
    read_templates(reading, reading->caller->given.kwargs);
}

/* The first parameter is the name, in each of these. */
static const struct value *first_argument(const struct callee_reader *reading)
{
    return argument(reading, reading->row->params[0].name);
}

static void add_first(struct callee_reader *reading, enum callee_kind kind)
{
    const struct value *args = map_get(reading->named, "args");

    add(reading, kind, first_argument(reading), args ? args : reading->rest.args, reading->rest.kwargs);
}

static void read_function(struct callee_reader *reading)
{
    add_first(reading, CALLEE_FUNCTION);
}

static void read_wheel(struct callee_reader *reading)
{
    add_loosely(reading, CALLEE_WHEEL, first_argument(reading), reading->rest.args, reading->rest.kwargs);
}

static void read_runner(struct callee_reader *reading)
{
    struct value *keywords = reading->rest.kwargs;
    const struct value *more = argument(reading, "kwarg");

    map_update(keywords, MAP_PICK(reading->arena, reading->named, "saltenv", "jid"));
    add_loosely(reading, CALLEE_RUNNER, first_argument(reading), argument(reading, "arg"),
                !keywords->count      ? more
                : value_is_none(more) ? keywords
                                      : value_bool(true) /* either may win */);
}

static void send_to_target(const struct callee_reader *reading, const struct callee *until)
{
    const struct value *tgt = argument(reading, "tgt");

    for (struct callee *callee = reading->found; callee != until; callee = callee->next) {
        callee->tgt = tgt ? tgt : value_null();
        callee->tgt_type = argument(reading, "tgt_type");
    }
}

static void read_job(struct callee_reader *reading)
{
    const struct callee *earlier = reading->found;

    add_loosely(reading, CALLEE_FUNCTION, argument(reading, "fun"), argument(reading, "arg"),
                argument(reading, "kwarg"));
    /* Salt hands further keywords to its client, which has those that need cmd.run. */
    if (reading->rest.kwargs->count)
        add_code(reading);
    send_to_target(reading, earlier);
}

/* The function that the row's `data` names, with the same arguments. */
static void read_data(struct callee_reader *reading)
{
    add_loosely(reading, CALLEE_FUNCTION, value_text(reading->arena, reading->row->data), reading->rest.args,
                reading->rest.kwargs);
}

/* A name without a dot is an alias in mine_functions, which calls what the site has chosen. */
static void add_mine_function(struct callee_reader *reading, const struct value *name,
                              const struct value *args, struct value *kwargs)
{
    const struct value *function = map_remove(kwargs, "mine_function");

    map_remove(kwargs, "allow_tgt");
    map_remove(kwargs, "allow_tgt_type");
    if (value_truthy(function) || bytes_has_any(value_content(name), "."))
        add_loosely(reading, CALLEE_FUNCTION, value_truthy(function) ? function : name, args, kwargs);
    else if (args->count || kwargs->count)
        add_code(reading);
}

static void read_mine_entry(struct callee_reader *reading)
{
    add_mine_function(reading, argument(reading, "name"), reading->rest.args, reading->rest.kwargs);
}

static void read_mine_functions(struct callee_reader *reading)
{
    const struct value *all = argument(reading, "mine_functions");
    const struct callee *earlier = reading->found;

    for (size_t i = 0; value_is(all, VALUE_LIST) && i < all->count; i++)
        add(reading, CALLEE_FUNCTION, all->items[i], NULL, NULL);
    for (size_t i = 0; value_is(all, VALUE_MAP) && i < all->count; i++) {
        const struct value *definition = all->entries[i].value;
        bool is_list = definition->type == VALUE_LIST;
        struct arguments given = {value_list(reading->arena), value_map(reading->arena)};

        for (size_t j = 0; j < (is_list ? definition->count : 1); j++) {
            const struct value *item = is_list ? definition->items[j] : definition;

            if (item->type != VALUE_MAP) {
                if (is_list)
                    list_append(given.args, item);
                continue;
            }
            if (map_get(item, "mine_function") && map_get(given.kwargs, "mine_function"))
                add_code(reading); /* Salt takes the first, and Brine the last */
            map_update(given.kwargs, item);
        }
        if (is_list && map_get(given.kwargs, "mine_function") &&
            !map_get(definition->items[0], "mine_function"))
            add_unknown(reading, CALLEE_FUNCTION, value_cstring(all->entries[i].key));
        add_mine_function(reading, all->entries[i].key, given.args, given.kwargs);
    }
    if (map_get(reading->named, "tgt"))
        send_to_target(reading, earlier);
}

static void read_schedule(struct callee_reader *reading)
{
    const struct value *args = argument(reading, "job_args");
    const struct value *kwargs = argument(reading, "job_kwargs");
    const struct value *function = argument(reading, "function");
    /* A job that is changed may keep its function, or its arguments. */
    bool keeps = strcmp(reading->row->name, "modify") == 0;
    bool has_others = argument(reading, "args") || argument(reading, "kwargs");

    if (function && ((keeps && !(args && kwargs)) || has_others))
        add_unknown(reading, CALLEE_FUNCTION, value_cstring(function));
    else if (function)
        add_loosely(reading, CALLEE_FUNCTION, function, args, kwargs);
    if ((!function && (args || kwargs || has_others)) || argument(reading, "return_kwargs"))
        add_code(reading);
}

/* Salt's beacon salt_monitor calls functions, under whatever name it is added. */
static void read_beacon(struct callee_reader *reading)
{
    const struct value *data = argument(reading, "beacon_data");
    bool calls = argument(reading, "salt_fun") || map_get(data, "salt_fun");

    for (size_t i = 0; value_is(data, VALUE_LIST) && i < data->count; i++)
        calls |= map_get(data->items[i], "salt_fun") != NULL;
    if (calls)
        add_code(reading);
}

static void read_rendering(struct callee_reader *reading)
{
    static const char *const harmless[] = {"jinja", "jinja|json", "jinja|yaml", "json", "yaml", NULL};
    const struct value *path = argument(reading, "path");
    const struct value *text = argument(reading, "string");
    const struct value *renderer = argument(reading, "default_renderer");

    if ((value_truthy(path) && !is_in_file_roots(path)) || bytes_has_any(value_content(text), "#") ||
        (value_truthy(text) && renderer && !is_among(value_content(renderer), harmless)) ||
        (value_truthy(text) && !value_is_string(text)))
        add_code(reading);
    read_templates(reading, text);
}

static void read_request(struct callee_reader *reading)
{
    if (value_truthy(argument(reading, "data_render")) || value_truthy(argument(reading, "header_render")))
        add_code(reading);
}

static void add_state(struct callee_reader *reading, const struct value *function, const struct value *name,
                      const struct value *kwargs)
{
    struct value *args = value_list(reading->arena);

    list_append(args, name ? name : value_null());
    add(reading, CALLEE_STATE, function, args, kwargs);
}

static void read_state(struct callee_reader *reading)
{
    add_state(reading, argument(reading, "fun"), argument(reading, "name"), reading->rest.kwargs);
}

/* module.function: [arguments], or module: [function, arguments]. */
static void add_declared(struct callee_reader *reading, const struct value *id, struct entry declared)
{
    const struct value *items = declared.value;
    const char *function = value_cstring(declared.key);
    struct value *kwargs = value_map(reading->arena);

    for (size_t i = 0; function && value_is(items, VALUE_LIST) && i < items->count; i++) {
        const struct value *item = items->items[i];

        if (item->type != VALUE_MAP) {
            function = strchr(function, '.')
                           ? NULL
                           : arena_printf(reading->arena, "%s.%s", function, value_content(item).data);
            continue;
        }
        size_t expected = kwargs->count + item->count;

        map_update(kwargs, item);
        if (kwargs->count != expected) /* both of two conditions count */
            add_code(reading);
    }

    const struct value *name = map_remove(kwargs, "name");

    add_state(reading, function && strchr(function, '.') ? value_text(reading->arena, function) : NULL,
              name ? name : id, kwargs);
}

static void read_high_data(struct callee_reader *reading)
{
    static const char *const beyond_a_state[] = {"__*", "extend", "include", NULL};
    const struct value *high = argument(reading, "data");

    if (high && high->type != VALUE_MAP)
        add_code(reading);
    for (size_t i = 0; value_is(high, VALUE_MAP) && i < high->count; i++) {
        struct entry state = high->entries[i];

        if (is_among(value_content(state.key), beyond_a_state))
            add_code(reading);
        else if (state.value->type != VALUE_MAP)
            add_declared(reading, state.key, (struct entry){state.value});
        for (size_t j = 0; state.value->type == VALUE_MAP && j < state.value->count; j++) {
            if (!bytes_starts_with(value_content(state.value->entries[j].key), BYTES("__")))
                add_declared(reading, state.key, state.value->entries[j]);
        }
    }
}

/* Either form of module.run, whose arguments take too many shapes to be told here. */
static void read_module_state(struct callee_reader *reading)
{
    const struct value *kwargs = reading->rest.kwargs;
    const char *name = value_cstring(argument(reading, "name"));
    bool lists_functions = false;

    for (size_t i = 0; i < kwargs->count; i++) {
        struct bytes function;
        struct bytes label;

        bytes_cut(value_content(kwargs->entries[i].key), BYTES(":"), &function, &label);
        if (!bytes_has_any(function, "."))
            continue;
        add_unknown(reading, CALLEE_FUNCTION, arena_copy(reading->arena, function));
        lists_functions = true;
    }
    if (!lists_functions || !name || strchr(name, '.'))
        add_unknown(reading, CALLEE_FUNCTION, name);
}

static void read_loop(struct callee_reader *reading)
{
    const struct value *comparison = argument(reading, "compare_operator");

    add(reading, CALLEE_FUNCTION, argument(reading, "name"), argument(reading, "args"),
        argument(reading, "kwargs"));
    if (bytes_has_any(value_content(comparison), "."))
        add_code(reading); /* Salt looks among its utilities too */
}

/* The data was parsed, and so is no deeper than VALUE_MAX_DEPTH. */
static bool has_slot(const struct value *value)
{
    bool found = bytes_starts_with(value_content(value), BYTES("__slot__"));

    for (size_t i = 0; !found && (value->type == VALUE_LIST || value->type == VALUE_MAP) && i < value->count;
         i++)
        found = has_slot(value->type == VALUE_LIST ? value->items[i] : value->entries[i].value);
    return found;
}

static void read_condition(struct callee_reader *reading, const struct value *given)
{
    bool is_list = value_is(given, VALUE_LIST);

    for (size_t i = 0; !value_is_none(given) && i < (is_list ? given->count : 1); i++) {
        const struct value *item = is_list ? given->items[i] : given;

        if (item->type != VALUE_BOOL)
            add_unknown(reading, CALLEE_FUNCTION, map_cstring(item, "fun"));
    }
}

/* What any state may say. */
static void read_state_keywords(struct callee_reader *reading)
{
    /* Each of these makes it another state than the one that was checked, or gives it other arguments. */
    static const char *const changing[] = {"fun", "names", "provider", "state", "use", "use_in"};
    const struct arguments *given = &reading->caller->given;
    bool runs_code = has_slot(given->args) || has_slot(given->kwargs);

    for (size_t i = 0; i < COUNT_OF(changing); i++)
        runs_code |= map_get(given->kwargs, changing[i]) != NULL;
    if (runs_code)
        add_code(reading);
    read_condition(reading, map_get(given->kwargs, "onlyif"));
    read_condition(reading, map_get(given->kwargs, "unless"));
    read_condition(reading, map_get(given->kwargs, "check_cmd"));
}

static bool has_template_parameter(const struct function *row)
{
    for (const struct param *param = row ? row->params : NULL; param && param->name; param++) {
        if (strcmp(param->name, "template") == 0 && param->type != PARAM_BOOL)
            return true;
    }
    return false;
}

struct callee *callees_of(struct arena *arena, const struct callee *caller, const struct function *row)
{
    static void (*const readers[])(struct callee_reader * reading) = {
        [CALLS_ANYTHING] = read_anything,
        [CALLS_BEACON] = read_beacon,
        [CALLS_DATA] = read_data,
        [CALLS_FUNCTION] = read_function,
        [CALLS_HIGH_DATA] = read_high_data,
        [CALLS_JOB] = read_job,
        [CALLS_LOOP] = read_loop,
        [CALLS_MINE_ENTRY] = read_mine_entry,
        [CALLS_MINE_FUNCTIONS] = read_mine_functions,
        [CALLS_MODULE_STATE] = read_module_state,
        [CALLS_RENDERING] = read_rendering,
        [CALLS_REQUEST] = read_request,
        [CALLS_RUNNER] = read_runner,
        [CALLS_SCHEDULE] = read_schedule,
        [CALLS_STATE] = read_state,
        [CALLS_WHEEL] = read_wheel,
    };
    struct callee_reader reading = {
        arena, caller, row, value_map(arena), {value_list(arena), value_map(arena)}};
    bool is_state = caller->kind == CALLEE_STATE;
    bool runs_on_minion = is_state || caller->kind == CALLEE_FUNCTION;
    enum calls calls = row ? row->calls : CALLS_NOTHING;

    if (!calls && runs_on_minion && is_among(bytes_of(caller->name), is_state ? salt_states : salt_functions))
        calls = CALLS_ANYTHING;
    if (caller->has_unknown_arguments) {
        if (!caller->stands_for_code && (calls || has_template_parameter(row)))
            add_code(&reading);
        return reading.found;
    }
    sort_arguments(&reading);
    if (is_state)
        read_state_keywords(&reading);
    if (runs_on_minion && (!calls || calls == CALLS_RENDERING))
        read_template_argument(&reading);
    if (calls)
        readers[calls](&reading);
    return reading.found;
}
