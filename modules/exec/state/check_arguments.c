/* state.check on one state: whether its function exists, takes its arguments, and has what they name. */
#include "common/registry/bind.h"
#include "common/registry/provider.h"
#include "common/value/strlist.h"
#include "highstate/arguments.h"
#include "modules/beacons/beacon.h"
#include "modules/common/serializers/serialize.h"
#include "modules/exec/state/inspection.h"
#include "modules/modules.h"
#include "render/renderer.h"

size_t written_line(const struct written_state *state, const char *word)
{
    const char *found = state->first_line ? strstr(state->text, word) : NULL;

    return state->first_line +
           (found ? bytes_line_at(bytes_of(state->text), (size_t)(found - state->text)) - 1 : 0);
}

static size_t argument_line(const struct written_state *state, const char *key)
{
    return written_line(state, arena_printf(state->inspection->call->arena, "%s:", key));
}

static const struct param *param_for(const struct function *function, const char *key)
{
    const struct param *catch_all = NULL;

    for (const struct param *param = function->params; param->name; param++) {
        if (param->kind == PARAM_KWARGS || param->kind == PARAM_STRAYS)
            catch_all = param;
        else if (str_is(param->name, key))
            return param;
    }
    return catch_all;
}

static void inspect_keys(const struct written_state *state, const struct function *function,
                         bool takes_beacon)
{
    const struct value *arguments = state->arguments;
    struct arena *arena = state->inspection->call->arena;

    for (size_t i = 0; i < arguments->count; i++) {
        const char *key = map_key_text(arguments, i);
        const struct value *value = arguments->entries[i].value;
        const struct param *param = param_for(function, key);

        if (chunk_is_keyword(bytes_of(key)) || str_is(key, "names") || strstr(key, COMPUTED) ||
            (takes_beacon && chunk_is_for_beacon(bytes_of(key))))
            continue;

        const char *refusal = arguments_refusal(
            arena, &(struct state_arguments){&state_registry, function, arguments}, arguments->entries[i]);

        if (refusal)
            inspection_note(state->inspection, FINDING_REFUSED, argument_line(state, key),
                            "%s is refused: %s", state->function, refusal);
        else if (str_is(key, "show_diff") && arguments_declared(function, BYTES("show_changes")))
            continue;
        else if (!param || (param->kind == PARAM_LACKING && !value_is_none(value) &&
                            !value_equal(param_default(arena, param), value)))
            inspection_note(state->inspection, FINDING_LACKING, argument_line(state, key),
                            "the argument %s of %s", key, state->function);
        else if (param->kind == PARAM_STRAYS ||
                 (str_is(param->name, "variables") && !map_get(arguments, "template")))
            inspection_note(state->inspection, FINDING_UNREAD, argument_line(state, key),
                            "the argument %s of %s", key, state->function);
    }
}

/* The arguments whose value names a serializer or a template engine. */
static void inspect_named_parts(const struct written_state *state)
{
    static const struct {
        const char *prefix; /* of the state function */
        const char *key;
        const char *noun;
        bool (*exists)(const char *name);
    } parts[] = {
        {"file.serialize", "serializer", "serializer", serializer_exists},
        {"file.serialize", "formatter", "serializer", serializer_exists},
        {"file.", "template", "template engine", renderer_is_template_engine},
        {"cmd.", "template", "template engine", renderer_is_template_engine},
        {"cron.file", "template", "template engine", renderer_is_template_engine},
    };

    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *name = map_cstring(state->arguments, parts[i].key);

        if (str_starts(state->function, parts[i].prefix) && name && *name && !strstr(name, COMPUTED) &&
            !parts[i].exists(name))
            inspection_note(state->inspection, FINDING_LACKING, argument_line(state, parts[i].key),
                            "the %s %s", parts[i].noun, name);
    }
}

static void inspect_sources(const struct written_state *state)
{
    static const char *const lacking[] = {"s3://", "swift://"};
    const struct value *urls =
        strlist_from(state->inspection->call->arena, map_get(state->arguments, "source"));

    for (size_t i = 0; i < urls->count * COUNT_OF(lacking); i++) {
        const char *scheme = lacking[i % COUNT_OF(lacking)];

        if (str_starts(strlist_at(urls, i / COUNT_OF(lacking)), scheme))
            inspection_note(state->inspection, FINDING_LACKING, written_line(state, scheme), "the source %s",
                            scheme);
    }
}

static void inspect_call(const struct written_state *state, const char *name)
{
    if (name && strchr(name, '.'))
        inspect_function(state->inspection, written_line(state, name), name);
}

