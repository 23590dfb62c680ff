/* The network functions about interfaces and their addresses. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <stdlib.h>

#include "common/base/file.h"
#include "common/pattern/glob.h"
#include "common/target/network.h"
#include "common/value/strlist.h"
#include "modules/exec/network/network.h"

const int NETWORK_IP4 = AF_INET;
const int NETWORK_IP6 = AF_INET6;

static const void *raw_of(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return &((const struct sockaddr_in *)address)->sin_addr;
    return &((const struct sockaddr_in6 *)address)->sin6_addr;
}

static struct network network_of(const struct ifaddrs *entry)
{
    struct network network = {entry->ifa_addr->sa_family};

    memcpy(network.address, raw_of(entry->ifa_addr), network_size(&network));
    memcpy(network.mask, raw_of(entry->ifa_netmask), network_size(&network));
    return network;
}

static void describe_link(struct value *interface, const struct ifaddrs *entry)
{
    struct arena *arena = interface->arena;
    const struct sockaddr_ll *link = (const struct sockaddr_ll *)entry->ifa_addr;
    struct buffer text = {0};
    struct bytes lower;
    struct error unread;
    char name[IF_NAMESIZE];

    for (size_t i = 0; i < link->sll_halen && i < sizeof link->sll_addr; i++)
        buffer_printf(&text, "%s%02x", i ? ":" : "", link->sll_addr[i]);
    map_set(interface, "hwaddr", value_from_buffer(arena, &text));
    if (!file_read(arena, arena_printf(arena, "/sys/class/net/%s/iflink", entry->ifa_name), &lower, &unread))
        return;

    long parent = strtol(lower.data, NULL, 10);

    if (parent != link->sll_ifindex)
        map_set_text(interface, "parent",
                     !parent                                  ? "NONE"
                     : if_indextoname((unsigned)parent, name) ? name
                                                              : arena_printf(arena, "if%ld", parent));
}

/* The kernel calls an address secondary if an earlier one has the same network. */
static bool is_secondary(const struct value *primaries, struct network network, const char *netmask)
{
    network_mask_off(&network);
    for (size_t i = 0; primaries && i < primaries->count; i++) {
        if (value_is_text(map_get(primaries->items[i], "netmask"), netmask) &&
            network_contains(&network, map_get(primaries->items[i], "address")->text))
            return true;
    }
    return false;
}

/* Without a broadcast address, glibc gives the interface's own. */
static void describe_ip4(struct value *interface, const struct ifaddrs *entry)
{
    struct arena *arena = interface->arena;
    struct network network = network_of(entry);
    struct value *address = value_map(arena);
    const char *netmask = network_text(arena, AF_INET, network.mask);
    bool broadcasts = (entry->ifa_flags & IFF_BROADCAST) && entry->ifa_broadaddr &&
                      memcmp(raw_of(entry->ifa_broadaddr), network.address, network_size(&network)) != 0;
    bool secondary = is_secondary(map_get(interface, "inet"), network, netmask);

    if (secondary)
        map_set_text(address, "type", "inet");
    map_set_text(address, "address", network_text(arena, AF_INET, network.address));
    map_set_text(address, "netmask", netmask);
    map_set(address, "broadcast",
            broadcasts ? value_text(arena, network_text(arena, AF_INET, raw_of(entry->ifa_broadaddr)))
                       : value_null());
    map_set_text(address, "label", entry->ifa_name);
    list_append(list_within(interface, secondary ? "secondary" : "inet"), address);
}

static void describe_ip6(struct value *interface, const struct ifaddrs *entry)
{
    struct arena *arena = interface->arena;
    struct network network = network_of(entry);
    struct value *address = value_map(arena);
    const struct in6_addr *raw = raw_of(entry->ifa_addr);

    map_set_text(address, "address", network_text(arena, AF_INET6, raw));
    map_set(address, "prefixlen", value_printf(arena, "%d", network_prefix(&network)));
    map_set_text(address, "scope",
                 IN6_IS_ADDR_LOOPBACK(raw)    ? "host"
                 : IN6_IS_ADDR_LINKLOCAL(raw) ? "link"
                 : IN6_IS_ADDR_SITELOCAL(raw) ? "site"
                                              : "global");
    list_append(list_within(interface, "inet6"), address);
}

struct value *network_interfaces(struct call *call)
{
    struct value *interfaces = value_map(call->arena);
    struct ifaddrs *first;

    if (getifaddrs(&first) == -1) {
        error_format_errno(call->err, "cannot list the interfaces");
        return NULL;
    }
    for (const struct ifaddrs *entry = first; entry; entry = entry->ifa_next) {
        /* eth0:1 is a label on an address of eth0. */
        struct value *interface = map_within(interfaces, str_before(call->arena, entry->ifa_name, ":"));
        int family = entry->ifa_addr ? entry->ifa_addr->sa_family : AF_UNSPEC;

        map_set(interface, "up", value_bool(entry->ifa_flags & IFF_UP));
        if (family == AF_PACKET)
            describe_link(interface, entry);
        else if (family == AF_INET)
            describe_ip4(interface, entry);
        else if (family == AF_INET6)
            describe_ip6(interface, entry);
    }
    freeifaddrs(first);
    return interfaces;
}

/* Templates get the error as the result, as in Salt, so that a template for another machine still renders. */
static struct value *field_of_named(struct call *call, const char *key)
{
    const struct value *interfaces = network_interfaces(call);
    const struct value *interface = map_get(interfaces, call_cstring(call, "iface"));

