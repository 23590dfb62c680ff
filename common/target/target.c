/* A target is a tree: `and`, `or` and `not` over matchers. */
#include "common/target/target.h"

#include <sys/socket.h>

#include "common/pattern/glob.h"
#include "common/pattern/regex.h"
#include "common/target/data.h"
#include "common/target/network.h"
#include "common/target/words.h"
#include "common/value/print.h"

enum target_node_kind {
    NODE_ANY,
    NODE_ALL,
    NODE_NOT,
    NODE_GLOB,
    NODE_LIST,
    NODE_REGEX,
    NODE_NETWORK,
    NODE_GRAINS,
    NODE_PILLAR,
    NODE_RESOURCE,
    NODE_MANAGER,
};

struct target_node {
    enum target_node_kind kind;
    struct target_node *next; /* among its parent's operands */
    union {
        struct target_node *operands;
        struct bytes text;
        struct value *ids; /* as a map's keys */
        struct regex *regex;
        struct network network;
        struct data_pattern *data;
    };
};

struct target {
    struct target_node *root;
    struct value *top_keys[TARGET_DATA_COUNT];
    struct value *listed; /* as a map's keys */
};

static const struct matcher {
    const char *type;
    char letter; /* in a compound target */
    enum target_node_kind kind;
    enum data_syntax syntax;
} matchers[] = {
    {"glob", 0, NODE_GLOB},
    {"list", 'L', NODE_LIST},
    {"pcre", 'E', NODE_REGEX},
    {"ipcidr", 'S', NODE_NETWORK},
    {"grain", 'G', NODE_GRAINS, DATA_GLOB},
    {"grain_pcre", 'P', NODE_GRAINS, DATA_REGEX},
    {"pillar", 'I', NODE_PILLAR, DATA_GLOB},
    {"pillar_pcre", 'J', NODE_PILLAR, DATA_REGEX},
    {"pillar_exact", 0, NODE_PILLAR, DATA_EXACT},
    {"resource", 'T', NODE_RESOURCE},
    {"managing_minion", 'M', NODE_MANAGER},
};

struct target_parser {
    struct arena *arena;
    struct target *target;
    const struct value *words;
    size_t at;
    bool exact_pillar; /* so that a minion cannot guess another's pillar a letter at a time */
    bool negated;
    struct error *err;
};

static struct target_node *node_new(struct target_parser *parser, enum target_node_kind kind)
{
    struct target_node *node = arena_alloc(parser->arena, sizeof *node);

    node->kind = kind;
    return node;
}

static struct value *read_ids(struct arena *arena, const struct value *expression)
{
    struct value *ids = value_map(arena);
    bool is_list = expression->type == VALUE_LIST;
    struct bytes rest = bytes_of(is_list ? "" : value_str(arena, expression));

    for (size_t i = 0; is_list && i < expression->count; i++)
        map_set(ids, value_str(arena, expression->items[i]), value_null());
    while (rest.len) {
        struct bytes id;

        bytes_cut(rest, BYTES(","), &id, &rest);
        if (id.len)
            map_put(ids, value_string(arena, id), value_null());
    }
    return ids;
}

static const char *addresses_grain(const struct network *network)
{
    return network->family == AF_INET ? "ipv4" : "ipv6";
}

/* NULL for any key. */
static void note_top_key(struct target *target, enum target_data data, const char *key)
{
    if (key && target->top_keys[data])
        list_append_text(target->top_keys[data], key);
    else
        target->top_keys[data] = NULL;
}

static bool parse_pattern(struct target_parser *parser, struct target_node *node,
                          const struct matcher *matcher, struct bytes text, struct bytes delimiter)
{
    bool exact = parser->exact_pillar && node->kind == NODE_PILLAR;

    switch (node->kind) {
    case NODE_GLOB:
    case NODE_RESOURCE:
    case NODE_MANAGER:
        node->text = text;
        return true;
    case NODE_REGEX:
        node->regex = regex_compile(parser->arena, text, 0, parser->err);
        return node->regex != NULL;
    case NODE_NETWORK:
        if (!network_parse(&node->network, text, parser->err))
            return false;
        note_top_key(parser->target, TARGET_GRAINS, addresses_grain(&node->network));
        return true;
    default:
        node->data = data_pattern_parse(parser->arena, text, delimiter, exact ? DATA_EXACT : matcher->syntax,
                                        parser->err);
        if (node->data)
            note_top_key(parser->target, node->kind == NODE_GRAINS ? TARGET_GRAINS : TARGET_PILLAR,
                         data_pattern_top_key(parser->arena, node->data));
        return node->data != NULL;
    }
}

