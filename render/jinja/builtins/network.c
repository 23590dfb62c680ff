/* Salt's filters for IP addresses. */
#include "render/jinja/builtins/tables.h"

#include <arpa/inet.h>

#include "common/target/network.h"
#include "render/jinja/iterator.h"
#include "render/jinja/number.h"

enum {
    MOST_HOST_BITS = 20,
    MAC_SIZE = 6,
};

/* An address, which may have a prefix and bits set beyond it. */
struct interface {
    struct network network;
    size_t size; /* of the address, in bytes */
    int prefix;
    bool has_prefix;
};

#define SITE_LOCAL "fec0::/10"

/* What the argument `options` can ask for. */
static const struct {
    const char *name;
    const char *networks;
    bool outside;
} scopes[] = {
    {"global", NETWORKS_PRIVATE, true},
    {"public", NETWORKS_PRIVATE, true},
    {"private", NETWORKS_PRIVATE},
    {"link-local", NETWORKS_LINK_LOCAL},
    {"link_local", NETWORKS_LINK_LOCAL},
    {"linklocal", NETWORKS_LINK_LOCAL},
    {"ll", NETWORKS_LINK_LOCAL},
    {"loopback", NETWORKS_LOOPBACK},
    {"lo", NETWORKS_LOOPBACK},
    {"site-local", SITE_LOCAL},
    {"site_local", SITE_LOCAL},
    {"sl", SITE_LOCAL},
    {"multicast", "224.0.0.0/4 ff00::/8"},
    {"reserved", "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9"},
    {"unspecified", "0.0.0.0 ::"},
};

typedef struct value *describer(const struct use *use, struct interface *interface);

static bool parse(const struct value *text, struct interface *interface)
{
    struct error unread;

    *interface = (struct interface){.has_prefix = bytes_has_any(value_content(text), "/")};
    if (!network_parse_interface(&interface->network, value_content(text), &unread))
        return false;
    interface->size = network_size(&interface->network);
    interface->prefix = network_prefix(&interface->network);
    return true;
}

static struct value *address_of(struct arena *arena, const struct interface *interface)
{
    return value_text(arena, network_text(arena, interface->network.family, interface->network.address));
}

static bool meets_options(struct bytes address, struct bytes options)
{
    for (struct bytes option; options.len;) {
        bytes_cut(options, BYTES(","), &option, &options);
        for (size_t i = 0; i < COUNT_OF(scopes); i++) {
            if (bytes_is(bytes_trim(option), scopes[i].name) &&
                network_list_contains(scopes[i].networks, address) == scopes[i].outside)
                return false;
        }
    }
    return true;
}

/* `family` may be AF_UNSPEC. */
static bool accepts(const struct use *use, const struct value *text, int family, struct interface *interface)
{
    return parse(text, interface) && (family == AF_UNSPEC || family == interface->network.family) &&
           meets_options(address_of(use->arena, interface)->text, use_text(use, "options"));
}

static struct value *filter_is_ip(const struct use *use)
{
    struct interface interface;

    return value_bool(accepts(use, use->subject, use->variant, &interface));
}

static bool describe_family(const struct use *use, const struct value *items, int family, describer *describe,
                            struct value *out)
{
    for (size_t i = 0; i < items->count; i++) {
        struct interface interface;

        if (!accepts(use, items->items[i], family, &interface))
            continue;

        const struct value *described = describe(use, &interface);

        if (!described)
            return false;
        list_append(out, described);
    }
    return true;
}

/* One address or None; or of a list, those that are accepted, IPv4 first. */
static struct value *describe_each(const struct use *use, int family, describer *describe)
{
    struct value *out = value_list(use->arena);
    struct interface interface;

    if (use->subject->type != VALUE_LIST && !generator_is(use->subject))
        return accepts(use, use->subject, family, &interface) ? describe(use, &interface) : value_null();

    const struct value *items = iterator_items(use->render, use->subject);

    if (!items || (family != AF_INET6 && !describe_family(use, items, AF_INET, describe, out)) ||
        (family != AF_INET && !describe_family(use, items, AF_INET6, describe, out)))
        return NULL;
    return out;
}

static struct value *with_prefix(const struct use *use, struct interface *interface)
{
    return value_printf(use->arena, "%s/%d", address_of(use->arena, interface)->text.data, interface->prefix);
}

static struct value *as_written(const struct use *use, struct interface *interface)
{
    return interface->has_prefix ? with_prefix(use, interface) : address_of(use->arena, interface);
}

static int host_bits(const struct interface *interface)
{
    return (int)interface->size * 8 - interface->prefix;
}

static struct value *size_of(const struct use *use, struct interface *interface)
{
    return number_apply(use->render, OPERATOR_POWER, value_int(use->arena, 2),
                        value_int(use->arena, host_bits(interface)));
}

/*
 * Unless there are two at most, without the network's own address, and for IPv4 without the broadcast
 * address.
 */
static struct value *hosts_of(const struct use *use, struct interface *interface)
{
    if (host_bits(interface) > MOST_HOST_BITS)
        return use_fail(use, "the network has more than 2**%d addresses", MOST_HOST_BITS);

    struct value *hosts = value_list(use->arena);
    struct network *network = &interface->network;
    uint32_t count = (uint32_t)1 << host_bits(interface);
    uint32_t ends = count > 2;

