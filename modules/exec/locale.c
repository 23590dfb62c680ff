/* The execution module locale: the locales that the machine has, and its default one. */
#include <ctype.h>

#include "common/base/file.h"
#include "system/line_file.h"
#include "system/tool.h"

#define TO_GENERATE "/etc/locale.gen"
#define SUPPORTED "/usr/share/i18n/SUPPORTED"

static struct line_file *load_default(struct call *call)
{
    bool is_debian = value_is_text(map_get(call->host->grains, "os_family"), "Debian");

    return line_file_load(call->arena, is_debian ? "/etc/default/locale" : "/etc/locale.conf", call->err);
}

static struct value *locale_get_locale(struct call *call)
{
    const struct line_file *file = load_default(call);
    const char *name = "";

    for (size_t i = 0; file && i < file->lines->count; i++) {
        if (str_starts(line_file_code(file, i), "LANG="))
            name = strlist_at(strlist_split_at(call->arena, line_file_code(file, i), "=\"'"), 1);
    }
    return file ? value_text(call->arena, name) : NULL;
}

static struct value *locale_set_locale(struct call *call)
{
    const char *name = call_cstring(call, "locale");
    const char *line = arena_printf(call->arena, "LANG=%s", name);
    struct line_file *file = load_default(call);

    if (!file || !field_check("locale", name, FIELD_LOCALE, call->err))
        return NULL;
    for (size_t i = 0; i < file->lines->count; i++) {
        if (str_starts(line_file_code(file, i), "LANG="))
            line_file_set(file, i, line);
    }
    if (!strlist_has(file->lines, line))
        line_file_append(file, line);
    return true_or_failure(line_file_save(call, file));
}

/* "en_US.UTF-8 UTF-8" and en_US.utf8 are one locale. */
static const char *normalized(struct arena *arena, const char *name)
{
    struct buffer out = {0};
    bool in_codeset = false;

    for (const char *at = name; *at && !isspace((unsigned char)*at); at++) {
        in_codeset = *at == '.' || (in_codeset && *at != '@');
        if (!in_codeset || *at != '-')
            buffer_add_char(&out, (char)tolower((unsigned char)*at));
    }
    return buffer_finish(&out, arena).data;
}

/* The position of the first line that names the locale, or else the count. */
static size_t find_locale(const struct value *lines, const char *name, const char *skipped)
{
    const char *wanted = normalized(lines->arena, name);
    size_t i = 0;

    for (; i < lines->count; i++) {
        const char *line = strlist_at(lines, i);

        if (str_is(normalized(lines->arena, line + strspn(line, skipped)), wanted))
            break;
    }
    return i;
}

static struct value *locale_list_avail(struct call *call)
{
    return TOOL_LINES(call, "locale", "-a");
}

static struct value *locale_avail(struct call *call)
{
    const struct value *names = locale_list_avail(call);

    return names ? value_bool(find_locale(names, call_cstring(call, "locale"), "") < names->count) : NULL;
}

static const char *generate_listed(struct call *call, const char *name)
{
    const struct line_file *supported = line_file_load(call->arena, SUPPORTED, call->err);
    struct line_file *wanted = line_file_load(call->arena, TO_GENERATE, call->err);

    if (!supported || !wanted)
        return NULL;

    const char *line = line_file_line(supported, find_locale(supported->lines, name, ""));
    size_t place = find_locale(wanted->lines, name, "# \t");

    if (!*line) {
        error_format(call->err, SUPPORTED " does not list the locale '%s'", name);
        return NULL;
    }
    if (place == wanted->lines->count)
        line_file_append(wanted, line);
    else if (find_locale(wanted->lines, name, " \t") == wanted->lines->count)
        line_file_set(wanted, place, line);
    return line_file_save(call, wanted) ? TOOL_OUTPUT(call, "locale-gen", "--keep-existing") : NULL;
}

static const char *generate_alone(struct call *call, const char *name)
{
    struct arena *arena = call->arena;
    const char *locale = str_before(arena, name, " ");
    const char *dot = strchr(locale, '.');
    struct value *words = STRLIST(arena, "localedef", "-i");

    list_append(words, value_printf(arena, "%s%s", str_before(arena, locale, ".@"), strchrnul(locale, '@')));
    strlist_add_option(words, "-f", dot ? str_before(arena, dot + 1, "@") : NULL);
    list_append_text(words, locale);
    return tool_check_name(call, locale) ? tool_output(call, &(struct tool){words}) : NULL;
}

static struct value *locale_gen_locale(struct call *call)
{
    const char *name = call_cstring(call, "locale");
    const char *output = file_exists(TO_GENERATE) ? generate_listed(call, name) : generate_alone(call, name);
    struct value *result = value_map(call->arena);

    if (!output || !call_bool(call, "verbose"))
        return true_or_failure(output);
    map_set_int(result, "retcode", 0);
    map_set_text(result, "stdout", output);
    return result;
}

#define LOCALE REQUIRED("locale", PARAM_CSTRING)

static const struct function functions[] = {
    {"list_avail", locale_list_avail, NO_PARAMS, "List the locales that the machine has."},
    {"avail", locale_avail, PARAMS(LOCALE), "Return whether the machine has a locale."},
    {"get_locale", locale_get_locale, NO_PARAMS, "Return the machine's default locale."},
    {"set_locale", locale_set_locale, PARAMS(LOCALE), "Set the machine's default locale."},
    {"gen_locale", locale_gen_locale, PARAMS(LOCALE, OPTIONAL("verbose", PARAM_BOOL, "False")),
     "Generate a locale."},
    {0},
};

const struct module exec_locale = {"locale", functions};
