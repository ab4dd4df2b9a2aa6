"""Running a node as a process: its socket, its log and its end."""

import gc
import ipaddress
import logging
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from types import FrameType
from typing import Any

import uvicorn

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Unavailable
from hearabouts.node.http import make_app
from hearabouts.node.memory import spare_memory
from hearabouts.node.service import Node
from hearabouts.node.settings import Settings
from hearabouts.node.sign_in import URL_FILE, link_command, new_link, page_url, show_link
from hearabouts.threads import one_thread

__all__ = ["SERVER_OPTIONS", "serve"]

SERVER_OPTIONS: dict[str, Any] = {
    "loop": "asyncio",
    "http": "httptools",
    "ws": "websockets-sansio",
    "ws_max_size": 4096,  # FIND3's clients only ever say "Hello"
    "ws_per_message_deflate": False,
    "lifespan": "off",
    "log_config": None,
    "access_log": False,  # it would show URLs, where a client may have put its token
    "proxy_headers": False,
    "server_header": False,
    "limit_concurrency": 1000,
    "timeout_graceful_shutdown": 10,
}
_SWITCH_S = 1e-4  # how long a request waits for the learning thread to give up the interpreter

_log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    node: Node

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.node.closing.set()  # ends the live streams, which would otherwise hold up the shutdown
        super().handle_exit(sig, frame)


def serve(
    folder: Path, settings: Settings, beside: Callable[[Node], AbstractContextManager[object]] = nullcontext
) -> None:
    """Until SIGINT or SIGTERM. ``beside`` runs with the node, as the demo's simulation does."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("hearabouts").setLevel(settings.log_level.upper())
    for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises the signal again once it has stopped
        signal.signal(number, lambda *_: sys.exit(0))
    sys.setswitchinterval(_SWITCH_S)
    spare_memory()
    with (
        one_thread(),
        Node(folder, settings) as node,
        _listen(settings) as listener,
        beside(node),
        _mqtt(node),
    ):
        config = uvicorn.Config(
            make_app(node), ssl_certfile=settings.tls_cert, ssl_keyfile=settings.tls_key, **SERVER_OPTIONS
        )
        try:
            config.load()
        except OSError as error:
            raise HearaboutsError(
                f"tls_cert and tls_key are not a PEM certificate and its key: {error}"
            ) from None
        server = _Server(config)
        server.node = node
        gc.freeze()  # a full collection would otherwise stall requests while it walks every imported module
        _greet(node, *listener.getsockname()[:2])
        try:
            server.run([listener])
        finally:
            (folder / URL_FILE).unlink(missing_ok=True)
            _log.info("stopping")


def _mqtt(node: Node) -> AbstractContextManager[object]:
    if not node.settings.mqtt_url:
        return nullcontext()
    from hearabouts.node.mqtt import bridged

    return bridged(node)


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=1024)
    except (OSError, TypeError) as error:
        raise HearaboutsError(
            f"cannot listen on {settings.host} port {settings.port}: {error}; try another --host or --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _greet(node: Node, host: str, port: int) -> None:
    status, secure = node.status(), node.settings.tls_cert is not None
    _log.info("%s: scans %d, floors %d", node.database.folder, status["scans"], status["floors"])
    if ipaddress.ip_address(host).is_loopback:
        _log.info("only this machine can connect; --host 0.0.0.0 lets others in")
    elif not secure:
        _log.warning("tokens and scans cross the network unencrypted; tls_cert and tls_key turn on TLS")
    folder, url = node.database.folder, page_url(host, port, secure=secure)
    with suppress(OSError):  # on a full disk the node still locates
        (folder / URL_FILE).write_text(url)
    _log.info(
        "listening on %s://%s:%d", "https" if secure else "http", f"[{host}]" if ":" in host else host, port
    )
    if not sys.stderr.isatty():  # a log is kept, and read by others
        _log.info("for a link to the page, run: %s", link_command(folder))
        return
    with suppress(Unavailable):
        print(f"\nOpen {(link := new_link(node.database, url))}\n", file=sys.stderr)
        show_link(link, folder, sys.stderr)
