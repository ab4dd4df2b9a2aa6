"""Who gets in, and who stays out."""

import json
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
import zenoh
from cryptography import x509
from mesh_rig import LOOPBACK, join_all, linked, until

from hearabouts.errors import HearaboutsError
from hearabouts.node.errors import Forbidden, Unavailable
from hearabouts.node.mesh import admin, identity
from hearabouts.node.mesh.addresses import Address, free_port
from hearabouts.node.mesh.identity import Identity
from hearabouts.node.mesh.links import Links
from hearabouts.node.mesh.record import Record
from hearabouts.node.mesh.records import Records
from hearabouts.node.mesh.roster import ROSTER, Admission, Removal, Roster
from hearabouts.node.mesh.store import Store
from hearabouts.node.mesh.transport import zenoh_config


def names(peer):
    return [member.name for member in peer.mesh.members()]


def key_of(peer):
    return Identity(peer.folder / "mesh" / "key.pem")


def address_of(peer):
    return next(member for member in peer.mesh.members() if member.id == peer.mesh.id).addresses[0]


def completes_handshake(key, address):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.load_cert_chain(key.path)
    with socket.create_connection(address, 30) as plain, context.wrap_socket(plain) as stream:
        stream.settimeout(1)
        try:
            stream.recv(1)
        except TimeoutError:  # Zenoh waits for the caller to speak
            return True
        except ssl.SSLError:
            return False


@contextmanager
def session(key, trusted, port=0, dial=(), mode="peer"):
    config = zenoh_config(key, [one.certificate for one in trusted], [Address("127.0.0.1", port)], dial)
    config.insert_json5("mode", json.dumps(mode))
    with closing(Links(key.id)) as links:
        links.handlers["echo"] = lambda payload: payload
        links.open(config)
        yield links


def test_a_code_admits_exactly_one_node(peer):
    a = peer("a").start()
    code = admin.invite(a.folder, name="a")

    def attempt(name):
        try:
            return len(admin.join(peer(name).folder, code, name=name))
        except Forbidden as error:
            return str(error).rpartition(": ")[2]

    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(attempt, "bcd"))
    assert sorted(outcomes, key=str) == [2, *["the code has been used, and admits only one node"] * 2]
    assert len(names(a)) == 2


def test_a_wrong_or_expired_code_admits_nobody_and_the_port_closes(peer):
    a, b = peer("a").start(), peer("b")
    admin.invite(a.folder, name="a", lifetime_s=3600)
    code = admin.invite(a.folder, lifetime_s=0.01)
    with closing(Store(a.folder)) as store:
        until(lambda: len(store.run("SELECT 1 FROM invitations")) == 1)
    for bad in (code, replace(code, secret=bytes(16))):
        with pytest.raises(Forbidden, match="expired"):
            admin.join(b.folder, bad)
    with pytest.raises(Unavailable, match="not the node that made the code"):
        admin.join(b.folder, replace(admin.invite(a.folder), inviter="0" * 32), patience_s=0)
    with closing(Store(a.folder)) as store:  # as after the clock was set back by a year
        store.run("UPDATE invitations SET made = made + 3e7")
        until(lambda: store.note("door state")["port"] is None)
    with pytest.raises(Unavailable, match="refused"):
        admin.join(b.folder, code, patience_s=0)
    assert names(a) == ["a"]


def test_any_member_invites_and_a_removal_reaches_a_peer_that_was_down(peers, peer):
    a, b, c = peers("abc")
    a.stop()
    join_all([b.folder, (d := peer("d").start()).folder])
    linked(b, c, d)
    c.mesh.records.put("tokens", "before", b"stays")
    linked(b, c, d)
    removed = key_of(c)
    admin.remove(d.folder, "c")
    until(lambda: c.mesh is None)
    linked(a.start(), b, d)
    assert names(a) == ["a", "b", "d"]
    assert a.mesh.records.get("tokens", "before") == b"stays"
    assert completes_handshake(key_of(b), address_of(a))
    assert not any(completes_handshake(removed, address_of(one)) for one in (a, b, d))
    c.stop()
    assert c.start().mesh is None
    with pytest.raises(Forbidden, match="was removed"):
        admin.invite(c.folder)
    join_all([a.folder, c.folder])
    linked(a, b, c, d)
    assert c.mesh.id != removed.id


