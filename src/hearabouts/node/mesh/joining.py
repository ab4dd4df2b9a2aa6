"""The exchange by which a newcomer joins, on a port that is open only while a code is valid.

The mesh's own port completes a handshake only with members, so a newcomer needs another. It checks the
inviter's key against the code before it says anything, and then shows the code's secret inside TLS.
"""

import hashlib
import logging
import secrets
import socket
import ssl
import threading
import time
from contextlib import suppress

from pydantic import Field

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Forbidden, Unavailable
from hearabouts.node.mesh.addresses import Address, listener
from hearabouts.node.mesh.code import SECRET_BYTES, Code
from hearabouts.node.mesh.directory import ADDRESSES
from hearabouts.node.mesh.identity import Identity, id_of, signed_by
from hearabouts.node.mesh.record import Message, Record
from hearabouts.node.mesh.records import Records
from hearabouts.node.mesh.roster import ROSTER, Admission
from hearabouts.node.mesh.store import Store

__all__ = ["JoinListener", "Welcome", "cancel_invitation", "new_invitation", "request_admission"]

_MOST_CALLS, _PATIENCE_S, _CONNECT_S = 16, 10.0, 3.0
_REQUEST_BYTES, _WELCOME_BYTES = 8192, 64_000_000
# A clock that is set back does not prolong a code.
_VALID = "coalesce(? - made, 0) BETWEEN -60 AND lifetime_s"

_log = logging.getLogger(__name__)


class _Request(Message):
    secret: bytes = Field(max_length=SECRET_BYTES)
    admission: Admission
    proof: bytes  # that the newcomer holds the certificate's key


class Welcome(Message):
    refusal: str = ""
    site: str = ""
    records: list[Record] = Field(default=[])


def new_invitation(store: Store, lifetime_s: float, made: float | None) -> bytes:
    """A secret, which is stored hashed. With no ``made``, the running node dates it by its own clock."""
    secret = secrets.token_bytes(SECRET_BYTES)
    store.run("INSERT INTO invitations VALUES (?, ?, ?, NULL)", _hash(secret), made, lifetime_s)
    return secret


def cancel_invitation(store: Store, secret: bytes) -> None:
    store.run("DELETE FROM invitations WHERE hash = ?", _hash(secret))


class JoinListener:
    """The inviter's side. `mesh invite` gives it a port in the note ``door``, and reads ``door state``."""

    def __init__(self, store: Store, records: Records, host: str) -> None:
        self._store, self._records, self._host = store, records, host
        self._listener: socket.socket | None = None
        self._port: int | None = 0  # so that the first `poll` replaces the last run's note
        self._calls: list[threading.Thread] = []
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.minimum_version = ssl.TLSVersion.TLSv1_3
        self._context.load_cert_chain(store.identity.path)

    def poll(self) -> None:
        """Open or close the port as codes come and expire, and accept waiting connections."""
        if self._store.run("SELECT 1 FROM invitations WHERE made IS NULL"):
            self._store.run("UPDATE invitations SET made = ? WHERE made IS NULL", time.time())
        valid = [row[0] for row in self._store.run(f"SELECT {_VALID} FROM invitations", time.time())]
        if not all(valid):
            self._store.run(f"DELETE FROM invitations WHERE NOT {_VALID}", time.time())
        port = self._store.note("door") if any(valid) else None
        if port != self._port or (port and not self._listener):
            self._move(port)
        self._calls = [call for call in self._calls if call.is_alive()]
        with suppress(BlockingIOError, ConnectionError):
            while self._listener and len(self._calls) < _MOST_CALLS:
                call = threading.Thread(target=self._receive, args=self._listener.accept(), daemon=True)
                self._calls.append(call)
                call.start()

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        self._listener = self._port = None

    def _move(self, port: int | None) -> None:
        self.close()
        problem, self._port = "", port
        if port:
            try:
                self._listener = listener(Address(self._host, port))
                self._listener.setblocking(False)
            except Unavailable as error:
                problem = str(error)
        self._store.set_note("door state", {"port": port, "problem": problem})

    def _receive(self, plain: socket.socket, source: tuple[str, int]) -> None:
        plain.settimeout(_PATIENCE_S)
        try:
            with plain, self._context.wrap_socket(plain, server_side=True) as stream:
                request = _Request.model_validate_json(_read_line(stream, _REQUEST_BYTES))
                try:
                    welcome = self._admit(request)
                except HearaboutsError as error:
                    _log.warning("refused %s a place in the mesh: %s", source[0], error)
                    welcome = Welcome(refusal=str(error))
                stream.sendall(welcome.encode() + b"\n")
        except (OSError, ValueError) as error:
            _log.debug("no request to join came from %s: %s", source[0], type(error).__name__)

    def _admit(self, request: _Request) -> Welcome:
        certificate, hashed = request.admission.certificate, _hash(request.secret)
        node = id_of(certificate)
        if not signed_by(certificate, request.proof, _challenge(request.secret)):
            raise Forbidden("the request is not signed by the newcomer's key")
        with self._store.lock:
            found = self._store.run(
                f"SELECT used_by FROM invitations WHERE hash = ? AND {_VALID}", hashed, time.time()
            )
            if not found:
                raise Forbidden("the code has expired, or is not this node's")
            if found[0][0] not in (None, node):  # the same node may ask again, if the answer was lost
                raise Forbidden("the code has been used, and admits only one node")
            self._store.run("UPDATE invitations SET used_by = ? WHERE hash = ?", node, hashed)
            if node not in self._records.roster.known:
                self._records.enter(request.admission)
                _log.info("admitted %s (%.8s) to the mesh", request.admission.name, node)
            if node not in self._records.roster.members:
                raise Forbidden("this key was removed from the site; run `hearabouts mesh leave` first")
            records = [
                record for record in self._records.held.values() if record.space in (ROSTER, ADDRESSES)
            ]
            return Welcome(site=self._store.note("site"), records=records)


def request_admission(address: Address, code: Code, identity: Identity, admission: Admission) -> Welcome:
    """The newcomer's side. Raises OSError if the inviter is not what answers at ``address``."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # the code names the key instead
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    request = _Request(secret=code.secret, admission=admission, proof=identity.sign(_challenge(code.secret)))
    with (
        socket.create_connection(address, _CONNECT_S) as plain,
        context.wrap_socket(plain) as stream,
        suppress(ValueError),
    ):
        if id_of(ssl.DER_cert_to_PEM_cert(stream.getpeercert(binary_form=True) or b"")) == code.inviter:
            stream.sendall(request.encode() + b"\n")
            return Welcome.model_validate_json(_read_line(stream, _WELCOME_BYTES))
    raise ConnectionError("what answers is not the node that made the code")


def _read_line(stream: socket.socket, most: int) -> bytes:
    line, deadline = bytearray(), time.monotonic() + _PATIENCE_S
    while not line.endswith(b"\n"):
        stream.settimeout(max(deadline - time.monotonic(), 0.001))
        if len(line) > most or not (part := stream.recv(65_536)):
            raise ConnectionError("the message is cut short or too long")
        line += part
    return bytes(line)


def _hash(secret: bytes) -> str:
    return hashlib.sha256(secret).hexdigest()


def _challenge(secret: bytes) -> bytes:
    return b"hearabouts join " + secret
