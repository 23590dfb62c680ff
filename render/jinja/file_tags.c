#include "render/jinja/file_tags.h"

#include "render/jinja/expression.h"

static struct node *parse_file_name(struct parser *parser, enum node_kind kind)
{
    struct node *node = parser_node(parser, kind);

    node->import.with_context = kind == NODE_INCLUDE;
    node->import.name = expression_parse(parser);
    return node->import.name ? node : NULL;
}

static bool parse_context(struct parser *parser, struct node *node)
{
    bool with = parser_skip_words(parser, "with", "context");

    if (!with && !parser_skip_words(parser, "without", "context"))
        return false;
    node->import.with_context = with;
    return true;
}

struct node *file_tags_extends(struct parser *parser, UNUSED const struct token *opening)
{
    return parse_file_name(parser, NODE_EXTENDS);
}

struct node *file_tags_include(struct parser *parser, UNUSED const struct token *opening)
{
    struct node *node = parse_file_name(parser, NODE_INCLUDE);

    if (node) {
        node->import.ignore_missing = parser_skip_words(parser, "ignore", "missing");
        parse_context(parser, node);
    }
    return node;
}

/* Also import_yaml, import_json and import_text, which pass the module through load_yaml and so on. */
struct node *file_tags_import(struct parser *parser, const struct token *opening)
{
    struct bytes format = bytes_from(opening->text, strlen("import"));
    struct node *value = parse_file_name(parser, NODE_MODULE);
    struct node *target = value && parser_expect_word(parser, "as") ? statement_parse_variable(parser) : NULL;

    if (!target)
        return NULL;
    parse_context(parser, value);
    if (format.len)
        value = expression_filter(parser, value, arena_printf(parser->arena, "load%.*s", BYTES_ARGS(format)));

    struct node *node = statement_assignment(parser, target, value);

    node->set.exported = format.len != 0;
    return node;
}

static struct node *parse_wanted(struct parser *parser)
{
    struct node *keyword = parser_node(parser, NODE_KEYWORD);
    struct node *name = statement_parse_variable(parser);

    if (!name)
        return NULL;
    if (name->named.name->text.data[0] == '_')
        return parser_fail(parser, "a name that starts with an underscore cannot be imported");
    keyword->named.name = name->named.name;
    keyword->named.operand = parser_skip_word(parser, "as") ? statement_parse_variable(parser) : name;
    return keyword->named.operand ? keyword : NULL;
}

struct node *file_tags_from(struct parser *parser, UNUSED const struct token *opening)
{
    struct node *node = parse_file_name(parser, NODE_FROM);
    struct chain wanted = {0};

    if (!node || !parser_expect_word(parser, "import"))
        return NULL;
    while (!parse_context(parser, node)) {
        if (!chain_add(&wanted, parse_wanted(parser)))
            return NULL;
        if (parse_context(parser, node) || !parser_skip(parser, TOKEN_COMMA))
            break;
    }
    node->import.wanted = wanted.first;
    return node;
}

struct node *file_tags_block(struct parser *parser, const struct token *opening)
{
    struct node *node = parser_node(parser, NODE_BLOCK);

    node->block.name = parser_expect_name(parser);
    if (!node->block.name)
        return NULL;
    for (const struct node *other = parser->template->blocks; other; other = other->block.next) {
        if (value_equal(other->block.name, node->block.name))
            return parser_fail(parser, "block '%s' is defined twice", node->block.name->text.data);
    }
    node->block.next = parser->template->blocks;
    parser->template->blocks = node;
    node->block.scoped = parser_skip_word(parser, "scoped");
    node->block.required = parser_skip_word(parser, "required");
    if (!statement_parse_detached(parser, opening, "endblock", &node->block.body))
        return NULL;
    parser_skip_word(parser, node->block.name->text.data);
    if (node->block.scoped)
        parser->mentions |= MENTIONS_LOOP; /* a block that replaces this one may */
    return node;
}