    if (!interfaces)
        return NULL;
    if (interface)
        return map_get(interface, key) ? map_get(interface, key) : value_text(call->arena, "");
    call->retcode = 1;
    return value_printf(call->arena, "There is no interface \"%s\", only \"%s\"", call_cstring(call, "iface"),
                        strlist_join(map_keys(call->arena, interfaces), "\", \""));
}

struct value *network_hw_addr(struct call *call)
{
    return field_of_named(call, "hwaddr");
}

struct value *network_interface(struct call *call)
{
    return field_of_named(call, "inet");
}

struct value *network_interface_ip(struct call *call)
{
    struct value *addresses = field_of_named(call, "inet");

    return value_is(addresses, VALUE_LIST) ? map_get(addresses->items[0], "address") : addresses;
}

static bool matches_any(const struct value *globs, const char *name)
{
    for (size_t i = 0; i < globs->count; i++) {
        if (glob_matches(bytes_of(strlist_at(globs, i)), bytes_of(name)))
            return true;
    }
    return !globs->count;
}

/* As network.interfaces describes them, of the interfaces that match; or of all, without globs. */
static struct value *addresses_of(struct call *call, int family, const struct value *globs)
{
    struct value *interfaces = network_interfaces(call);
    struct value *addresses = value_list(call->arena);

    for (size_t i = 0; interfaces && i < interfaces->count; i++) {
        if (!matches_any(globs, map_key_text(interfaces, i)))
            continue;
        list_extend(addresses,
                    list_within(interfaces->entries[i].value, family == AF_INET ? "inet" : "inet6"));
        if (family == AF_INET)
            list_extend(addresses, list_within(interfaces->entries[i].value, "secondary"));
    }
    return interfaces ? addresses : NULL;
}

struct value *network_ifacestartswith(struct call *call)
{
    const struct value *addresses = addresses_of(call, AF_INET, value_list(call->arena));
    struct value *labels = value_list(call->arena);

    for (size_t i = 0; addresses && i < addresses->count; i++) {
        if (str_starts(map_cstring(addresses->items[i], "address"), call_cstring(call, "cidr")))
            list_append(labels, map_get(addresses->items[i], "label"));
    }
    return addresses ? labels : NULL;
}

enum address_form {
    LIST_ADDRESSES,
    LIST_NETWORKS,
};

/* Without repeats, in the order of the numbers. */
static struct value *list_sorted(struct call *call, const char *parameter, bool with_loopback,
                                 enum address_form what)
{
    struct arena *arena = call->arena;
    const struct value *addresses = addresses_of(call, *(const int *)call->function->data,
                                                 strlist_from(arena, call_names(call, parameter)));
    struct value *texts = value_map(arena);
    struct value *sorted = value_list(arena);

    for (size_t i = 0; addresses && i < addresses->count; i++) {
        const char *address = map_cstring(addresses->items[i], "address");
        const char *netmask = map_cstring(addresses->items[i], "netmask");
        const char *mask = netmask ? netmask : map_cstring(addresses->items[i], "prefixlen");
        struct network network;

        if (!network_parse_interface(
                &network,
                bytes_of(what == LIST_NETWORKS ? arena_printf(arena, "%s/%s", address, mask) : address),
                call->err))
            return NULL;
        network_mask_off(&network);
        if (with_loopback || !network_list_contains(NETWORKS_LOOPBACK, bytes_of(address)))
            map_put(texts, value_bytes(arena, (struct bytes){(const char *)&network, sizeof network}),
                    value_text(arena, what == LIST_NETWORKS ? network_cidr(arena, &network) : address));
    }
    texts = map_sorted(arena, texts);
    for (size_t i = 0; i < texts->count; i++)
        list_append(sorted, texts->entries[i].value);
    return addresses ? sorted : NULL;
}

struct value *network_ip_addrs(struct call *call)
{
    const struct value *all =
        list_sorted(call, "interface", call_bool(call, "include_loopback"), LIST_ADDRESSES);
    const char *cidr = call_cstring(call, "cidr");
    const char *type = call_cstring(call, "type");
    struct value *kept = value_list(call->arena);
    struct network network;

    if (!all || (cidr && !network_parse(&network, bytes_of(cidr), call->err)))
        return NULL;
    if (type && !str_is(type, "public") && !str_is(type, "private"))
        return call_refuse(call, "type must be public or private, not %s", type);
    for (size_t i = 0; i < all->count; i++) {
        struct bytes address = all->items[i]->text;

        if ((!cidr || network_contains(&network, address)) &&
            (!type || network_list_contains(NETWORKS_PRIVATE, address) == str_is(type, "private")))
            list_append(kept, all->items[i]);
    }
    return kept;
}

struct value *network_ip_networks(struct call *call)
{
    return list_sorted(call, "interface", call_bool(call, "include_loopback"), LIST_NETWORKS);
}

struct value *network_subnets(struct call *call)
{
    return list_sorted(call, "interfaces", false, LIST_NETWORKS);
}

struct value *network_in_subnet(struct call *call)
{
    struct network network;
    const struct value *addresses = network_parse(&network, call_bytes(call, "cidr"), call->err)
                                        ? addresses_of(call, network.family, value_list(call->arena))
                                        : NULL;

    for (size_t i = 0; addresses && i < addresses->count; i++) {
        struct bytes address = map_get(addresses->items[i], "address")->text;

        if (network_contains(&network, address) && !network_list_contains(NETWORKS_LOOPBACK, address))
            return value_bool(true);
    }
    return addresses ? value_bool(false) : NULL;
}
