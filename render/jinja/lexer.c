#include "render/jinja/lexer.h"

#include <ctype.h>

#include "render/jinja/literal.h"
#include "render/jinja/text.h"

/* The longer spellings come first. */
static const struct {
    char spelling[3];
    enum token_kind kind;
    int nesting;
} operators[] = {
    {"**", TOKEN_TWO_STARS},
    {"//", TOKEN_TWO_SLASHES},
    {"==", TOKEN_EQUAL},
    {"!=", TOKEN_NOT_EQUAL},
    {"<=", TOKEN_LESS_OR_EQUAL},
    {">=", TOKEN_GREATER_OR_EQUAL},
    {".", TOKEN_DOT},
    {",", TOKEN_COMMA},
    {"(", TOKEN_OPEN_PAREN, 1},
    {")", TOKEN_CLOSE_PAREN, -1},
    {"[", TOKEN_OPEN_BRACKET, 1},
    {"]", TOKEN_CLOSE_BRACKET, -1},
    {"{", TOKEN_OPEN_BRACE, 1},
    {"}", TOKEN_CLOSE_BRACE, -1},
    {"=", TOKEN_ASSIGN},
    {"|", TOKEN_PIPE},
    {":", TOKEN_COLON},
    {"~", TOKEN_TILDE},
    {"+", TOKEN_PLUS},
    {"-", TOKEN_MINUS},
    {"*", TOKEN_STAR},
    {"/", TOKEN_SLASH},
    {"%", TOKEN_PERCENT},
    {"<", TOKEN_LESS},
    {">", TOKEN_GREATER},
};

enum markup {
    MARKUP_NONE,
    MARKUP_COMMENT,
    MARKUP_TAG,
    MARKUP_PRINT,
    MARKUP_LINE_STATEMENT,
    MARKUP_LINE_COMMENT,
};

/* Where data stops and markup starts. */
struct opening {
    enum markup markup;
    size_t start;
    size_t end;
    char sign; /* '-', '+' or 0 */
};

const char *lexer_spelling(enum token_kind kind)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (operators[i].kind == kind)
            return operators[i].spelling;
    }
    return "";
}

static char char_at(const struct lexer *lexer, size_t position)
{
    return position < lexer->text.len ? lexer->text.data[position] : '\0';
}

static bool has_at(const struct lexer *lexer, size_t position, struct bytes wanted)
{
    return wanted.len && char_at(lexer, position) == wanted.data[0] &&
           bytes_starts_with(bytes_from(lexer->text, position), wanted);
}

static char sign_at(const struct lexer *lexer, size_t position)
{
    char sign = char_at(lexer, position);

    return sign == '-' || sign == '+' ? sign : '\0';
}

static bool starts_line(const struct lexer *lexer, size_t position)
{
    return position == 0 || char_at(lexer, position - 1) == '\n';
}

static size_t after_space(const struct lexer *lexer, size_t position)
{
    return lexer->text.len - text_trim_left(bytes_from(lexer->text, position)).len;
}

