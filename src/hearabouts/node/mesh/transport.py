"""How Zenoh is set up: peers that speak only mutual TLS, and only to the certificates on the roster."""

import base64
import json
import socket
import struct
from collections.abc import Iterable, Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import zenoh

from hearabouts.node.mesh.addresses import Address
from hearabouts.node.mesh.identity import COMMON_NAME, Identity

__all__ = ["MAX_MESSAGE_BYTES", "stop_lingering", "zenoh_config"]

MAX_MESSAGE_BYTES = 64_000_000
_LEASE_MS = 3000  # of silence before a link counts as lost; TCP resends a lost packet three times in it
_SCOUTING = "239.255.74.47:7457"  # not Zenoh's usual group, which robots and others share
_MESSAGES = [
    "query",
    "reply",
    "declare_queryable",
    "liveliness_token",
    "liveliness_query",
    "declare_liveliness_subscriber",
]


def zenoh_config(
    identity: Identity, trusted: Iterable[str], listen: Sequence[Address], dial: Iterable[Address]
) -> zenoh.Config:
    """``listen`` names each address, since Zenoh looks the machine's up only once in a process."""
    scouts = [host for host, _ in listen if (ip := ip_address(host)).version == 4 and not ip.is_loopback]
    tls = {
        "root_ca_certificate_base64": base64.b64encode("".join(trusted).encode()).decode(),
        "enable_mtls": True,
        "verify_name_on_connect": False,  # addresses change
    } | {
        f"{side}_{part}": str(identity.path.resolve())
        for side in ("listen", "connect")
        for part in ("private_key", "certificate")
    }
    settings = {
        "mode": "peer",
        "listen": {"endpoints": [f"tls/{address}" for address in listen]},
        "connect": {
            "endpoints": [f"tls/{address}" for address in dial],
            "retry": {"period_init_ms": 100, "period_max_ms": 2000, "period_increase_factor": 2},
        },
        "open": {"return_conditions": {"connect_scouted": False, "declares": False}},
        "scouting": {
            "delay": 0,
            "gossip": {"enabled": False},  # addresses travel in signed records
            "multicast": {"enabled": bool(scouts), "address": _SCOUTING, "interface": ",".join(scouts)},
        },
        "gateway": {"south": []},  # a peer would otherwise relay for nodes that connect to it as clients
        "transport": {
            "unicast": {"open_timeout": 5000, "accept_timeout": 5000},
            "shared_memory": {"enabled": False},
            "link": {
                "protocols": ["tls"],
                "tls": tls,
                "rx": {"max_message_size": MAX_MESSAGE_BYTES + 65_536},
                "tx": {"lease": _LEASE_MS, "keep_alive": 6},
            },
        },
        # When it dials, Zenoh also trusts the web's public authorities. This rule shuts their holders out.
        "access_control": {
            "enabled": True,
            "default_permission": "deny",
            "rules": [
                {
                    "id": "all",
                    "permission": "allow",
                    "flows": ["ingress", "egress"],
                    "messages": _MESSAGES,
                    "key_exprs": ["**"],
                }
            ],
            "subjects": [{"id": "members", "cert_common_names": [COMMON_NAME]}],
            "policies": [{"rules": ["all"], "subjects": ["members"]}],
        },
    }
    return zenoh.Config.from_json5(json.dumps(settings))


def stop_lingering() -> None:
    """Turn SO_LINGER off on this process's sockets, of which only Zenoh's have it.

    Zenoh has no setting for it. With it, a session that has a link to a vanished peer takes 10 s to
    close, and the node is cut off from all the others meanwhile.
    """
    off = struct.pack("ii", 0, 0)
    for entry in Path("/dev/fd").glob("*"):
        with suppress(OSError):  # not a socket, or closed meanwhile
            borrowed = socket.socket(fileno=int(entry.name))
            try:
                if borrowed.getsockopt(socket.SOL_SOCKET, socket.SO_LINGER):
                    borrowed.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, off)
            finally:
                borrowed.detach()
