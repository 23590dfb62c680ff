/* The execution module network: interfaces, routes and sockets, and arithmetic on addresses. */
#include "modules/exec/network/network.h"

#include <sys/socket.h>

#include "common/target/network.h"
#include "modules/grains/grains.h"
#include "system/tool.h"

static struct value *network_ip_in_subnet(struct call *call)
{
    const struct value *addresses = strlist_from(call->arena, call_value(call, "ip_addr"));
    struct network network;
    struct network address;

    if (!network_parse(&network, call_bytes(call, "cidr"), call->err))
        return NULL;
    for (size_t i = 0; i < addresses->count; i++) {
        if (!network_parse(&address, addresses->items[i]->text, call->err))
            return NULL;
        if (network_contains(&network, addresses->items[i]->text))
            return value_bool(true);
    }
    return value_bool(false);
}

static struct value *network_calc_net(struct call *call)
{
    const char *address = call_cstring(call, "ip_addr");
    const char *mask = call_cstring(call, "netmask");
    struct network network;

    if (!network_parse_interface(&network,
                                 bytes_of(mask ? arena_printf(call->arena, "%s/%s", address, mask) : address),
                                 call->err))
        return NULL;
    network_mask_off(&network);
    return value_text(call->arena, network_cidr(call->arena, &network));
}

static struct value *network_convert_cidr(struct call *call)
{
    struct value *parts = value_map(call->arena);
    struct network network;

    if (!network_parse_interface(&network, call_bytes(call, "cidr"), call->err))
        return NULL;
    network_mask_off(&network);
    map_set_text(parts, "network", network_text(call->arena, network.family, network.address));
    map_set_text(parts, "netmask", network_text(call->arena, network.family, network.mask));
    for (size_t i = 0; i < sizeof network.address; i++)
        network.address[i] |= (unsigned char)~network.mask[i];
    map_set_text(parts, "broadcast", network_text(call->arena, network.family, network.address));
    return parts;
}

/* The row's `data` lists the networks. */
static struct value *network_is_among(struct call *call)
{
    struct network address;

    if (!network_parse(&address, call_bytes(call, "ip_addr"), call->err))
        return NULL;
    return value_bool(network_list_contains(call->function->data, call_bytes(call, "ip_addr")));
}

static struct value *network_reverse_ip(struct call *call)
{
    struct buffer name = {0};
    struct network ip;

    if (!network_parse(&ip, call_bytes(call, "ip_addr"), call->err))
        return NULL;
    for (size_t i = network_size(&ip); i-- > 0;) {
        if (ip.family == AF_INET)
            buffer_printf(&name, "%d.", ip.address[i]);
        else
            buffer_printf(&name, "%x.%x.", ip.address[i] & 0xf, ip.address[i] >> 4);
    }
    buffer_add_text(&name, ip.family == AF_INET ? "in-addr.arpa" : "ip6.arpa");
    return value_from_buffer(call->arena, &name);
}

static struct value *network_iphexval(struct call *call)
{
    struct buffer hex = {0};
    struct network ip;

    if (!network_parse(&ip, call_bytes(call, "ip"), call->err))
        return NULL;
    for (size_t i = 0; i < network_size(&ip); i++)
        buffer_printf(&hex, "%02X", ip.address[i]);
    return value_from_buffer(call->arena, &hex);
}

static struct value *network_ping(struct call *call)
{
    struct value *words = STRLIST(call->arena, "ping", "-c", "4");
    struct process_result result;

    strlist_add_option(words, "-W",
                       call_bool(call, "timeout") ? str_of(call->arena, call_value(call, "timeout")) : NULL);
    if (!tool_run(call, &(struct tool){STRLIST_ADD(words, "--", call_cstring(call, "host"))}, &result))
        return NULL;
    call->retcode = result.status;
    if (call_bool(call, "return_boolean"))
        return value_bool(result.status == 0);
    return value_string(call->arena, bytes_trim_right(result.out.len ? result.out : result.err));
}

static struct value *network_dig(struct call *call)
{
    return output_or_failure(call, TOOL_OUTPUT(call, "dig", "-q", call_cstring(call, "host")));
}

static struct value *network_fqdns(struct call *call)
{
    struct value *result = value_map(call->arena);

    map_set(result, "fqdns", grains_look_up_fqdns(call->arena, call->host->config));
    return result;
}

#define FAMILY OPTIONAL("family", PARAM_CSTRING, "None")
#define INTERFACE_PARAMS                                                                                     \
    OPTIONAL("interface", PARAM_ANY, "None"), OPTIONAL("include_loopback", PARAM_BOOL, "False")

static const struct param addrs_params[] = {
    INTERFACE_PARAMS, OPTIONAL("cidr", PARAM_CSTRING, "None"), OPTIONAL("type", PARAM_CSTRING, "None"), {0}};
static const struct param networks_params[] = {INTERFACE_PARAMS, LACKING("verbose", "False"), {0}};
static const struct param subnets_params[] = {OPTIONAL("interfaces", PARAM_ANY, "None"), {0}};

