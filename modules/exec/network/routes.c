/* The network functions about the kernel's routes and ARP table. */
#include <arpa/inet.h>
#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <net/route.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/target/network.h"
#include "common/value/strlist.h"
#include "modules/exec/network/network.h"
#include "system/proc/stats.h"

enum {
    WORD_DIGITS = 8,
};

const char *network_from_hex(struct arena *arena, const char *hex, bool is_native)
{
    uint32_t words[sizeof(struct in6_addr) / sizeof(uint32_t)];

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        words[i] = (uint32_t)strtoul(
            arena_copy(arena, bytes_slice(bytes_of(hex), i * WORD_DIGITS, (i + 1) * WORD_DIGITS)), NULL, 16);
        if (!is_native)
            words[i] = htonl(words[i]);
    }
    return network_text(arena, strlen(hex) > WORD_DIGITS ? AF_INET6 : AF_INET, words);
}

/* As netstat shows them. */
static struct value *flag_letters(struct arena *arena, const char *hex)
{
    static const struct {
        unsigned long flag;
        char letter;
    } letters[] = {{RTF_UP, 'U'},      {RTF_REJECT, '!'},   {RTF_GATEWAY, 'G'},  {RTF_HOST, 'H'},
                   {RTF_DYNAMIC, 'D'}, {RTF_ADDRCONF, 'A'}, {RTF_NONEXTHOP, 'n'}};
    struct buffer text = {0};

    for (size_t i = 0; i < COUNT_OF(letters); i++) {
        if (strtoul(hex, NULL, 16) & letters[i].flag)
            buffer_add_char(&text, letters[i].letter);
    }
    return value_from_buffer(arena, &text);
}

static struct value *ip4_route(struct arena *arena, const struct value *row)
{
    enum {
        INTERFACE,
        DESTINATION,
        GATEWAY,
        FLAGS,
        MASK = 7
    };
    struct value *route = value_map(arena);

    map_set_text(route, "addr_family", "inet");
    map_set_text(route, "destination", network_from_hex(arena, strlist_at(row, DESTINATION), true));
    map_set_text(route, "gateway", network_from_hex(arena, strlist_at(row, GATEWAY), true));
    map_set_text(route, "netmask", network_from_hex(arena, strlist_at(row, MASK), true));
    map_set(route, "flags", flag_letters(arena, strlist_at(row, FLAGS)));
    map_set_text(route, "interface", strlist_at(row, INTERFACE));
    return route;
}

static struct value *ip6_route(struct arena *arena, const struct value *row)
{
    enum {
        DESTINATION,
        PREFIX,
        GATEWAY = 4,
        FLAGS = 8,
        INTERFACE
    };
    struct value *route = value_map(arena);

    map_set_text(route, "addr_family", "inet6");
    map_set(route, "destination",
            value_printf(arena, "%s/%ld", network_from_hex(arena, strlist_at(row, DESTINATION), false),
                         strtol(strlist_at(row, PREFIX), NULL, 16)));
    map_set_text(route, "gateway", network_from_hex(arena, strlist_at(row, GATEWAY), false));
    map_set_text(route, "netmask", "");
    map_set(route, "flags", flag_letters(arena, strlist_at(row, FLAGS)));
    map_set_text(route, "interface", strlist_at(row, INTERFACE));
    return route;
}

struct value *network_routes(struct call *call)
{
    static const struct {
        const char *family;
        const char *path;
        size_t headings;
        struct value *(*describe)(struct arena *arena, const struct value *row);
    } tables[] = {{"inet", "/proc/net/route", 1, ip4_route}, {"inet6", "/proc/net/ipv6_route", 0, ip6_route}};
    const char *family = call_cstring(call, "family");
    struct value *routes = value_list(call->arena);

    if (family && !str_is(family, "inet") && !str_is(family, "inet6"))
        return call_refuse(call, "family must be inet or inet6, not %s", family);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if ((family && !str_is(family, tables[i].family)) || file_is_missing(tables[i].path))
            continue;