static struct target_node *parse_matcher(struct target_parser *parser, const struct matcher *matcher,
                                         const struct value *expression, struct bytes delimiter)
{
    struct target_node *node = node_new(parser, matcher->kind);

    if (node->kind == NODE_LIST) {
        node->ids = read_ids(parser->arena, expression);
        if (!parser->negated)
            map_update(parser->target->listed, node->ids);
        return node;
    }
    if (expression->type == VALUE_LIST) {
        error_format(parser->err, "a %s target must be text, not a list", matcher->type);
        return NULL;
    }

    struct bytes text = bytes_of(value_str(parser->arena, expression));

    return parse_pattern(parser, node, matcher, text, delimiter) ? node : NULL;
}

/* G@os:Debian, or with a delimiter of its own G|@os|Debian. Any other word is a glob. */
static struct target_node *parse_word(struct target_parser *parser, const struct value *word)
{
    struct bytes text = word->text;

    for (const struct matcher *matcher = matchers; matcher < matchers + COUNT_OF(matchers); matcher++) {
        bool is_data = matcher->kind == NODE_GRAINS || matcher->kind == NODE_PILLAR;
        size_t sign = is_data && text.len > 3 && text.data[2] == '@' ? 2 : 1;

        if (text.len > 2 && matcher->letter == text.data[0] && text.data[sign] == '@')
            return parse_matcher(parser, matcher, value_string(parser->arena, bytes_from(text, sign + 1)),
                                 sign == 2 ? bytes_slice(text, 1, 2) : BYTES(":"));
    }
    if (text.len > 2 && bytes_starts_with(text, BYTES("R@"))) {
        error_format(parser->err, "the matcher %.2s is not supported", text.data);
        return NULL;
    }
    return parse_matcher(parser, &matchers[0], word, BYTES(":"));
}

static const struct value *next_word(const struct target_parser *parser)
{
    return parser->at < parser->words->count ? parser->words->items[parser->at] : NULL;
}

static bool accept_word(struct target_parser *parser, const char *word)
{
    bool found = value_is_text(next_word(parser), word);

    parser->at += found;
    return found;
}

static struct target_node *expected(struct target_parser *parser, const char *what)
{
    const struct value *word = next_word(parser);

    error_format(parser->err, "the compound target needs %s %s %s", what, word ? "before" : "at",
                 word ? value_repr(parser->arena, word) : "its end");
    return NULL;
}

static struct target_node *parse_chain(struct target_parser *parser, enum target_node_kind kind, int depth);

static struct target_node *parse_operand(struct target_parser *parser, int depth)
{
    const struct value *word = next_word(parser);

    if (depth > TARGET_MAX_DEPTH) {
        error_format(parser->err, "the compound target is nested more than %d deep", TARGET_MAX_DEPTH);
        return NULL;
    }
    if (accept_word(parser, "not")) {
        struct target_node *node = node_new(parser, NODE_NOT);

        parser->negated = !parser->negated;
        node->operands = parse_operand(parser, depth + 1);
        parser->negated = !parser->negated;
        return node->operands ? node : NULL;
    }
    if (accept_word(parser, "(")) {
        struct target_node *node = parse_chain(parser, NODE_ANY, depth + 1);

        return !node || accept_word(parser, ")") ? node : expected(parser, "')'");
    }
    if (!word || target_is_operator(word))
        return expected(parser, "something to match");
    parser->at++;
    return parse_word(parser, word);
}

/* "a not b" means "a and not b". */
static bool chain_goes_on(struct target_parser *parser, enum target_node_kind kind)
{
    if (kind == NODE_ANY)
        return accept_word(parser, "or");
    return accept_word(parser, "and") || value_is_text(next_word(parser), "not");
}

static struct target_node *parse_chain(struct target_parser *parser, enum target_node_kind kind, int depth)
{
    struct target_node *chain = node_new(parser, kind);
    struct target_node **last = &chain->operands;

    do {
        *last = kind == NODE_ANY ? parse_chain(parser, NODE_ALL, depth) : parse_operand(parser, depth);
        if (!*last)
            return NULL;
        last = &(*last)->next;
    } while (chain_goes_on(parser, kind));
    return chain;
}

static struct target_node *parse_compound(struct target_parser *parser, const struct target_source *source)
{
    parser->words = target_words(parser->arena, source, parser->err);

    struct target_node *root = parser->words ? parse_chain(parser, NODE_ANY, 0) : NULL;

    return root && next_word(parser) ? expected(parser, "'and' or 'or'") : root;
}

static struct target_node *parse_root(struct target_parser *parser, const struct target_source *source)
{
    const char *delimiter = source->delimiter && *source->delimiter ? source->delimiter : ":";

