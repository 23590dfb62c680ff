/* Core grains: interfaces, default routes, and the resolver's settings. */
#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/route.h>
#include <netpacket/packet.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/target/network.h"
#include "modules/grains/detect.h"

#define RESOLVED_CONF "/run/systemd/resolve/resolv.conf"

enum {
    ROUTE_COLUMNS = 10, /* both of the kernel's tables have at least these */
};

static struct value *new_map(const struct probe *probe, const char *grain)
{
    map_set(probe->grains, grain, value_map(probe->arena));
    return map_get(probe->grains, grain);
}

static struct value *list_at(struct value *map, const char *key)
{
    if (!map_get(map, key))
        map_set(map, key, value_list(map->arena));
    return map_get(map, key);
}

static void add_hardware_address(struct value *addresses, const char *name, const struct sockaddr_ll *link)
{
    struct buffer text = {0};

    for (size_t i = 0; i < MIN(link->sll_halen, sizeof link->sll_addr); i++)
        buffer_printf(&text, "%s%02x", i ? ":" : "", link->sll_addr[i]);
    map_set(addresses, name, value_from_buffer(addresses->arena, &text));
}

static struct bytes raw_address(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return (struct bytes){(const char *)&((const struct sockaddr_in *)address)->sin_addr, 4};
    return (struct bytes){(const char *)&((const struct sockaddr_in6 *)address)->sin6_addr, 16};
}

/* Sets `by_interface_grain`, and `all_grain` in the order of the addresses as numbers. */
static void detect_family(const struct probe *probe, const struct ifaddrs *first, int family,
                          const char *by_interface_grain, const char *all_grain)
{
    struct arena *arena = probe->arena;
    struct value *by_interface = new_map(probe, by_interface_grain);
    struct value *texts = value_map(arena);

    for (const struct ifaddrs *each = first; each; each = each->ifa_next) {
        /* eth0:1 is a label on an address of eth0. */
        const char *name = arena_copy(arena, (struct bytes){each->ifa_name, strcspn(each->ifa_name, ":")});
        struct value *own = list_at(by_interface, name);
        struct value *of_both = list_at(map_get(probe->grains, "ip_interfaces"), name);

        if (!each->ifa_addr || each->ifa_addr->sa_family != family)
            continue;

        struct bytes raw = raw_address(each->ifa_addr);
        const struct value *text = value_text(arena, network_text(arena, family, raw.data));

        list_append(own, text);
        list_append(of_both, text);
        map_put(texts, value_bytes(arena, raw), text);
    }

    const struct value *sorted = map_sorted(arena, texts);
    struct value *all = list_at(probe->grains, all_grain);

    for (size_t i = 0; i < sorted->count; i++)
        list_append(all, sorted->entries[i].value);
}

void detect_interfaces(const struct probe *probe)
{
    struct value *hardware = new_map(probe, "hwaddr_interfaces");
    struct ifaddrs *first = NULL;

    if (getifaddrs(&first) == -1)
        first = NULL;
    for (const struct ifaddrs *each = first; each; each = each->ifa_next) {
        if (each->ifa_addr && each->ifa_addr->sa_family == AF_PACKET)
            add_hardware_address(hardware, each->ifa_name, (const struct sockaddr_ll *)each->ifa_addr);
    }
    new_map(probe, "ip_interfaces");
    detect_family(probe, first, AF_INET, "ip4_interfaces", "ipv4");
    detect_family(probe, first, AF_INET6, "ip6_interfaces", "ipv6");
    freeifaddrs(first);
}

/* Where a route's fields are in the kernel's table for one family. */
struct route_table {
    const char *path;
    int family;
    size_t mask;
    size_t gateway;
    size_t flags;
};

static bool is_default_route(const struct route_table *table, const struct value *columns)
{
    return columns->count >= ROUTE_COLUMNS &&
           strspn(columns->items[table->mask]->text.data, "0") == columns->items[table->mask]->text.len;
}