        const struct value *rows = proc_stats_rows(call->arena, tables[i].path, call->err);

        if (!rows)
            return NULL;
        for (size_t at = tables[i].headings; at < rows->count; at++)
            list_append(routes, tables[i].describe(call->arena, rows->items[at]));
    }
    return routes;
}

struct value *network_default_route(struct call *call)
{
    const struct value *routes = network_routes(call);
    struct value *defaults = value_list(call->arena);

    for (size_t i = 0; routes && i < routes->count; i++) {
        const struct value *route = routes->items[i];

        if ((value_is_text(map_get(route, "netmask"), "0.0.0.0") ||
             value_is_text(map_get(route, "destination"), "::/0")) &&
            !strchr(map_cstring(route, "flags"), '!'))
            list_append(defaults, route);
    }
    return routes ? defaults : NULL;
}

union route_answer {
    struct nlmsghdr header;
    char room[4096];
};

/* Only the kernel knows what its rules and tables make of an address. Sets errno on failure. */
static bool ask_kernel(const struct network *to, union route_answer *answer)
{
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr attribute;
        unsigned char address[sizeof to->address];
    } question = {
        {NLMSG_LENGTH(sizeof question.route) + RTA_LENGTH(network_size(to)), RTM_GETROUTE, NLM_F_REQUEST},
        {.rtm_family = (unsigned char)to->family, .rtm_dst_len = (unsigned char)network_prefix(to)},
        {RTA_LENGTH(network_size(to)), RTA_DST}};
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

    if (fd == -1)
        return false;
    memcpy(question.address, to->address, sizeof question.address);

    bool answered =
        send(fd, &question, question.header.nlmsg_len, 0) != -1 && recv(fd, answer, sizeof *answer, 0) > 0;

    close(fd);
    if (answered && answer->header.nlmsg_type == NLMSG_ERROR)
        errno = -((const struct nlmsgerr *)NLMSG_DATA(&answer->header))->error;
    return answered && answer->header.nlmsg_type == RTM_NEWROUTE;
}

struct value *network_get_route(struct call *call)
{
    struct value *route = value_map(call->arena);
    union route_answer answer;
    struct network to;
    char name[IF_NAMESIZE];

    if (!network_parse(&to, call_bytes(call, "ip"), call->err))
        return NULL;
    if (!ask_kernel(&to, &answer)) {
        error_format_errno(call->err, "no route to %s", call_cstring(call, "ip"));
        return NULL;
    }
    map_set(route, "destination", call_value(call, "ip"));
    map_set(route, "gateway", value_null());
    map_set(route, "interface", value_null());
    map_set(route, "source", value_null());

    size_t left = RTM_PAYLOAD(&answer.header);

    for (struct rtattr *part = RTM_RTA(NLMSG_DATA(&answer.header)); RTA_OK(part, left);
         part = RTA_NEXT(part, left)) {
        if (part->rta_type == RTA_GATEWAY || part->rta_type == RTA_PREFSRC)
            map_set_text(route, part->rta_type == RTA_GATEWAY ? "gateway" : "source",
                         network_text(call->arena, to.family, RTA_DATA(part)));
        else if (part->rta_type == RTA_OIF && if_indextoname(*(const unsigned *)RTA_DATA(part), name))
            map_set_text(route, "interface", name);
    }
    return route;
}

struct value *network_arp(struct call *call)
{
    enum {
        ADDRESS,
        FLAGS = 2,
        HARDWARE
    };
    struct value *neighbours = value_map(call->arena);
    struct bytes text;

    if (!file_read(call->arena, "/proc/net/arp", &text, call->err))
        return NULL;

    const struct value *lines = strlist_split_at(call->arena, text.data, "\n");

    for (size_t i = 1; i < lines->count; i++) {
        const struct value *row = strlist_split(call->arena, strlist_at(lines, i));

        if (strtoul(strlist_at(row, FLAGS), NULL, 16))
            map_set_text(neighbours, strlist_at(row, HARDWARE), strlist_at(row, ADDRESS));
    }
    return neighbours;
}