    if (!source->expression || source->expression->type == VALUE_MAP ||
        bytes_has_nul(value_content(source->expression))) {
        error_format(parser->err, "a target must be text or a list");
        return NULL;
    }
    parser->exact_pillar = strcmp(source->type, "compound_pillar_exact") == 0;
    if (parser->exact_pillar || strcmp(source->type, "compound") == 0 ||
        strcmp(source->type, "nodegroup") == 0)
        return parse_compound(parser, source);
    for (size_t i = 0; i < COUNT_OF(matchers); i++) {
        if (strcmp(matchers[i].type, source->type) == 0)
            return parse_matcher(parser, &matchers[i], source->expression,
                                 bytes_of(arena_copy(parser->arena, bytes_of(delimiter))));
    }
    error_format(parser->err, "the target type '%s' is not supported", source->type);
    return NULL;
}

struct target *target_parse(struct arena *arena, const struct target_source *source, struct error *err)
{
    struct target *target = arena_alloc(arena, sizeof *target);
    struct target_parser parser = {.arena = arena, .target = target, .err = err};

    target->listed = value_map(arena);
    target->top_keys[TARGET_GRAINS] = value_list(arena);
    target->top_keys[TARGET_PILLAR] = value_list(arena);
    target->root = parse_root(&parser, source);
    return target->root ? target : NULL;
}

static bool in_network(const struct network *network, const struct value *grains)
{
    const struct value *addresses = map_get(grains, addresses_grain(network));

    for (size_t i = 0; value_is(addresses, VALUE_LIST) && i < addresses->count; i++) {
        if (network_contains(network, value_content(addresses->items[i])))
            return true;
    }
    return network_contains(network, value_content(addresses));
}

/* TYPE, or TYPE:ID. */
static bool is_resource(struct bytes wanted, const struct target_subject *subject)
{
    struct bytes type;
    struct bytes id;
    bool has_id = bytes_cut(wanted, BYTES(":"), &type, &id) && id.len;

    return subject->resource_type && bytes_is(type, subject->resource_type) &&
           (!has_id || bytes_is(id, subject->id));
}

/* In this order, so that `not` is a subtraction. */
enum truth {
    TRUTH_NO,
    TRUTH_UNKNOWN,
    TRUTH_YES,
};

static bool matcher_matches(const struct target_node *node, const struct target_subject *subject)
{
    switch (node->kind) {
    case NODE_GLOB:
        return glob_matches(node->text, bytes_of(subject->id));
    case NODE_LIST:
        return map_get(node->ids, subject->id) != NULL;
    case NODE_REGEX:
        return regex_test(node->regex, bytes_of(subject->id), REGEX_AT_START);
    case NODE_NETWORK:
        return in_network(&node->network, subject->grains);
    case NODE_RESOURCE:
        return is_resource(node->text, subject);
    case NODE_MANAGER:
        return bytes_is(node->text, subject->manager ? subject->manager : subject->id);
    default:
        return data_pattern_matches(node->data,
                                    node->kind == NODE_GRAINS ? subject->grains : subject->pillar);
    }
}

static enum truth node_matches(const struct target_node *node, const struct target_subject *subject)
{
    if (node->kind == NODE_NOT)
        return TRUTH_YES - node_matches(node->operands, subject);
    if (node->kind == NODE_PILLAR && subject->pillar_is_unknown)
        return TRUTH_UNKNOWN;
    if (node->kind != NODE_ANY && node->kind != NODE_ALL)
        return matcher_matches(node, subject) ? TRUTH_YES : TRUTH_NO;

    enum truth decisive = node->kind == NODE_ANY ? TRUTH_YES : TRUTH_NO;
    enum truth result = TRUTH_YES - decisive;

    for (const struct target_node *operand = node->operands; operand && result != decisive;
         operand = operand->next) {
        enum truth truth = node_matches(operand, subject);

        if (truth == decisive || truth == TRUTH_UNKNOWN)
            result = truth;
    }
    return result;
}

bool target_matches(const struct target *target, const struct target_subject *subject)
{
    return node_matches(target->root, subject) == TRUTH_YES;
}

bool target_needs_grains(const struct target *target)
{
    return !target->top_keys[TARGET_GRAINS] || target->top_keys[TARGET_GRAINS]->count;
}

bool target_needs_pillar(const struct target *target)
{
    return !target->top_keys[TARGET_PILLAR] || target->top_keys[TARGET_PILLAR]->count;
}

bool target_needs_data(const struct target *target)
{
    return target_needs_grains(target) || target_needs_pillar(target);
}

const struct value *target_top_keys(const struct target *target, enum target_data data)
{
    return target->top_keys[data];
}

struct value *target_listed_ids(struct arena *arena, const struct target *target)
{
    return value_copy(arena, map_keys(arena, target->listed));
}

char target_type_letter(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(matchers); i++) {
        if (strcmp(matchers[i].type, type) == 0)
            return matchers[i].letter;
    }
    return 0;
}
