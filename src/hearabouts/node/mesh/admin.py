"""Inviting, joining, removing and leaving. Each changes the folder, and a running node follows."""

import re
import shutil
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path

from filelock import FileLock
from pydantic import ValidationError

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Conflict, Forbidden, NotFound, Unavailable
from hearabouts.node.mesh.addresses import Address, free_port, own_hosts, parse_listen
from hearabouts.node.mesh.code import Code
from hearabouts.node.mesh.directory import Member, addresses_of, list_members
from hearabouts.node.mesh.folder import MESH_FOLDER, is_running, read_member_id, write_member_id
from hearabouts.node.mesh.identity import Identity
from hearabouts.node.mesh.joining import Welcome, cancel_invitation, new_invitation, request_admission
from hearabouts.node.mesh.records import Records
from hearabouts.node.mesh.roster import Admission
from hearabouts.node.mesh.store import KEY_FILE, Store

__all__ = ["as_member", "invite", "join", "leave", "members", "named", "remove"]

_PATIENCE_S = 15.0  # for a running node to follow


def invite(
    folder: Path,
    listen: str | None = None,
    *,
    lifetime_s: float = 3600,
    name: str | None = None,
    port: int | None = None,
) -> Code:
    """Founds a site if the folder has none. ``listen`` counts only while the node is stopped."""
    host = parse_listen(listen).host
    with _admin_lock(folder):
        if not read_member_id(folder):
            _forget(folder)
            with closing(_new_store(folder)) as store:
                store.set_note("site", store.identity.id)
                Records(store).enter(_admission(store.identity, folder, name))
                write_member_id(folder, store.identity.id)
        with as_member(folder) as (store, records):
            running, busy = is_running(folder), store.run("SELECT 1 FROM invitations")
            before = store.note("door")
            port = port or (before if busy else free_port("127.0.0.1"))
            with store.writing():
                store.set_note("door", port)
                secret = new_invitation(store, lifetime_s, None if running else time.time())
            if running:
                if not _wait(lambda: store.note("door state", {}).get("port") == port):
                    raise Unavailable("the running node has not opened its mesh; its log says why")
                if problem := store.note("door state")["problem"]:
                    cancel_invitation(store, secret)
                    store.set_note("door", before)  # where the earlier codes lead
                    raise Unavailable(f"{problem}; choose another with --port")
                records.refresh()
                hosts = [address.host for address in addresses_of(records, store.identity.id)]
            else:  # it may yet be started on loopback
                hosts = ["127.0.0.1"] * ip_address(host).is_unspecified + own_hosts(host)
            expires = int(time.time() + lifetime_s)
            return Code(store.identity.id, secret, expires, port, tuple(dict.fromkeys(hosts)))


def join(folder: Path, code: Code, *, name: str | None = None, patience_s: float = 5) -> list[Member]:
    """The inviter must be running, or start within ``patience_s``. Returns the site's members."""
    with _admin_lock(folder):
        if read_member_id(folder):
            with suppress(Forbidden), as_member(folder):
                raise Conflict(f"{folder} is already in a site; to change, run `hearabouts mesh leave` first")
            _forget(folder)
        with closing(_new_store(folder)) as store:  # a key from a failed try is kept: it may be admitted
            welcome = _call_inviter(
                code, store.identity, _admission(store.identity, folder, name), patience_s
            )
            if welcome.refusal:
                raise Forbidden(f"the inviting node refused: {welcome.refusal!s:.200}")
            store.run("DELETE FROM records")
            store.set_note("site", welcome.site)
            (records := Records(store)).merge(welcome.records)
            if store.identity.id not in records.roster.members:
                raise HearaboutsError("the inviting node's list of members does not hold this node")
            write_member_id(folder, store.identity.id)
            if is_running(folder) and not _wait(lambda: code.inviter in store.note("alive", [])):
                raise Unavailable(
                    "joined, but there is no link to the inviting node yet; see this node's log, and check "
                    "that no firewall blocks the ports in `hearabouts mesh list`"
                )
    return members(folder)


def members(folder: Path) -> list[Member]:
    """As the folder's node last saw them. None is alive while it is stopped."""
    with as_member(folder) as (store, records):
        alive = store.note("alive", []) if is_running(folder) else []
        return list_members(records, alive, store.note("seen", {}) | dict.fromkeys(alive, time.time()))