/* IPv4 is one number in the machine's byte order; IPv6 is two digits for each byte. */
static struct value *gateway_text(struct arena *arena, int family, struct bytes hex)
{
    uint32_t ip4 = (uint32_t)strtoul(hex.data, NULL, 16);
    unsigned char ip6[16];

    for (size_t i = 0; i < sizeof ip6; i++)
        ip6[i] = (unsigned char)strtoul(arena_copy(arena, bytes_slice(hex, 2 * i, 2 * i + 2)), NULL, 16);
    return value_text(arena, network_text(arena, family, family == AF_INET ? (void *)&ip4 : ip6));
}

/* The gateway's address; True for a default route without one; False without a default route. */
static struct value *default_gateway(const struct probe *probe, const struct route_table *table)
{
    const struct value *lines = probe_split(probe, probe_read(probe, table->path), "\n");

    for (size_t i = 0; i < lines->count; i++) {
        const struct value *columns = probe_split(probe, lines->items[i]->text.data, " \t");
        unsigned long flags =
            is_default_route(table, columns) ? strtoul(columns->items[table->flags]->text.data, NULL, 16) : 0;

        if (!(flags & RTF_UP) || (flags & RTF_REJECT))
            continue;
        if (!(flags & RTF_GATEWAY))
            return value_bool(true);
        return gateway_text(probe->arena, table->family, columns->items[table->gateway]->text);
    }
    return value_bool(false);
}

void detect_routes(const struct probe *probe)
{
    static const struct route_table ip4 = {"/proc/net/route", AF_INET, .mask = 7, .gateway = 2, .flags = 3};
    static const struct route_table ip6 = {"/proc/net/ipv6_route", AF_INET6, .mask = 1, .gateway = 4,
                                           .flags = 8};
    const struct value *ip4_gateway = default_gateway(probe, &ip4);
    const struct value *ip6_gateway = default_gateway(probe, &ip6);

    map_set(probe->grains, "ip_gw", value_bool(value_truthy(ip4_gateway) || value_truthy(ip6_gateway)));
    map_set(probe->grains, "ip4_gw", ip4_gateway);
    map_set(probe->grains, "ip6_gw", ip6_gateway);
}

static void add_new(struct value *dns, const char *key, const struct value *items)
{
    for (size_t i = 0; i < items->count; i++) {
        if (!list_contains(map_get(dns, key), items->items[i]))
            list_append(map_get(dns, key), items->items[i]);
    }
}

static void read_directive(struct value *dns, struct value *words)
{
    struct bytes directive = words->items[0]->text;

    list_remove(words, 0);
    if (bytes_is(directive, "nameserver")) {
        words->count = 1;
        add_new(dns, "nameservers", words);
        add_new(dns, bytes_has_any(words->items[0]->text, ":") ? "ip6_nameservers" : "ip4_nameservers",
                words);
    } else if (bytes_is(directive, "domain")) {
        map_set(dns, "domain", words->items[0]);
    } else if (bytes_is(directive, "search")) {
        map_set(dns, "search", words);
    } else if (bytes_is(directive, "sortlist") || bytes_is(directive, "options")) {
        add_new(dns, directive.data, words);
    }
}

void detect_resolver(const struct probe *probe)
{
    static const char *const lists[] = {"nameservers", "ip4_nameservers", "ip6_nameservers",
                                        "sortlist",    "search",          "options"};
    const char *text =
        probe_read(probe, probe_exists(probe, RESOLVED_CONF) ? RESOLVED_CONF : "/etc/resolv.conf");
    const struct value *lines = probe_split(probe, text, "\r\n");

    if (!text)
        return;

    struct value *dns = new_map(probe, "dns");

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_at(dns, lists[i]);
    map_set_text(dns, "domain", "");
    for (size_t i = 0; i < lines->count; i++) {
        const char *line = lines->items[i]->text.data;
        struct bytes uncommented = {line, strcspn(line, "#;")};
        struct value *words = probe_split(probe, arena_copy(probe->arena, uncommented), " \t");

        if (words->count > 1)
            read_directive(dns, words);
    }
}
