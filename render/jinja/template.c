#include "render/jinja/template.h"

#include "common/base/utf8.h"
#include "render/excerpt.h"
#include "render/jinja/statement.h"

/* With \n for each \r\n and each lone \r. */
static struct bytes with_plain_newlines(struct arena *arena, struct bytes text)
{
    struct buffer plain = {0};
    struct bytes line;

    if (!memchr(text.data, '\r', text.len))
        return text;
    while (bytes_cut(text, BYTES("\r"), &line, &text)) {
        buffer_add(&plain, line);
        if (!bytes_starts_with(text, BYTES("\n")))
            buffer_add_char(&plain, '\n');
    }
    buffer_add(&plain, line);
    return buffer_finish(&plain, arena);
}

static bool check_encoding(struct lexer *lexer)
{
    struct bytes rest = lexer->text;
    struct bytes line;

    if (utf8_valid(rest))
        return true;
    while (bytes_cut(rest, BYTES("\n"), &line, &rest) && utf8_valid(line))
        lexer->line++;
    return error_set(lexer->err, "the text is not UTF-8");
}

/* After a failure, lexer->line is the line at fault. */
static bool parse_tokens(struct lexer *lexer, struct template *template, struct value *all_missing)
{
    struct parser parser = {lexer->arena,
                            lexer->syntax,
                            lexer->err,
                            template,
                            (struct token *)lexer->tokens.data,
                            .all_missing = all_missing};

    if (!statement_parse_template(&parser)) {
        lexer->line = parser.token->line;
        return false;
    }
    if (!parser.missing)
        return true;
    lexer->line = parser.missing->line;
    return error_set(lexer->err, "%s", parser.missing->call.missing);
}

const struct template *template_parse(struct render *render, const char *name, struct bytes shown,
                                      struct bytes text, uint32_t lines_taken)
{
    struct template *template = arena_alloc(render->arena, sizeof *template);
    struct lexer lexer = {render->arena, &render->syntax, render->err,
                          with_plain_newlines(render->arena, text), 1 + lines_taken};

    *template = (struct template){name, shown};
    if (!render->syntax.keep_trailing_newline && bytes_ends_with(lexer.text, BYTES("\n")))
        lexer.text.len--;

    bool ok = check_encoding(&lexer) && lexer_run(&lexer) && parse_tokens(&lexer, template, render->missing);

    buffer_free(&lexer.tokens);
    if (ok)
        return template;
    excerpt_locate(render->err, render->source, (struct excerpt){name, shown, lexer.line, shown});
    render->failures = 1;
    return NULL;
}
