#include "tests/unit/sample.h"

#include "common/target/target.h"

#define GRAINS "{role: web, os: Red Hat, site: {rack: a1}, ipv4: [127.0.0.1, 10.1.2.3], ipv6: ['fe80::1']}"
#define NODEGROUPS                                                                                           \
    "{fronts: 'G@role:web or db9', pair: [web1, db1], numbered: 'web[0-9]+', rest: not N@fronts, loop: "     \
    "N@loop, spaced: ['G@os:Red Hat']}"

static struct target_source source_of(struct arena *arena, const char *type, const char *expression)
{
    return (struct target_source){type, value_text(arena, expression),
                                  .nodegroups = sample_yaml(arena, NODEGROUPS)};
}

static struct target *parse(struct arena *arena, const char *type, const char *expression, struct error *err)
{
    struct target_source source = source_of(arena, type, expression);

    return target_parse(arena, &source, err);
}

static void each_matcher_takes_and_leaves(void **state)
{
    static const char *const cases[][3] = {
        {"glob", "w?b[!2]", "WEB1"},
        {"list", "db1,web1", "web,1"},
        {"pcre", "w.b", "eb1"},
        {"grain", "site:rack:A*", "site:rack:a"},
        {"grain_pcre", "role:(?:W\\Sb)", "role:eb"},
        {"pillar", "plan:g*", "role:web"},
        {"pillar_pcre", "plan:go", "plan:old"},
        {"pillar_exact", "plan:gold", "plan:g*"},
        {"ipcidr", "10.0.0.0/9", "10.128.0.0/9"},
        {"ipcidr", "10.1.0.0/255.255.0.0", "10.1.2.4"},
        {"ipcidr", "fe80::/10", "::/128"},
        {"nodegroup", "pair", "rest"},
        {"nodegroup", "numbered", "rest"},
        {"compound", "web1 or db1 and db2", "( web1 or db1 ) and db2"},
        {"compound", "web* not db*", "not web* or not not db*"},
        {"compound", "G|@site|rack|a1 and N@spaced", "N@fronts and db9"},
        {"compound_pillar_exact", "I@plan:gold", "I@plan:g* or J@plan:g"},
    };
    struct target_subject subject = {"web1", sample_yaml(*state, GRAINS), sample_yaml(*state, "plan: gold")};
    struct error err;

    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const char *expression = cases[i / 2][1 + i % 2];
        const struct target *target = parse(*state, cases[i / 2][0], expression, &err);

        if (!target || target_matches(target, &subject) == i % 2)
            fail_msg("%s: %s", expression, target ? "the wrong answer" : err.text);
    }
}

static void a_malformed_target_is_refused(void **state)
{
    static const char *const cases[][3] = {
        {"compound", "", "something to match at its end"},
        {"compound", "a and", "something to match at its end"},
        {"compound", "( or a )", "something to match before 'or'"},
        {"compound", "( a", "')' at its end"},
        {"compound", "a b", "'and' or 'or' before 'b'"},
        {"compound", "not N@absent", "'absent' is not defined"},
        {"compound", "not G@role", "a key and a value"},
        {"compound", "R@%cluster", "R@ is not supported"},
        {"nodegroup", "loop", "includes itself"},
        {"pcre", "(", "invalid regular expression"},
        {"grain_pcre", "role:(", "invalid regular expression"},
        {"ipcidr", "10.0.0.1/8", "host bits"},
        {"ipcidr", "10.0.0.0/33", "not an IP address"},
        {"range", "a", "not supported"},
    };
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(parse(*state, cases[i][0], cases[i][1], &err));
        sample_assert_contains(err.text, cases[i][2]);
    }
    assert_null(parse(*state, "compound", sample_nested(*state, "( not ", "a", " )", 10000).data, &err));
    sample_assert_contains(err.text, "nested more than 64");
}

static void a_target_says_what_it_needs(void **state)
{
    struct error err;
    const struct target *target = parse(*state, "compound", "N@pair and not L@db1,db2 or S@::1", &err);

    assert_true(target_needs_grains(target));
    assert_false(target_needs_pillar(target));
    sample_assert_repr(target_listed_ids(*state, target), "['web1', 'db1']");
    assert_false(target_matches(target, &(struct target_subject){"other"}));
}

static void node_groups_are_written_out(void **state)
{
    struct target_source nested = source_of(*state, "nodegroup", "rest");
    struct target_source spaced = source_of(*state, "compound", "N@spaced");
    struct error err;

    sample_assert_repr(target_expand_nodegroups(*state, &nested, &err), "'( not ( G@role:web or db9 ) )'");
    sample_assert_repr(target_expand_nodegroups(*state, &spaced, &err), "['(', 'G@os:Red Hat', ')']");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(each_matcher_takes_and_leaves),
        SAMPLE_TEST(a_malformed_target_is_refused),
        SAMPLE_TEST(a_target_says_what_it_needs),
        SAMPLE_TEST(node_groups_are_written_out),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
