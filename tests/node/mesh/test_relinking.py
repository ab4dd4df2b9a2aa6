"""Links that break and come back at awkward moments, between real sessions on loopback."""

import socket
import threading
import time
from contextlib import ExitStack, suppress

import numpy as np
import pytest
from mesh_rig import linked, until

from hearabouts.node.mesh import member
from hearabouts.node.mesh.addresses import Address


class Cable(ExitStack):
    """Passes TCP on to ``target``. An end that closes tells the other nothing, as when packets are lost."""

    def __init__(self, target):
        super().__init__()
        self._listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address, self.ends = Address(*self._listener.getsockname()), []
        self.callback(self._listener.shutdown, socket.SHUT_RDWR)
        threading.Thread(target=self._accept, args=[target], daemon=True).start()

    def _accept(self, target):
        with suppress(OSError):
            while True:
                caller = self.enter_context(self._listener.accept()[0])
                with suppress(ConnectionError), ExitStack() as unanswered:
                    unanswered.enter_context(caller)
                    called = self.enter_context(socket.create_connection(target))
                    unanswered.pop_all()
                    self.ends.append((caller, called))
                    for way in ((caller, called), (called, caller)):
                        threading.Thread(target=self._pass_on, args=way, daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65_536):
                sink.sendall(data)


@pytest.fixture
def cabled(peers, monkeypatch):
    """Two nodes that dial each other, and the cable that leads to each."""
    a, b = nodes = peers("ab")
    with ExitStack() as stack:
        targets = [each.addresses[0] for each in a.mesh.members()]
        cables, config = {each: stack.enter_context(Cable(each)) for each in targets}, member.zenoh_config
        for node in nodes:
            node.stop()
        monkeypatch.setattr(
            member, "zenoh_config", lambda *rest: config(*rest[:-1], [cables[to].address for to in rest[-1]])
        )
        linked(a.start(), b.start())
        yield a.mesh, b.mesh, *cables.values()


def test_a_node_that_saw_its_links_break_before_its_peer_did_finds_it_again(cabled):
    a, b, to_a, to_b = cabled
    until(lambda: [len(mesh._links._session.info.links()) for mesh in (a, b)] == [2, 2])
    dialled = len(to_b.ends)
    for ends in [*to_b.ends, *(ends[1:] for ends in to_a.ends)]:  # b keeps the link that it dialled
        for end in ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
    until(lambda: len(to_b.ends) > dialled)
    until(lambda: a.ask([b.id], "echo", b"", 1) and b.ask([a.id], "echo", b"", 1))


def test_a_session_that_closes_while_it_is_dialled_leaves_no_trace(peers, monkeypatch):
    a, b = (node.mesh for node in peers("ab"))
    monkeypatch.setattr(member.Mesh, "poll", lambda _: True)
    time.sleep(0.3)  # for a poll that is under way
    for delay_s in np.random.default_rng(0).uniform(0, 0.006, 60):
        a._connect()
        time.sleep(delay_s)
        b._connect()
        until(lambda: a._links._runs == {b.id: [b._links._run]})
