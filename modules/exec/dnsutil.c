/* The execution module dnsutil: DNS lookups, and hosts files. */
#include <netdb.h>
#include <stdlib.h>
#include <time.h>

#include "common/base/file.h"
#include "common/target/network.h"
#include "system/hosts.h"
#include "system/proc/stats.h"

static struct value *names_by_address(const struct line_file *hosts)
{
    struct value *table = value_map(hosts->arena);

    for (size_t i = 0; i < hosts->lines->count; i++) {
        const struct value *words = strlist_split(hosts->arena, line_file_code(hosts, i));

        for (size_t at = 1; at < words->count; at++)
            list_append(list_within(table, strlist_at(words, 0)), words->items[at]);
    }
    return table;
}

static struct line_file *load(struct call *call)
{
    const char *path = call_cstring(call, "hostsfile");
    struct bytes text;

    return file_read_guarded(call->arena, path, &text, call->err) ? line_file_parse(call->arena, path, text)
                                                                  : NULL;
}

static struct value *dnsutil_parse_hosts(struct call *call)
{
    const struct line_file *hosts = call_bytes(call, "hosts").len
                                        ? line_file_parse(call->arena, "hosts", call_bytes(call, "hosts"))
                                        : load(call);

    return hosts ? names_by_address(hosts) : NULL;
}

static struct value *dnsutil_hosts_append(struct call *call)
{
    struct line_file *hosts = load(call);
    const char *address = call_cstring(call, "ip_addr");

    if (!hosts)
        return NULL;

    const struct value *names = strlist_without(strlist_from(call->arena, call_names(call, "entries")),
                                                list_within(names_by_address(hosts), address));
    const char *line = arena_printf(call->arena, "%s %s", address, strlist_join(names, " "));

    if (!names->count)
        return value_printf(call->arena, "%s already has these names", hosts->path);
    if (!hosts_check(call, address, names, NULL))
        return NULL;
    line_file_append(hosts, line);
    return line_file_save(call, hosts) ? value_printf(call->arena, "Added to %s:\n%s", hosts->path, line)
                                       : NULL;
}

static struct value *dnsutil_hosts_remove(struct call *call)
{
    struct line_file *hosts = load(call);
    const struct value *names = strlist_from(call->arena, call_names(call, "entries"));

    if (!hosts)
        return NULL;

    const struct value *table = names_by_address(hosts);

    for (size_t i = 0; i < table->count; i++) {
        for (size_t at = 0; at < names->count; at++)
            hosts_remove(hosts, map_key_text(table, i), strlist_at(names, at));
    }
    return line_file_save(call, hosts) ? value_null() : NULL;
}

static bool is_address(const char *text)
{
    struct network network;
    struct error wrong;

    return network_parse_interface(&network, bytes_of(text), &wrong);
}

static struct value *dnsutil_check_ip(struct call *call)
{
    return value_bool(is_address(call_cstring(call, "ip_addr")));
}

static struct value *dig(struct call *call, const char *name, const char *type)
{
    const char *server = call_cstring(call, "nameserver");

    return TOOL_LINES(call, "dig", "+short", "-q", name, "-t", type,
                      server ? arena_printf(call->arena, "@%s", server) : NULL);
}

/* Only a query to a given server needs dig. */
static struct value *addresses_of(struct call *call, const char *name, const char *type)
{
    struct addrinfo hints = {.ai_family = str_is(type, "A") ? AF_INET : AF_INET6, .ai_socktype = SOCK_STREAM};
    struct value *addresses = value_list(call->arena);
    struct addrinfo *found;
    char text[NI_MAXHOST];

    if (call_given(call, "nameserver")) {
        const struct value *lines = dig(call, name, type);

        for (size_t i = 0; lines && i < lines->count; i++) {
            if (is_address(strlist_at(lines, i)))
                list_append(addresses, lines->items[i]);
        }
        return lines ? addresses : NULL;
    }
    if (getaddrinfo(name, NULL, &hints, &found) != 0)
        return addresses;
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        if (getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST) == 0 &&
            !strlist_has(addresses, text))
            list_append_text(addresses, text);
    }
    freeaddrinfo(found);
    return addresses;
}