def named(records: Records, node: str) -> Member:
    """``node`` is a name, or at least four letters from the start of an id."""
    everyone = list_members(records, (), {})
    found = [one for one in everyone if one.name == node or (len(node) >= 4 and one.id.startswith(node))]
    if not found:
        raise NotFound(f"no member has the name or id {node!r:.70}; see `hearabouts mesh list`")
    if len(found) > 1:
        raise Conflict(f"{node!r} fits {', '.join(one.id[:8] for one in found)}; give one of those ids")
    return found[0]


def remove(folder: Path, node: str, *, force: bool = False) -> Member:
    """``node`` is as for `named`. ``force`` allows a stale view."""
    with _admin_lock(folder), as_member(folder) as (store, records):
        member = named(records, node)
        if member.id == store.identity.id:
            raise Conflict("that is this node; run `hearabouts mesh leave`")
        if len(records.roster.members) > 2 and not (force or is_running(folder)):
            raise Conflict(
                f"this node is stopped, so it may not know all that {member.name} has admitted and shared, "
                "and the removal would undo that; start it first, or add --force"
            )
        records.remove(member.id)
        _wait(lambda: not is_running(folder) or member.id not in store.note("alive", []))
        return member


def leave(folder: Path) -> str | None:
    """Erase the folder's key and records. Returns its id if no other member could be told."""
    with _admin_lock(folder):
        if not (folder / MESH_FOLDER).exists():
            raise _not_joined(folder)
        untold = read_member_id(folder)
        try:
            with as_member(folder) as (store, records):
                running, alive = is_running(folder), store.note("alive", [])
                alone = len(records.roster.members) == 1
                records.remove(store.identity.id)
                closed = running and _wait(lambda: not store.note("alive"))
                if alone or (closed and len(alive) > 1):
                    untold = None
        except Forbidden:
            untold = None
        except HearaboutsError:  # leaving is also the way out of damaged files
            pass
        _forget(folder)
        return untold


def _call_inviter(code: Code, identity: Identity, admission: Admission, patience_s: float) -> Welcome:
    deadline, faults = time.monotonic() + patience_s, {}
    while True:
        for address in (Address(host, code.port) for host in code.hosts):
            try:
                return request_admission(address, code, identity, admission)
            except OSError as error:
                faults[address] = f"{address} ({error.strerror or error})"
        if time.monotonic() >= deadline:
            break
        time.sleep(0.2)
    advice = "start `hearabouts serve` there or open that port, and use the same code again"
    if time.time() > code.expires:
        advice = "by this machine's clock the code has expired, so make a new one"
    raise Unavailable(f"cannot reach the inviting node at {', '.join(faults.values())}; {advice}")


def _admission(identity: Identity, folder: Path, name: str | None) -> Admission:
    if name is None:
        host, own = socket.gethostname().partition(".")[0][:30], folder.resolve().name
        name = re.sub(r"[^\w.-]", "_", host if own == "hearabouts" else f"{host}-{own}")[:64]
    try:
        return Admission(certificate=identity.certificate, name=name)
    except ValidationError:
        raise HearaboutsError(
            f"the name {name!r:.80} must be 1 to 64 letters, digits, spaces, dots or dashes; set --name"
        ) from None


def _new_store(folder: Path) -> Store:
    (folder / MESH_FOLDER).mkdir(mode=0o700, exist_ok=True)
    if not (key := folder / MESH_FOLDER / KEY_FILE).exists():
        Identity.create(key)
    return Store(folder)


def _forget(folder: Path) -> None:
    if (folder / MESH_FOLDER).exists():
        write_member_id(folder, None)
        shutil.rmtree(folder / MESH_FOLDER)


@contextmanager
def as_member(folder: Path) -> Iterator[tuple[Store, Records]]:
    if not read_member_id(folder):
        raise _not_joined(folder)
    with closing(Store(folder)) as store:
        records = Records(store)
        if store.identity.id not in records.roster.members:
            raise Forbidden(
                "this node was removed from its site; join with a new code, or run `hearabouts mesh leave`"
            )
        yield store, records


def _not_joined(folder: Path) -> NotFound:
    return NotFound(f"{folder} is in no site; `hearabouts mesh invite` founds one, and `mesh join` joins one")


def _admin_lock(folder: Path) -> FileLock:
    """One command at a time."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(folder / "mesh-admin.lock")


def _wait(done: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _PATIENCE_S
    while not done():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