static void move_to(struct lexer *lexer, size_t position)
{
    struct bytes passed = bytes_slice(lexer->text, lexer->position, position);
    const char *end = passed.data + passed.len;

    for (const char *at = passed.data; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        lexer->line++;
    lexer->position += passed.len;
}

static void add_token(struct lexer *lexer, enum token_kind kind, size_t end, struct value *value)
{
    struct token token = {kind, lexer->line, bytes_slice(lexer->text, lexer->position, end), value};

    buffer_add(&lexer->tokens, (struct bytes){(const char *)&token, sizeof token});
    move_to(lexer, end);
}

static size_t before_blanks(const struct lexer *lexer, size_t position)
{
    while (position > lexer->position && isblank((unsigned char)char_at(lexer, position - 1)))
        position--;
    return position;
}

/* Of the delimiters that start at `position`, the longest. */
static struct opening opening_at(const struct lexer *lexer, size_t position)
{
    const struct syntax *syntax = lexer->syntax;
    const struct bytes delimiters[] = {
        [MARKUP_COMMENT] = syntax->comment_start_string,
        [MARKUP_TAG] = syntax->block_start_string,
        [MARKUP_PRINT] = syntax->variable_start_string,
        [MARKUP_LINE_STATEMENT] = syntax->line_statement_prefix,
        [MARKUP_LINE_COMMENT] = syntax->line_comment_prefix,
    };
    struct opening found = {MARKUP_NONE, position, position};

    for (enum markup markup = MARKUP_COMMENT; markup <= MARKUP_LINE_COMMENT; markup++) {
        size_t end = position + delimiters[markup].len;

        if (end <= found.end || !has_at(lexer, position, delimiters[markup]))
            continue;

        size_t start = markup >= MARKUP_LINE_STATEMENT ? before_blanks(lexer, position) : position;

        if (markup != MARKUP_LINE_STATEMENT || starts_line(lexer, start))
            found = (struct opening){markup, start, end, sign_at(lexer, end)};
    }
    found.end += found.sign != '\0';
    return found;
}

/* Passes over bytes that no delimiter starts with. */
static size_t next_candidate(const struct lexer *lexer, size_t position)
{
    const struct syntax *syntax = lexer->syntax;
    const char firsts[] = {syntax->block_start_string.data[0], syntax->variable_start_string.data[0],
                           syntax->comment_start_string.data[0]};

    if (syntax->line_statement_prefix.len || syntax->line_comment_prefix.len)
        return position;
    for (struct bytes text = lexer->text; position < text.len; position++) {
        if (text.data[position] == firsts[0] || text.data[position] == firsts[1] ||
            text.data[position] == firsts[2])
            break;
    }
    return position;
}

static struct opening next_opening(const struct lexer *lexer)
{
    for (size_t position = next_candidate(lexer, lexer->position); position < lexer->text.len;
         position = next_candidate(lexer, position + 1)) {
        struct opening opening = opening_at(lexer, position);

        if (opening.markup != MARKUP_NONE)
            return opening;
    }
    return (struct opening){MARKUP_NONE, lexer->text.len, lexer->text.len};
}

/* Adds the data before `opening`, less the white space that the opening strips. */
static void add_data(struct lexer *lexer, struct opening opening)
{
    bool strips_indent = opening.markup != MARKUP_PRINT && opening.markup != MARKUP_NONE;
    size_t end = opening.start;

    if (opening.sign == '-')
        end = lexer->position + text_trim_right(bytes_slice(lexer->text, lexer->position, end)).len;
    else if (!opening.sign && lexer->syntax->lstrip_blocks && strips_indent &&
             starts_line(lexer, before_blanks(lexer, end)))
        end = before_blanks(lexer, end);
    if (end > lexer->position)
        add_token(lexer, TOKEN_DATA, end, NULL);
    move_to(lexer, opening.start);
}

/* Where data resumes, if `delimiter` closes markup at `position`; otherwise 0. */
static size_t closing_at(const struct lexer *lexer, size_t position, struct bytes delimiter, bool trims)
{
    char sign = sign_at(lexer, position);

    if (sign && has_at(lexer, position + 1, delimiter)) {
        size_t end = position + 1 + delimiter.len;

        return sign == '-' ? after_space(lexer, end) : end;
    }
    if (!has_at(lexer, position, delimiter))
        return 0;
    position += delimiter.len;
    return position + (trims && char_at(lexer, position) == '\n');
}

static bool skip_comment(struct lexer *lexer, struct opening opening)
{
    const struct syntax *syntax = lexer->syntax;

    for (size_t position = opening.end; position < lexer->text.len; position++) {
        size_t end = closing_at(lexer, position, syntax->comment_end_string, syntax->trim_blocks);

        if (end) {
            move_to(lexer, end);
            return true;
        }
    }
    return error_set(lexer->err, "this comment is never closed with '%.*s'",
                     BYTES_ARGS(syntax->comment_end_string));
}

static void skip_line(struct lexer *lexer)
{
    while (lexer->position < lexer->text.len && char_at(lexer, lexer->position) != '\n')
        lexer->position++;
}

/* Where data resumes, if the tag that `opening` starts holds `word` alone; otherwise 0. */
static size_t lone_word(const struct lexer *lexer, struct opening opening, struct bytes word, bool trims)
{
    if (opening.markup != MARKUP_TAG)
        return 0;

    size_t position = after_space(lexer, opening.end);

    if (!has_at(lexer, position, word))
        return 0;
    return closing_at(lexer, after_space(lexer, position + word.len), lexer->syntax->block_end_string, trims);
}

static bool read_raw(struct lexer *lexer, size_t start)
{
    for (size_t position = start; position < lexer->text.len; position++) {
        if (!has_at(lexer, position, lexer->syntax->block_start_string))
            continue;

        struct opening opening = opening_at(lexer, position);
        size_t end = lone_word(lexer, opening, BYTES("endraw"), lexer->syntax->trim_blocks);

        if (end) {
            move_to(lexer, start);
            add_data(lexer, opening);
            move_to(lexer, end);
            return true;
        }
    }
    return error_set(lexer->err, "this 'raw' is never closed with 'endraw'");
}

static bool in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_' || (unsigned char)character >= 0x80;
}