static struct value *dnsutil_addresses(struct call *call)
{
    return addresses_of(call, call_cstring(call, "host"), call->function->name);
}

static struct value *dnsutil_ns(struct call *call)
{
    struct value *servers = dig(call, call_cstring(call, "domain"), "NS");
    struct value *all = value_list(call->arena);

    if (!servers || !call_bool(call, "resolve"))
        return servers;
    for (size_t i = 0; i < servers->count; i++) {
        const struct value *addresses = addresses_of(call, strlist_at(servers, i), "A");

        if (!addresses)
            return NULL;
        list_extend(all, addresses);
    }
    return all;
}

static struct value *dnsutil_mx(struct call *call)
{
    struct value *records = dig(call, call_cstring(call, "domain"), "MX");

    for (size_t i = 0; records && i < records->count; i++) {
        struct value *record = strlist_split(call->arena, strlist_at(records, i));
        const struct value *addresses = call_bool(call, "resolve")
                                            ? addresses_of(call, strlist_at(record, 1), "A")
                                            : value_list(call->arena);

        if (!addresses)
            return NULL;
        records->items[i] = STRLIST(call->arena, strlist_at(record, 0),
                                    addresses->count ? strlist_at(addresses, 0) : strlist_at(record, 1));
    }
    return records;
}

static struct value *dnsutil_serial(struct call *call)
{
    struct arena *arena = call->arena;
    const char *zone = call_cstring(call, "zone");
    const char *grain = *zone ? arena_printf(arena, "dnsserial_%s", zone) : "dnsserial";
    const char *stored = str_of(arena, map_get(call->host->grains, grain));
    const char *serial = proc_stats_time(arena, time(NULL), "%Y%m%d01")->text.data;

    if (!call_bool(call, "update"))
        return value_text(arena, stored ? stored : serial);
    if (stored && strcmp(stored, serial) >= 0)
        serial = arena_printf(arena, "%llu", strtoull(stored, NULL, 10) + 1);
    return call_other(call, "grains.setval", STRLIST(arena, grain, serial), NULL) ? value_text(arena, serial)
                                                                                  : NULL;
}

#define HOSTS_FILE OPTIONAL("hostsfile", PARAM_CSTRING, "'/etc/hosts'")
#define SERVER OPTIONAL("nameserver", PARAM_CSTRING, "None")
#define HOST REQUIRED("host", PARAM_CSTRING), SERVER
#define DOMAIN(resolves) REQUIRED("domain", PARAM_CSTRING), OPTIONAL("resolve", PARAM_BOOL, resolves), SERVER

static const struct function functions[] = {
    {"A", dnsutil_addresses, PARAMS(HOST), "List a name's IPv4 addresses."},
    {"AAAA", dnsutil_addresses, PARAMS(HOST), "List a name's IPv6 addresses."},
    {"MX", dnsutil_mx, PARAMS(DOMAIN("False")),
     "List a domain's mail servers, with their priorities. It needs dig."},
    {"NS", dnsutil_ns, PARAMS(DOMAIN("True")), "List a domain's name servers. It needs dig."},
    {"check_ip", dnsutil_check_ip, PARAMS(REQUIRED("ip_addr", PARAM_CSTRING)),
     "Say whether text is an IP address."},
    {"hosts_append", dnsutil_hosts_append,
     PARAMS(HOSTS_FILE, REQUIRED("ip_addr", PARAM_CSTRING), REQUIRED("entries", PARAM_ANY)),
     "Add a line with the names that an address lacks."},
    {"hosts_remove", dnsutil_hosts_remove, PARAMS(HOSTS_FILE, REQUIRED("entries", PARAM_ANY)),
     "Remove names."},
    {"parse_hosts", dnsutil_parse_hosts, PARAMS(HOSTS_FILE, OPTIONAL("hosts", PARAM_STRING, "None")),
     "Return each address's names."},
    {"serial", dnsutil_serial,
     PARAMS(OPTIONAL("zone", PARAM_CSTRING, "''"), OPTIONAL("update", PARAM_BOOL, "False")),
     "Return a zone's serial number, which a grain keeps; with update, the next one."},
    {0},
};

const struct module exec_dnsutil = {"dnsutil", functions};