/* The data was parsed or copied, and so is no deeper than VALUE_MAX_DEPTH. */
static void inspect_slots(const struct written_state *state, const struct value *value)
{
    static const char prefix[] = "__slot__:salt:";

    if (bytes_starts_with(value_content(value), bytes_of(prefix)))
        inspect_call(state,
                     str_before(state->inspection->call->arena, value->text.data + strlen(prefix), "( "));
    for (size_t i = 0; (value->type == VALUE_LIST || value->type == VALUE_MAP) && i < value->count; i++)
        inspect_slots(state, value->type == VALUE_LIST ? value->items[i] : value->entries[i].value);
}

/* The execution functions that it calls by name. */
static void inspect_calls(const struct written_state *state)
{
    static const char *const conditions[] = {"onlyif", "unless"};
    const struct value *arguments = state->arguments;
    bool is_module = str_starts(state->function, "module.");
    bool lists_functions = false;

    for (size_t i = 0; is_module && i < arguments->count; i++) {
        lists_functions |= strchr(map_key_text(arguments, i), '.') != NULL;
        inspect_call(state, str_before(state->inspection->call->arena, map_key_text(arguments, i), ":"));
    }
    if ((is_module && !lists_functions) || str_starts(state->function, "loop."))
        inspect_call(state, map_cstring(arguments, "name"));
    if (str_is(state->function, "schedule.present"))
        inspect_call(state, map_cstring(arguments, "function"));
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        const struct value *given = map_get(arguments, conditions[i]);

        inspect_call(state, map_cstring(given, "fun"));
        for (size_t j = 0; value_is(given, VALUE_LIST) && j < given->count; j++)
            inspect_call(state, map_cstring(given->items[j], "fun"));
    }
    inspect_slots(state, arguments);
}

static void inspect_name(const struct written_state *state, const char *noun, enum custom_kind kind,
                         const char *name, bool exists)
{
    if (!exists && !strstr(name, COMPUTED) &&
        !inspection_provides(state->inspection, kind, str_before(state->inspection->call->arena, name, ".")))
        inspection_note(state->inspection, FINDING_LACKING, written_line(state, name), "the %s %s", noun,
                        name);
}

static void inspect_beacon(const struct written_state *state, const char *name)
{
    struct host *host = state->inspection->call->host;
    struct registry custom = registry_custom(host, CUSTOM_BEACONS);

    inspect_name(state, "beacon", CUSTOM_BEACONS, name,
                 beacon_type_named(name) || registry_has_module(&custom, host, name));
}

/* The beacons, returners and runners that the state uses. */
static void inspect_other_modules(const struct written_state *state)
{
    struct call *call = state->inspection->call;
    const char *name = map_cstring(state->arguments, "name");
    const char *beacon = map_cstring(state->arguments, "beacon_module");
    const struct value *returners = strlist_from(call->arena, str_is(state->function, "schedule.present")
                                                                  ? map_get(state->arguments, "returner")
                                                                  : NULL);

    if (str_is(state->function, "beacon.present") && (beacon || name))
        inspect_beacon(state, beacon ? beacon : name);
    if (str_starts(state->function, "pkg.") && value_truthy(map_get(state->arguments, "beacon")))
        inspect_beacon(state, "pkg");
    if (str_is(state->function, "salt.runner") && name)
        inspect_name(state, "runner", CUSTOM_RUNNERS, name,
                     registry_find(&runner_registry, call->host, name));
    returners = strlist_split_at(call->arena, strlist_join(returners, ","), ", ");
    for (size_t i = 0; i < returners->count; i++)
        inspect_name(state, "returner", CUSTOM_RETURNERS, strlist_at(returners, i),
                     registry_has_module(&returner_registry, call->host, strlist_at(returners, i)));
}

void inspect_state(const struct written_state *state)
{
    struct call *call = state->inspection->call;
    const char *module = str_before(call->arena, state->function, ".");
    struct registry built_in = registry_built_in(&state_registry);
    struct host host = *call->host;
    struct value *low = MAP_PICK(call->arena, state->arguments, "provider");

    map_set_text(low, "state", module);
    host.run.low = low;

    const struct function *function = registry_find(&state_registry, &host, state->function);
    const char *provider = provider_other(&host, bytes_of(module));
    size_t line = written_line(state, strstr(state->text, state->function) ? state->function : module);

    inspect_calls(state);
    if (!function && !inspection_provides(state->inspection, CUSTOM_STATES, module))
        inspection_note(state->inspection, FINDING_LACKING, line, "the state function %s", state->function);
    if (!function)
        return;
    inspect_keys(state, function,
                 registry_find(&state_registry, &host, arena_printf(call->arena, "%s.mod_beacon", module)));
    if (function != registry_find(&built_in, &host, state->function))
        return;
    if (provider && !strstr(provider, COMPUTED))
        inspection_note(state->inspection, FINDING_LACKING, line, "the provider %s of %s", provider, module);
    inspect_named_parts(state);
    inspect_sources(state);
    inspect_other_modules(state);
}
