/* The functions of the execution module network, by file. */
#pragma once

#include "common/registry/module.h"

/* interfaces.c. Where a function serves both families, its row's `data` is one of these. */
extern const int NETWORK_IP4, NETWORK_IP6;

struct value *network_interfaces(struct call *call);
struct value *network_hw_addr(struct call *call);
struct value *network_interface(struct call *call);
struct value *network_interface_ip(struct call *call);
struct value *network_ifacestartswith(struct call *call);
struct value *network_ip_addrs(struct call *call);
struct value *network_ip_networks(struct call *call);
struct value *network_subnets(struct call *call);
struct value *network_in_subnet(struct call *call);

/* routes.c */
struct value *network_routes(struct call *call);
struct value *network_default_route(struct call *call);
struct value *network_get_route(struct call *call);
struct value *network_arp(struct call *call);

/* sockets.c */
struct value *network_netstat(struct call *call);
struct value *network_active_tcp(struct call *call);
struct value *network_connect(struct call *call);
struct value *network_wol(struct call *call);

/* hostname.c */
struct value *network_get_hostname(struct call *call);
struct value *network_get_fqdn(struct call *call);
struct value *network_mod_hostname(struct call *call);

/* An address as /proc/net has it: hexadecimal words of 32 bits, in the machine's order if `is_native`. */
NEVER_NULL const char *network_from_hex(struct arena *arena, const char *hex, bool is_native);