def test_what_a_removed_node_tells_a_stale_peer_is_undone(peers, peer):
    a, stale, removed = peers("abc")
    removed.mesh.records.put("tokens", "kept", b"first")
    linked(a, stale, removed)
    stale.stop()
    removed.stop()
    a.stop()
    with pytest.raises(HearaboutsError, match="--force"):
        admin.remove(a.folder, "c")
    admin.remove(a.folder, "c", force=True)
    stale.start()
    join_all([removed.start().folder, (friend := peer("friend").start()).folder])
    removed.mesh.records.put_many("tokens", {"kept": b"second", "own": b"admin"})
    friend.mesh.records.put("tokens", "friend's", b"admin")
    linked(stale, removed, friend)
    assert len(stale.mesh.records.items("tokens")) == 3
    linked(a.start(), stale)
    for one in (a, stale):
        assert (names(one), one.mesh.records.items("tokens")) == (["a", "b"], {"kept": b"first"})


def test_another_site_and_a_trusted_certificate_of_another_name_get_nothing(peers, peer, monkeypatch):
    a, _ = peers("ab")
    other, public = peer("other"), peer("public")
    admin.invite(other.folder, LOOPBACK)
    assert not completes_handshake(key_of(other), address_of(a))

    def linked_with(guest):
        """The dialler trusts the listener, as Zenoh trusts whatever a public authority has signed."""
        keys, port = [key_of(a), guest], free_port("127.0.0.1")
        with closing(Links(guest.id)) as listener:
            config = zenoh_config(guest, [key.certificate for key in keys], [Address("127.0.0.1", port)], [])
            config.insert_json5("access_control/enabled", "false")
            listener.open(config)
            with session(key_of(a), keys, dial=[Address("127.0.0.1", port)]) as dialler:
                until(listener._session.info.peers_zid)
                time.sleep(0.5)
                return bool(dialler.alive or listener.alive)

    monkeypatch.setattr(identity, "COMMON_NAME", "www.example.org")
    admin.invite(public.folder, LOOPBACK)
    assert linked_with(key_of(other))
    assert not linked_with(key_of(public))


def test_a_peer_relays_for_nobody(peer):
    far, middle, guest = keys = [
        (admin.invite(one.folder, LOOPBACK), key_of(one))[1] for one in map(peer, "abc")
    ]
    address = Address("127.0.0.1", free_port("127.0.0.1"))
    with session(middle, keys, address.port) as hub, session(far, [middle], dial=[address]) as spoke:
        until(lambda: spoke.alive)
        with session(guest, keys, dial=[address]) as outsider:
            until(lambda: guest.id in hub.alive)
            time.sleep(0.3)
            assert outsider.alive == spoke.alive == {middle.id}
        try:
            with session(guest, keys, dial=[address], mode="client") as outsider:
                time.sleep(0.3)
                assert far.id not in outsider.alive
                replies = outsider._session.get(f"ask/{far.id}/{spoke._run}/echo", timeout=1)
                assert not any(reply.ok for reply in replies)
        except zenoh.ZError:
            assert guest.id not in spoke.alive


def test_forged_records_are_dropped_and_the_roster_cannot_be_rewritten(peers, peer):
    a, b = peers("ab")
    admin.invite((other := peer("other")).folder, LOOPBACK)
    own, stranger, records = key_of(b), key_of(other), a.mesh.records
    with closing(Store(other.folder)) as store:
        foreign = list(Records(store).held.values())
    before, entry = records.digest, records.roster.entries[0]
    genuine = Record.signed(own, "tokens", "x", 1, b"")
    records.merge(
        [
            *foreign,
            Record.signed(stranger, "tokens", "x", 1, b""),
            Record(**genuine.model_dump() | {"value": b"changed"}),
            Record.signed(own, ROSTER, entry.key, 2, None),
            Record.signed(own, ROSTER, "x", 1, Removal(node=a.mesh.id, kept=frozenset()).encode()),
        ]
    )
    records.enter(Admission(certificate=stranger.certificate * 2, name="two certificates"))
    assert records.digest == before
    assert Roster(a.mesh.id, [], records.roster.entries[::-1]).members == records.roster.members
    with pytest.raises(HearaboutsError, match="members"):
        records.put(ROSTER, entry.key, None)
    certificate = x509.load_pem_x509_certificate(own.certificate.encode())
    assert (certificate.not_valid_before_utc.year, certificate.not_valid_after_utc.year) == (1970, 9999)
