/* Targets of every type, parsed and matched. */
#include "common/target/target.h"
#include "tests/fuzz/fuzz.h"

static const struct {
    const char *type;
    const char *example;
} types[] = {
    {"compound", "( web* or E@^db\\d+ ) and not G@os:Deb* and N@all or S@10.0.0.0/8 and I|@a|b and L@a,b"},
    {"compound", "P@os:(Deb|Ub) and J@a:. or T@ssh:box and M@web1"},
    {"glob", "w[!a-d]b?*"},
    {"pcre", "(?i)web(?P<n>\\d)\\Z"},
    {"list", "web1,web2"},
    {"grain", "disks:0:name:sd*"},
    {"grain_pcre", "os:^Deb"},
    {"pillar", "a:b"},
    {"ipcidr", "fe80::/10"},
    {"nodegroup", "all"},
};

static bool run(struct arena *arena, struct bytes input)
{
    const char *type = types[fuzz_take_choice(&input, COUNT_OF(types))].type;
    struct target_source source = {type, value_string(arena, input),
                                   .nodegroups =
                                       fuzz_yaml(arena, "{all: 'N@web or db*', web: [web1], loop: N@loop}")};
    struct target_subject subject = {
        "web1", fuzz_yaml(arena, "{os: Debian, ipv4: [10.0.0.1], ipv6: ['fe80::1'], disks: [{name: sda}]}"),
        fuzz_yaml(arena, "{a: {b: [1, ~]}}")};
    struct error err;
    const struct target *target = target_parse(arena, &source, &err);

    target_expand_nodegroups(arena, &source, &err);
    if (!target)
        return false;

    bool matches = target_matches(target, &subject);

    /* The master leaves out the data that a target says that it does not need. */
    if (!target_needs_grains(target))
        subject.grains = NULL;
    if (!target_needs_pillar(target))
        subject.pillar = NULL;
    FUZZ_REQUIRE(target_matches(target, &subject) == matches);
    target_listed_ids(arena, target);
    return true;
}

static void seed(struct value *seeds)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        fuzz_add_seed(seeds, i, bytes_of(types[i].example));
}

const struct fuzz_target targets_target = {"targets", seed, run};
