"""Where an index may be fetched from. Link-local addresses are where clouds hand out a node's credentials."""

import ipaddress
import socket
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from trimtab.reconcilers.app_chart.index_yaml import IndexUnavailable


def check_host(scheme: str, host: str, patterns: Sequence[str]) -> None:
    """For the first request and for each redirect."""
    if scheme.lower() not in ("http", "https") or not host:
        raise IndexUnavailable("its address is not an http or https URL")
    name = host.lower().removesuffix(".")
    if not any(fnmatchcase(name, pattern.lower()) for pattern in patterns):
        raise IndexUnavailable("its host is not among the indexHosts")
    check_addresses([name])


def check_addresses(addresses: Iterable[str]) -> None:
    if any(map(is_link_local, addresses)):
        raise IndexUnavailable("its host has a link-local address")


def is_link_local(host: str) -> bool:
    """False for a name. An IPv4 address counts in every spelling that the C library takes, such as one number."""
    try:
        if ":" not in host:
            return ipaddress.IPv4Address(socket.inet_aton(host)).is_link_local
        address = ipaddress.IPv6Address(host.partition("%")[0])
    except (OSError, ValueError):
        return False
    return (address.ipv4_mapped or address).is_link_local
