"""Sign-in links. A link's code opens nothing by itself: it is exchanged, once, for a browser's session."""

import ipaddress
import secrets
import time
from pathlib import Path
from typing import TextIO

import ifaddr
import segno

from hearabouts.node.access import Tokens, hashed
from hearabouts.node.errors import Unauthenticated
from hearabouts.node.storage.database import Database

__all__ = ["URL_FILE", "link_command", "new_link", "page_url", "redeem", "show_link"]

_LINK_S = 600
URL_FILE = "node.url"
"""Where a running node leaves its address, for ``token --link``."""


def page_url(host: str, port: int, *, secure: bool) -> str:
    """For a node that listens everywhere, the address by which a phone is likeliest to reach it."""
    if host in ("0.0.0.0", "::"):
        found = [
            ipaddress.ip_address(each.ip if isinstance(each.ip, str) else each.ip[0])
            for adapter in ifaddr.get_adapters()
            for each in adapter.ips
            if each.is_IPv6 == (host == "::")
        ]
        usable = [str(each) for each in found if not (each.is_loopback or each.is_link_local)]
        # Containers' bridges are usually in 172.16/12, and VPNs in 100.64/10.
        usable.sort(key=lambda name: (not name.startswith("192.168."), not name.startswith("10.")))
        host = usable[0] if usable else "localhost"
    return f"{'https' if secure else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


def new_link(database: Database, url: str) -> str:
    """The code is in the fragment, which a browser sends to no server and no proxy."""
    code, now = secrets.token_hex(16), time.time()
    with database.writing() as writer:
        writer.execute("DELETE FROM links WHERE expires <= ?", [now])
        writer.execute("INSERT INTO links VALUES (?, ?)", (hashed(code), now + _LINK_S))
    return f"{url}/#link={code}"


def redeem(database: Database, code: str) -> str:
    """A session's token, for a link's code or an admin's token."""
    tokens = Tokens(database)
    if not _spend(database, code):
        try:
            tokens.authenticate(code).need()
        except Unauthenticated:
            raise Unauthenticated("that link was used or has expired, or the token is unknown") from None
    return tokens.issue(session=True)[0]


def _spend(database: Database, code: str) -> bool:
    """It reads first, so that a stranger's guess cannot make the node write."""
    if not database.query("SELECT 1 FROM links WHERE hash = ? AND expires > ?", (hashed(code), time.time())):
        return False
    with database.writing() as writer:
        return bool(writer.execute("DELETE FROM links WHERE hash = ?", [hashed(code)]).rowcount)


def link_command(folder: Path) -> str:
    """To be pasted. macOS's data folder has a space, and only double quotes suit Windows too."""
    return "hearabouts token --link --data " + (f'"{folder}"' if " " in str(folder) else str(folder))


def show_link(link: str, folder: Path, terminal: TextIO) -> None:
    """Say what a link is for, with its QR code if a phone could open it."""
    host = link.split("/")[2].rpartition(":")[0].strip("[]")
    if host in ("localhost", "::1") or host.startswith("127."):
        advice = "To let a phone in, start the node with --host 0.0.0.0."
    else:
        advice = "A phone on the same network can open it."
        if terminal.isatty():
            segno.make_qr(link).terminal(terminal, compact="utf" in terminal.encoding.lower())
    print(
        f"The link signs one browser in, within {_LINK_S // 60} minutes. {advice}\n"
        f"For another: {link_command(folder)}",
        file=terminal,
        flush=True,
    )