    for (uint32_t host = ends; host < count - (network->family == AF_INET ? ends : 0); host++) {
        for (size_t i = interface->size - sizeof host; i < interface->size; i++)
            network->address[i] = (network->address[i] & network->mask[i]) |
                                  (unsigned char)(host >> 8 * (interface->size - 1 - i));
        list_append(hosts, address_of(use->arena, interface));
    }
    return render_step(use->render) ? hosts : NULL;
}

static struct value *filter_addresses(const struct use *use)
{
    return describe_each(use, use->variant, as_written);
}

static struct value *describe_by_version(const struct use *use, describer *describe)
{
    double version = value_number(use_value(use, "version"), 0);
    struct value *result = describe_each(use,
                                         version == 4   ? AF_INET
                                         : version == 6 ? AF_INET6
                                                        : AF_UNSPEC,
                                         describe);

    return value_is(result, VALUE_LIST) && !result->count ? value_null() : result;
}

static struct value *filter_ip_host(const struct use *use)
{
    return describe_by_version(use, with_prefix);
}

static struct value *filter_network_hosts(const struct use *use)
{
    return describe_by_version(use, hosts_of);
}

static struct value *filter_network_size(const struct use *use)
{
    return describe_by_version(use, size_of);
}

static struct value *wrapped(struct arena *arena, struct value *text)
{
    struct interface interface;

    if (!parse(text, &interface) || interface.network.family != AF_INET6)
        return text;
    return value_printf(arena, "[%s]", address_of(arena, &interface)->text.data);
}

static struct value *filter_ipwrap(const struct use *use)
{
    if (use->subject->type != VALUE_LIST)
        return wrapped(use->arena, use->subject);

    struct value *list = value_list(use->arena);

    for (size_t i = 0; i < use->subject->count; i++)
        list_append(list, wrapped(use->arena, use->subject->items[i]));
    return list;
}

static struct value *within_networks(const struct use *use, struct value *addresses)
{
    const struct value *networks = use_value(use, "networks");
    struct value *kept = value_list(use->arena);
    struct network network;

    addresses = iterator_items(use->render, addresses);
    for (size_t i = 0; addresses && i < addresses->count; i++) {
        for (size_t j = 0; j < networks->count; j++) {
            if (!render_step(use->render) ||
                !network_parse(&network, value_content(networks->items[j]), use->render->err))
                return NULL;
            if (network_contains(&network, value_content(addresses->items[i])))
                list_append(kept, addresses->items[i]);
        }
    }
    return addresses ? kept : NULL;
}

static struct value *filter_by_networks(const struct use *use)
{
    if (value_is_none(use_value(use, "networks")))
        return use->subject;
    if (use->subject->type != VALUE_MAP)
        return within_networks(use, use->subject);

    struct value *by_interface = value_map(use->arena);

    for (size_t i = 0; i < use->subject->count; i++) {
        const struct value *kept = within_networks(use, use->subject->entries[i].value);

        if (!kept)
            return NULL;
        map_put(by_interface, use->subject->entries[i].key, kept);
    }
    return by_interface;
}

static struct value *filter_mac_str_to_bytes(const struct use *use)
{
    struct bytes text = use->subject->text;
    size_t stride = text.len == 2 * (size_t)MAC_SIZE ? 2 : 3;
    char raw[MAC_SIZE];

    for (size_t i = 0; i < MAC_SIZE; i++) {
        const struct value *byte =
            number_parse_int(use->arena, bytes_slice(text, i * stride, i * stride + 2), 16);

        if (!byte || text.len != (MAC_SIZE - 1) * stride + 2)
            return use_fail(use, "its input is not a MAC address");
        raw[i] = (char)byte->integer;
    }
    return value_bytes(use->arena, (struct bytes){raw, sizeof raw});
}

#define OPTIONS                                                                                              \
    {                                                                                                        \
        "options", TAKES_TEXT, OR_NONE                                                                       \
    }
#define VERSION                                                                                              \
    {                                                                                                        \
        "version", TAKES_INT, OR_NONE                                                                        \
    }

const struct builtin network_filters[] = {
    {"is_ip", filter_is_ip, TAKES_DEFINED, WITH(OPTIONS), AF_UNSPEC},
    {"is_ipv4", filter_is_ip, TAKES_DEFINED, WITH(OPTIONS), AF_INET},
    {"is_ipv6", filter_is_ip, TAKES_DEFINED, WITH(OPTIONS), AF_INET6},
    {"ipaddr", filter_addresses, TAKES_DEFINED, WITH(OPTIONS), AF_UNSPEC},
    {"ipv4", filter_addresses, TAKES_DEFINED, WITH(OPTIONS), AF_INET},
    {"ipv6", filter_addresses, TAKES_DEFINED, WITH(OPTIONS), AF_INET6},
    {"ip_host", filter_ip_host, TAKES_DEFINED, WITH(OPTIONS, VERSION)},
    {"network_hosts", filter_network_hosts, TAKES_DEFINED, WITH(OPTIONS, VERSION)},
    {"network_size", filter_network_size, TAKES_DEFINED, WITH(OPTIONS, VERSION)},
    {"ipwrap", filter_ipwrap, TAKES_DEFINED},
    {"filter_by_networks", filter_by_networks, TAKES_DEFINED, WITH({"networks", TAKES_ITEMS, OR_NONE})},
    {"mac_str_to_bytes", filter_mac_str_to_bytes, TAKES_TEXT},
    {0},
};
