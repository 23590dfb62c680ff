from __future__ import annotations

import functools
import ipaddress
from collections.abc import Iterable

from brinehost.dunders import call_built_in

interfaces = functools.partial(call_built_in, "modules", "network.interfaces")
ip_addrs = functools.partial(call_built_in, "modules", "network.ip_addrs")
ip_addrs6 = functools.partial(call_built_in, "modules", "network.ip_addrs6")

UNIVERSAL_BIT = 1 << 57


def in_subnet(cidr: str, addr: str | Iterable[str] | None = None) -> bool:
    try:
        network = ipaddress.ip_network(cidr)
    except ValueError:
        return False
    addresses = ip_addrs() + ip_addrs6() if addr is None else [addr] if isinstance(addr, str) else addr
    return any(ipaddress.ip_address(address) in network for address in addresses)


def mac2eui64(mac: str, prefix: str | None = None) -> str:
    digits = "".join(filter(str.isalnum, mac))
    identifier = int(f"{digits[:6]}fffe{digits[6:]}", 16) ^ UNIVERSAL_BIT
    if prefix is None:
        return identifier.to_bytes(8, "big").hex(":", 2)
    network = ipaddress.ip_network(prefix, strict=False)
    return f"{network[identifier]}/{network.prefixlen}"


def _has_version(address: str, *versions: int) -> bool:
    try:
        return ipaddress.ip_address(address).version in versions
    except ValueError:
        return False


def is_ip(ip: str) -> bool:
    return _has_version(ip, 4, 6)


def is_ipv4(ip: str) -> bool:
    return _has_version(ip, 4)


def is_ipv6(ip: str) -> bool:
    return _has_version(ip, 6)