static bool read_operator(struct lexer *lexer, int *nesting)
{
    char first = char_at(lexer, lexer->position);

    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        char second = operators[i].spelling[1];

        if (operators[i].spelling[0] != first || (second && second != char_at(lexer, lexer->position + 1)))
            continue;
        *nesting += operators[i].nesting;
        if (*nesting < 0)
            break;
        add_token(lexer, operators[i].kind, lexer->position + (second ? 2 : 1), NULL);
        return true;
    }
    return error_set(lexer->err, "unexpected '%c'", isprint((unsigned char)first) ? first : '?');
}

static bool read_token(struct lexer *lexer, int *nesting)
{
    struct bytes rest = bytes_from(lexer->text, lexer->position);
    struct value *value;
    size_t len = 0;

    if (isdigit((unsigned char)*rest.data)) {
        bool is_index = char_at(lexer, lexer->position - 1) == '.'; /* list.0.1 holds no fraction */

        value = literal_number(lexer->arena, rest, is_index, &len, lexer->err);
        add_token(lexer, TOKEN_NUMBER, lexer->position + len, value);
        return value != NULL;
    }
    if (*rest.data == '\'' || *rest.data == '"') {
        value = literal_string(lexer->arena, rest, lexer->syntax->newline_sequence, &len, lexer->err);
        add_token(lexer, TOKEN_STRING, lexer->position + len, value);
        return value != NULL;
    }
    while (len < rest.len && in_name(rest.data[len]))
        len++;
    if (!len)
        return read_operator(lexer, nesting);
    add_token(lexer, TOKEN_NAME, lexer->position + len, NULL);
    return true;
}

/* A line statement takes the blank lines after it along. */
static size_t line_statement_end(const struct lexer *lexer)
{
    size_t end = after_space(lexer, lexer->position);

    if (end == lexer->text.len)
        return end;
    while (end > lexer->position && !starts_line(lexer, end))
        end--;
    return end > lexer->position ? end : 0;
}

static size_t code_end(const struct lexer *lexer, enum markup markup)
{
    const struct syntax *syntax = lexer->syntax;
    size_t position = after_space(lexer, lexer->position);

    if (markup == MARKUP_LINE_STATEMENT)
        return line_statement_end(lexer);
    if (markup == MARKUP_PRINT)
        return closing_at(lexer, position, syntax->variable_end_string, false);
    return closing_at(lexer, position, syntax->block_end_string, syntax->trim_blocks);
}

/* The inside of {{ }} or {% %}. Within brackets, what looks like its end is not. */
static bool read_code(struct lexer *lexer, struct opening opening)
{
    bool prints = opening.markup == MARKUP_PRINT;
    uint32_t first_line = lexer->line;
    int nesting = 0;

    add_token(lexer, prints ? TOKEN_PRINT_START : TOKEN_TAG_START, opening.end, NULL);
    for (;;) {
        size_t end = nesting ? 0 : code_end(lexer, opening.markup);

        move_to(lexer, end ? lexer->position : after_space(lexer, lexer->position));
        if (end) {
            add_token(lexer, prints ? TOKEN_PRINT_END : TOKEN_TAG_END, end, NULL);
            return true;
        }
        if (lexer->position == lexer->text.len) {
            lexer->line = first_line;
            return error_set(lexer->err, "%s is never closed", nesting ? "a bracket here" : "this tag");
        }
        if (!read_token(lexer, &nesting))
            return false;
    }
}

static bool read_markup(struct lexer *lexer, struct opening opening)
{
    size_t raw_start = lone_word(lexer, opening, BYTES("raw"), false);

    if (raw_start)
        return read_raw(lexer, raw_start);
    if (opening.markup == MARKUP_COMMENT)
        return skip_comment(lexer, opening);
    if (opening.markup != MARKUP_LINE_COMMENT)
        return read_code(lexer, opening);
    skip_line(lexer);
    return true;
}

bool lexer_run(struct lexer *lexer)
{
    for (;;) {
        struct opening opening = next_opening(lexer);

        add_data(lexer, opening);
        if (opening.markup == MARKUP_NONE)
            break;
        if (!read_markup(lexer, opening))
            return false;
    }
    add_token(lexer, TOKEN_END_OF_FILE, lexer->text.len, NULL);
    return true;
}