static const struct function functions[] = {
    {"active_tcp", network_active_tcp, NO_PARAMS, "List the established TCP connections."},
    {"arp", network_arp, NO_PARAMS, "Return the IPv4 neighbours, by their hardware addresses."},
    ALIAS("ip_neighs", "arp"),
    {"calc_net", network_calc_net,
     PARAMS(REQUIRED("ip_addr", PARAM_CSTRING), OPTIONAL("netmask", PARAM_CSTRING, "None")),
     "Return the network that an address is in."},
    {"connect", network_connect,
     PARAMS(REQUIRED("host", PARAM_CSTRING), REQUIRED("port", PARAM_CSTRING), KEYWORDS_ONLY,
            OPTIONAL("proto", PARAM_CSTRING, "'tcp'"), OPTIONAL("timeout", PARAM_NUMBER, "5"), FAMILY),
     "Try whether a port answers."},
    {"convert_cidr", network_convert_cidr, PARAMS(REQUIRED("cidr", PARAM_CSTRING)),
     "Return a network's address, mask and broadcast address."},
    {"default_route", network_default_route, PARAMS(FAMILY), "List the default routes."},
    {"dig", network_dig, PARAMS(REQUIRED("host", PARAM_CSTRING)), "Return what dig says of a name."},
    {"fqdns", network_fqdns, NO_PARAMS, "Return the grain fqdns: the names of this machine's addresses."},
    {"get_fqdn", network_get_fqdn, NO_PARAMS, "Return the machine's name with its domain."},
    {"get_hostname", network_get_hostname, NO_PARAMS, "Return the machine's name."},
    {"get_route", network_get_route, PARAMS(REQUIRED("ip", PARAM_CSTRING)),
     "Return the gateway, interface and source for an address."},
    {"hw_addr", network_hw_addr, PARAMS(REQUIRED("iface", PARAM_CSTRING)),
     "Return an interface's hardware address."},
    ALIAS("hwaddr", "hw_addr"),
    {"ifacestartswith", network_ifacestartswith, PARAMS(REQUIRED("cidr", PARAM_CSTRING)),
     "List the interfaces with an address that starts so."},
    {"in_subnet", network_in_subnet, PARAMS(REQUIRED("cidr", PARAM_CSTRING)),
     "Say whether this machine has an address in a network."},
    {"interface", network_interface, PARAMS(REQUIRED("iface", PARAM_CSTRING)),
     "List an interface's IPv4 addresses, with their masks."},
    {"interface_ip", network_interface_ip, PARAMS(REQUIRED("iface", PARAM_CSTRING)),
     "Return an interface's first IPv4 address."},
    {"interfaces", network_interfaces, NO_PARAMS, "Describe every interface."},
    {"ip_addrs", network_ip_addrs, addrs_params, "List this machine's IPv4 addresses.", .data = &NETWORK_IP4},
    {"ip_addrs6", network_ip_addrs, addrs_params, "List this machine's IPv6 addresses.",
     .data = &NETWORK_IP6},
    ALIAS("ipaddrs", "ip_addrs"),
    ALIAS("ipaddrs6", "ip_addrs6"),
    {"ip_in_subnet", network_ip_in_subnet,
     PARAMS(REQUIRED("ip_addr", PARAM_LIST), REQUIRED("cidr", PARAM_CSTRING)),
     "Say whether an address is in a network."},
    {"ip_networks", network_ip_networks, networks_params, "List this machine's IPv4 networks.",
     .data = &NETWORK_IP4},
    {"ip_networks6", network_ip_networks, networks_params, "List this machine's IPv6 networks.",
     .data = &NETWORK_IP6},
    {"iphexval", network_iphexval, PARAMS(REQUIRED("ip", PARAM_CSTRING)), "Write an address in hexadecimal."},
    {"is_loopback", network_is_among, PARAMS(REQUIRED("ip_addr", PARAM_CSTRING)),
     "Say whether an address is for loopback.", .data = NETWORKS_LOOPBACK},
    {"is_private", network_is_among, PARAMS(REQUIRED("ip_addr", PARAM_CSTRING)),
     "Say whether an address is not a public one.", .data = NETWORKS_PRIVATE},
    {"mod_hostname", network_mod_hostname, PARAMS(REQUIRED("hostname", PARAM_CSTRING)),
     "Rename the machine, in /etc/hostname and /etc/hosts too."},
    {"netstat", network_netstat, NO_PARAMS, "List the TCP and UDP sockets, with their programs."},
    {"ping", network_ping,
     PARAMS(REQUIRED("host", PARAM_CSTRING), OPTIONAL("timeout", PARAM_ANY, "False"),
            OPTIONAL("return_boolean", PARAM_BOOL, "False")),
     "Ping a host four times."},
    {"reverse_ip", network_reverse_ip, PARAMS(REQUIRED("ip_addr", PARAM_CSTRING)),
     "Return the name of an address's PTR record."},
    {"routes", network_routes, PARAMS(FAMILY), "List the routes."},
    {"subnets", network_subnets, subnets_params, "List this machine's IPv4 networks.", .data = &NETWORK_IP4},
    {"subnets6", network_subnets, subnets_params, "List this machine's IPv6 networks.", .data = &NETWORK_IP6},
    {"wol", network_wol,
     PARAMS(REQUIRED("mac", PARAM_CSTRING), OPTIONAL("bcast", PARAM_CSTRING, "'255.255.255.255'"),
            OPTIONAL("destport", PARAM_CSTRING, "'9'")),
     "Send the packet that wakes a machine."},
    {0},
};

const struct module exec_network = {"network", functions};
