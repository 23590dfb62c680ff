/* The state module debconf: answers to packages' questions. */
#include "system/debconf.h"

#include "modules/states/file/common.h"
#include "system/line_file.h"

/* `selections` are lines as debconf-set-selections takes them. */
static struct value *ensure(struct call *call, const struct line_file *selections)
{
    struct value *changes = value_map(call->arena);
    struct value *lines = value_list(call->arena);

    for (size_t i = 0; i < selections->lines->count; i++) {
        enum {
            QUESTION = 1,
            TYPE,
            ANSWER
        };
        const char *line = line_file_line(selections, i);
        const struct value *words = strlist_split(call->arena, line);

        if (!*line || *line == '#' ||
            str_is(debconf_answer(call, strlist_at(words, QUESTION)), str_skip_words(line, ANSWER)))
            continue;
        map_set_text(changes, strlist_at(words, QUESTION),
                     str_is(strlist_at(words, TYPE), "password") ? "(password hidden)"
                                                                 : str_skip_words(line, ANSWER));
        list_append(lines, value_printf(call->arena, "%s%s\n", line, words->count > ANSWER ? "" : " "));
    }
    if (!changes->count)
        return state_good(call, "debconf already has these answers");
    if (!call_is_test(call) && !debconf_set_selections(call, strlist_join(lines, "")))
        return NULL;
    return state_changes(state_changed(call, "Answers %s set", state_tense(call, "would be", "were")),
                         changes);
}

static struct value *debconf_set(struct call *call)
{
    const struct value *data = call_value(call, "data");
    struct value *lines = value_list(call->arena);

    for (size_t i = 0; i < data->count; i++) {
        const char *type = map_cstring(data->entries[i].value, "type");
        const struct value *given = map_get(data->entries[i].value, "value");

        if (!type || !given)
            return call_fail(call, "%s needs a type and a value", map_key_text(data, i));

        const char *answer =
            given->type == VALUE_BOOL ? given->boolean ? "true" : "false" : value_str(call->arena, given);
        const char *line =
            !field_check_value(call->arena, map_key_text(data, i), given, FIELD_LINE, call->err)
                ? NULL
                : debconf_selection(call, call_cstring(call, "name"), map_key_text(data, i), type, answer);

        if (!line)
            return NULL;
        list_append_text(lines, line);
    }
    return ensure(call, line_file_parse(call->arena, "data", bytes_of(strlist_join(lines, ""))));
}

static struct value *debconf_set_file(struct call *call)
{
    const struct value *text =
        arguments_render(call, call_value(call, "source"), NULL, call_cstring(call, "name"));

    return text ? ensure(call, line_file_parse(call->arena, "source", text->text)) : NULL;
}

static const struct function functions[] = {
    {"set", debconf_set, PARAMS(STATE_NAME, SECRET("data", PARAM_MAP, NULL), STRAY_KEYWORDS),
     "Answer a package's questions."},
    {"set_file", debconf_set_file,
     PARAMS(STATE_NAME, REQUIRED("source", PARAM_ANY), OPTIONAL("template", PARAM_ANY, "None"),
            OPTIONAL("context", PARAM_ANY, "None"), OPTIONAL("defaults", PARAM_ANY, "None"),
            KWARGS("variables")),
     "Take answers from a file."},
    {0},
};

const struct module state_debconf = {"debconf", functions};
