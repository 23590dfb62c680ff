#include "render/jinja/macro_tags.h"

#include "render/jinja/expression.h"

static bool parse_parameters(struct parser *parser, struct node *macro)
{
    struct chain parameters = {0};

    if (!parser_expect(parser, TOKEN_OPEN_PAREN))
        return false;
    while (!parser_at(parser, TOKEN_CLOSE_PAREN)) {
        if (!chain_add(&parameters, statement_parse_variable(parser)))
            return false;
        if (parser_skip(parser, TOKEN_ASSIGN)) {
            parameters.last->named.operand = expression_parse(parser);
            if (!parameters.last->named.operand)
                return false;
        }
        if (!parser_skip(parser, TOKEN_COMMA))
            break;
    }
    macro->macro.parameters = parameters.first;
    return parser_expect(parser, TOKEN_CLOSE_PAREN);
}

static bool parse_macro_body(struct parser *parser, const struct token *opening, const char *end,
                             struct node *macro)
{
    unsigned mentions = parser->mentions;

    parser->mentions = 0;

    bool ok = statement_parse_detached(parser, opening, end, &macro->macro.body);

    macro->macro.mentions = parser->mentions;
    parser->mentions |= mentions;
    return ok;
}

struct node *macro_tags_macro(struct parser *parser, const struct token *opening)
{
    struct node *macro = parser_node(parser, NODE_MACRO);
    struct node *target = statement_parse_variable(parser);

    if (!target || !parse_parameters(parser, macro) || !parse_macro_body(parser, opening, "endmacro", macro))
        return NULL;
    macro->macro.name = target->named.name;
    return statement_assignment(parser, target, macro);
}

/* The body becomes a macro, which the call gets as its keyword `caller`. */
struct node *macro_tags_call(struct parser *parser, const struct token *opening)
{
    struct node *macro = parser_node(parser, NODE_MACRO);
    struct node *keyword = parser_node(parser, NODE_KEYWORD);

    if (parser_at(parser, TOKEN_OPEN_PAREN) && !parse_parameters(parser, macro))
        return NULL;

    struct node *call = expression_parse(parser);

    if (!call)
        return NULL;
    if (call->kind != NODE_CALL)
        return parser_fail(parser, "'call' needs a macro and its arguments in brackets");
    macro->macro.name = value_text(parser->arena, "caller");
    keyword->named.name = macro->macro.name;
    keyword->named.operand = macro;
    keyword->next = call->call.arguments;
    call->call.arguments = keyword;
    return parse_macro_body(parser, opening, "endcall", macro) ? statement_wrap(parser, NODE_WRITE, call)
                                                               : NULL;
}
