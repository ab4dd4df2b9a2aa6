"""Where a node listens for its peers, and the addresses that it gives them."""

import os
import random
import socket
from ipaddress import ip_address
from typing import NamedTuple

import ifaddr

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Unavailable

__all__ = ["MAX_HOSTS", "Address", "free_port", "listener", "own_hosts", "parse_listen"]

MAX_HOSTS = 8
_PORTS = range(20_000, 32_768)  # below those that systems lend to outgoing connections


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_listen(text: str | None) -> Address:
    """Port 0 stands for one that the node picks and remembers."""
    host, _, port = (text or "0.0.0.0:0").rpartition(":")
    host = "127.0.0.1" if host == "localhost" else host.strip("[]")
    try:
        if 0 <= int(port) <= 65535:
            return Address(str(ip_address(host)), int(port))
    except ValueError:
        pass
    raise HearaboutsError(f"mesh_listen is {text!r:.60}; write an IP address and a port, as in 0.0.0.0:7447")


def own_hosts(host: str) -> list[str]:
    """The addresses at which others can reach a socket that is bound to ``host``."""
    bound = ip_address(host)
    if not bound.is_unspecified:
        return [host]
    found = {
        ip_address(entry.ip if isinstance(entry.ip, str) else entry.ip[0])
        for adapter in ifaddr.get_adapters()
        for entry in adapter.ips
    }
    usable = [
        str(one)
        for one in found
        if one.version == bound.version and not (one.is_loopback or (one.version == 6 and one.is_link_local))
    ]
    return sorted(usable)[:MAX_HOSTS] or ["127.0.0.1" if bound.version == 4 else "::1"]


def listener(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        raise Unavailable(f"cannot listen on {address}: {os.strerror(error.errno or 0)}") from None


def free_port(host: str, wanted: int | None = None) -> int:
    """``wanted`` if it is free. Otherwise a random one, since a stopped neighbour does not hold its port."""
    for port in [*([wanted] if wanted else []), *random.SystemRandom().sample(_PORTS, 20)]:
        try:
            listener(Address(host, port)).close()
        except Unavailable as error:
            problem = str(error)
        else:
            return port
    raise HearaboutsError(f"{problem}; try another --mesh-listen")
