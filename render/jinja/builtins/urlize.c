/* Jinja's filter urlize, which makes HTML links of the addresses in plain text. */
#include "render/jinja/builtins/tables.h"

#include "common/pattern/regex.h"
#include "render/jinja/text.h"

#define NAMED_HOST "(https?://|www\\.)([\\w%-]+\\.)*([a-z]{2,63}|xn--[\\w%]+)"
#define BARE_HOST "([\\w%-]{2,63}\\.)+(com|edu|gov|info|int|mil|net|org)"
#define NUMBERED_HOST "https?://(\\d{1,3}(\\.\\d{1,3}){3}|\\[[\\da-f:]+\\])"
#define WEB_ADDRESS "(" NAMED_HOST "|" BARE_HOST "|" NUMBERED_HOST ")(:\\d{1,5})?([/?#].*)?"
#define MAIL_ADDRESS "mailto:.+@\\w[\\w.-]*\\.\\w+|(?!www\\.|@)[^:]+@\\w[\\w.-]*\\.\\w+"

struct linker {
    const struct use *use;
    struct regex *web;
    struct regex *mail;
    struct bytes attributes;
    struct buffer out;
};

/* As they are once the text is escaped. */
static const char *const brackets[][2] = {{"(", ")"}, {"&lt;", "&gt;"}};

static size_t occurrences(struct bytes rest, const char *wanted)
{
    size_t count = 0;

    for (struct bytes before; bytes_cut(rest, bytes_of(wanted), &before, &rest);)
        count++;
    return count;
}

static size_t edge_mark(struct bytes word, bool at_end)
{
    for (size_t i = 0; i < COUNT_OF(brackets); i++) {
        struct bytes mark = bytes_of(brackets[i][at_end]);

        if (at_end ? bytes_ends_with(word, mark) : bytes_starts_with(word, mark))
            return mark.len;
    }
    return at_end && (bytes_ends_with(word, BYTES(".")) || bytes_ends_with(word, BYTES(",")));
}

/* Without the punctuation around it, except what closes a bracket within it. */
static struct bytes core_of(struct bytes word)
{
    for (size_t len; (len = edge_mark(word, false));)
        word = bytes_from(word, len);

    struct bytes core = word;

    for (size_t len; (len = edge_mark(core, true));)
        core.len -= len;
    for (size_t i = 0; i < COUNT_OF(brackets); i++) {
        size_t closed = occurrences(core, brackets[i][1]);
        struct bytes before;
        struct bytes after;

        for (size_t opened = occurrences(core, brackets[i][0]); closed < opened; closed++) {
            if (bytes_cut(bytes_from(word, core.len), bytes_of(brackets[i][1]), &before, &after))
                core.len = word.len - after.len;
        }
    }
    return core;
}

static bool has_extra_scheme(const struct use *use, struct bytes core)
{
    const struct value *schemes = use_value(use, "extra_schemes");

    for (size_t i = 0; schemes->type == VALUE_LIST && i < schemes->count; i++) {
        struct bytes scheme = value_content(schemes->items[i]);

        if (scheme.len && core.len > scheme.len && bytes_starts_with(core, scheme))
            return true;
    }
    return false;
}

static void add_web_link(struct linker *linker, struct bytes core)
{
    const struct use *use = linker->use;
    bool has_scheme = bytes_starts_with(core, BYTES("http://")) || bytes_starts_with(core, BYTES("https://"));
    struct bytes shown = core;

    if (!value_is_none(use_value(use, "trim_url_limit")))
        shown.len = text_offset(core, (size_t)use_int(use, "trim_url_limit"));
    buffer_printf(&linker->out, "<a href=\"%s%.*s\"%s>%.*s%s</a>", has_scheme ? "" : "https://",
                  BYTES_ARGS(core), linker->attributes.data, BYTES_ARGS(shown),
                  shown.len < core.len ? "..." : "");
}

static void add_word(struct linker *linker, struct bytes word)
{
    struct bytes core = core_of(word);
    struct bytes mailbox =
        bytes_from(core, bytes_starts_with(core, BYTES("mailto:")) ? strlen("mailto:") : 0);
    size_t start = (size_t)(core.data - word.data);

    buffer_add(&linker->out, bytes_slice(word, 0, start));
    if (regex_test(linker->web, core, REGEX_WHOLE))
        add_web_link(linker, core);
    else if (regex_test(linker->mail, core, REGEX_WHOLE))
        buffer_printf(&linker->out, "<a href=\"mailto:%.*s\">%.*s</a>", BYTES_ARGS(mailbox),
                      BYTES_ARGS(mailbox));
    else if (has_extra_scheme(linker->use, core))
        buffer_printf(&linker->out, "<a href=\"%.*s\"%s>%.*s</a>", BYTES_ARGS(core), linker->attributes.data,
                      BYTES_ARGS(core));
    else
        buffer_add(&linker->out, core);
    buffer_add(&linker->out, bytes_from(word, start + core.len));
}

static struct bytes link_attributes(const struct use *use)
{
    struct value *relations = value_map(use->arena);
    struct buffer out = {0};

    map_set(relations, "noopener", value_null());
    if (use_flag(use, "nofollow"))
        map_set(relations, "nofollow", value_null());
    for (struct bytes rest = use_text(use, "rel"); rest.len;) {
        struct bytes word;

        bytes_cut(rest, BYTES(" "), &word, &rest);
        if (word.len)
            map_put(relations, value_string(use->arena, word), value_null());
    }
    relations = map_sorted(use->arena, relations);
    for (size_t i = 0; i < relations->count; i++) {
        buffer_add_text(&out, i ? " " : " rel=\"");
        text_add_escaped(&out, relations->entries[i].key->text);
    }
    if (use_text(use, "target").len) {
        buffer_add_text(&out, "\" target=\"");
        text_add_escaped(&out, use_text(use, "target"));
    }
    buffer_add_char(&out, '"');
    return buffer_finish(&out, use->arena);
}

static struct value *filter_urlize(const struct use *use)
{
    struct render *render = use->render;
    struct linker linker = {use, regexes_compile(render, BYTES(WEB_ADDRESS), REGEX_IGNORECASE),
                            regexes_compile(render, BYTES(MAIL_ADDRESS), 0), link_attributes(use)};
    struct bytes rest = text_escape(render, use->subject)->text;

    if (!linker.web || !linker.mail || !render_has_room(render, rest.len, linker.attributes.len))
        return NULL;
    while (rest.len) {
        struct bytes from_word = text_trim_left(rest);

        buffer_add(&linker.out, bytes_slice(rest, 0, rest.len - from_word.len));
        rest = from_word;
        for (struct bytes ahead = rest; ahead.len && !utf8_is_space(text_take(&ahead));)
            rest = ahead;
        add_word(&linker, bytes_slice(from_word, 0, from_word.len - rest.len));
    }
    return object_flavored(value_from_buffer(use->arena, &linker.out),
                           render->autoescape ? FLAVOR_MARKUP : FLAVOR_PLAIN);
}

const struct builtin urlize_filters[] = {
    {"urlize", filter_urlize, TAKES_SHOWN,
     WITH({"trim_url_limit", TAKES_INT, OR_NONE}, FLAG("nofollow"), {"target", TAKES_TEXT, OR_NONE},
          {"rel", TAKES_TEXT, OR_NONE}, {"extra_schemes", TAKES_ITEMS, OR_NONE})},
    {0},
};
