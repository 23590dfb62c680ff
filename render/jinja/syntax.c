#include "render/jinja/syntax.h"

#include <strings.h>

#include "common/base/log.h"
#include "common/format/json.h"

enum setting_type {
    SETTING_DELIMITER,
    SETTING_PREFIX,
    SETTING_FLAG,
};

#define SETTING(name, type)                                                                                  \
    {                                                                                                        \
#name, type, offsetof(struct syntax, name)                                                           \
    }

static const struct setting {
    const char *name;
    enum setting_type type;
    size_t offset;
} settings[] = {
    SETTING(block_start_string, SETTING_DELIMITER),
    SETTING(block_end_string, SETTING_DELIMITER),
    SETTING(variable_start_string, SETTING_DELIMITER),
    SETTING(variable_end_string, SETTING_DELIMITER),
    SETTING(comment_start_string, SETTING_DELIMITER),
    SETTING(comment_end_string, SETTING_DELIMITER),
    SETTING(newline_sequence, SETTING_DELIMITER),
    SETTING(line_statement_prefix, SETTING_PREFIX),
    SETTING(line_comment_prefix, SETTING_PREFIX),
    SETTING(trim_blocks, SETTING_FLAG),
    SETTING(lstrip_blocks, SETTING_FLAG),
    SETTING(keep_trailing_newline, SETTING_FLAG),
};

static const struct setting *find_setting(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (strcasecmp(settings[i].name, name) == 0)
            return &settings[i];
    }
    return NULL;
}

static bool store(struct syntax *syntax, const struct setting *setting, const struct value *value)
{
    void *field = (char *)syntax + setting->offset;

    if (setting->type == SETTING_FLAG) {
        *(bool *)field = value_truthy(value);
        return true;
    }
    *(struct bytes *)field = value_content(value);
    if (!value_truthy(value))
        return setting->type == SETTING_PREFIX;
    return value->type == VALUE_TEXT;
}

static bool apply(struct syntax *syntax, const struct value *given, const char *origin, struct error *err)
{
    for (size_t i = 0; i < given->count; i++) {
        const char *name = value_content(given->entries[i].key).data;
        const struct setting *setting = find_setting(name);

        if (!setting)
            log_warning("%s: '%s' is not one of Jinja's settings, and is ignored", origin, name);
        else if (!store(syntax, setting, given->entries[i].value))
            return error_set(err, "%s: %s must be text", origin, name);
    }
    return true;
}

bool syntax_from_config(struct syntax *syntax, const struct config *config, bool for_sls, struct error *err)
{
    *syntax = (struct syntax){
        .block_start_string = BYTES("{%"),
        .block_end_string = BYTES("%}"),
        .variable_start_string = BYTES("{{"),
        .variable_end_string = BYTES("}}"),
        .comment_start_string = BYTES("{#"),
        .comment_end_string = BYTES("#}"),
        .newline_sequence = BYTES("\n"),
    };

    bool ok = for_sls ? apply(syntax, config->jinja_sls_env, "jinja_sls_env", err)
                      : apply(syntax, config->jinja_env, "jinja_env", err);

    syntax->trim_blocks |= config->jinja_trim_blocks;
    syntax->lstrip_blocks |= config->jinja_lstrip_blocks;
    return ok;
}

bool syntax_take_header(struct syntax *syntax, struct arena *arena, struct bytes *text, struct error *err)
{
    const struct bytes mark = BYTES("#jinja2:");
    struct bytes from_header = *text;
    struct bytes line;
    struct bytes rest;

    if (bytes_starts_with(*text, BYTES("#!")) && !bytes_starts_with(*text, BYTES("#!/")))
        bytes_cut(*text, BYTES("\n"), &line, &from_header);
    if (!bytes_starts_with(from_header, mark))
        return true;
    bytes_cut(from_header, BYTES("\n"), &line, &rest);
    line = bytes_trim(bytes_from(line, mark.len));
    if (!line.len)
        return true;

    struct error unread;
    const struct value *given = json_load(arena, line, "header", &unread);

    if (!value_is(given, VALUE_MAP)) {
        log_warning("A #jinja2: header is ignored, as it is not a JSON object: %.*s", BYTES_ARGS(line));
        return true;
    }

    struct buffer without = {0};

    buffer_add(&without, bytes_slice(*text, 0, text->len - from_header.len));
    buffer_add(&without, rest);
    *text = buffer_finish(&without, arena);
    return apply(syntax, given, "the #jinja2 header", err);
}
