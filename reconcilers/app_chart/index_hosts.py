"""Where an index may be fetched from.

Link-local addresses are where clouds hand out a node's credentials, so nobody may use them. Loopback and private ones
are where the cluster's own services listen, so they need the administrator's word: a trusted Catalog, or a pattern.
"""

import socket
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from ipaddress import IPv4Address, IPv6Address, IPv6Network
from typing import NamedTuple

from trimtab.reconcilers.app_chart.index_yaml import IndexUnavailable

_NAT64 = IPv6Network("64:ff9b::/96")


class HostRules(NamedTuple):
    patterns: Sequence[str]
    is_trusted: bool  # whether the Catalog lies in a trusted namespace

    def check_host(self, scheme: str, host: str) -> None:
        """For the first request and for each redirect."""
        if scheme.lower() not in ("http", "https") or not host:
            raise IndexUnavailable("its address is not an http or https URL")
        if not self._matching(host):
            raise IndexUnavailable("its host is not among the indexHosts")
        self.check_addresses(host, [host.removesuffix(".")])

    def check_addresses(self, host: str, resolved: Iterable[str]) -> None:
        addresses = [address for text in resolved if (address := _address(text)) is not None]
        if any(address.is_link_local for address in addresses):
            raise IndexUnavailable("its host has a link-local address")
        if not (all(map(_is_public, addresses)) or self.is_trusted or self._matching(host) - {"*"}):
            raise IndexUnavailable(
                "its host has a loopback or private address: "
                "name the host in the indexHosts, or move the Catalog to a trusted namespace"
            )

    def _matching(self, host: str) -> set[str]:
        name = host.lower().removesuffix(".")
        return {pattern for pattern in self.patterns if fnmatchcase(name, pattern.lower())}


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)


def _address(host: str) -> IPv4Address | IPv6Address | None:
    """None for a name. An IPv4 address counts in every spelling that the C library takes, and inside an IPv6 one."""
    try:
        if ":" not in host:
            return IPv4Address(socket.inet_aton(host))
        address = IPv6Address(host.partition("%")[0])
    except (OSError, ValueError):
        return None
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
