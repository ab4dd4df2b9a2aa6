"""A Dask cluster as a joblib backend. Dask places the tasks, and repeats those of a worker that is lost.

joblib's own ``dask`` backend does not serve: it waits for ever on a task that Dask has given up, and on a
cluster of one thread it runs the tasks in the client.
"""

import asyncio
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from joblib.parallel import ParallelBackendBase, SequentialBackend

from hearabouts.errors import HearaboutsError
from hearabouts.extras import how_to_install

try:
    import dask
    from distributed import Client, KilledWorker, Security, rpc
except ModuleNotFoundError as error:
    raise HearaboutsError(f"a scheduler needs Dask; {how_to_install('cluster')}") from error

__all__ = ["Cluster", "connected"]

CONNECT_S = 5
FIRST_WORKER_S = 30


class Cluster(ParallelBackendBase):  # type: ignore[misc]
    supports_retrieve_callback = True

    def __init__(self, client: Any, address: str) -> None:
        super().__init__(nesting_level=0)
        self._client, self._address = client, address
        self._running: set[Any] = set()  # Dask forgets a task when its future is dropped
        self.threads: int = max(sum(client.nthreads().values()), 1)

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(n_jobs, 2)  # given 1, joblib would do the work here

    def get_nested_backend(self) -> tuple[Any, None]:
        return SequentialBackend(nesting_level=1), None

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None]) -> Any:
        try:
            future = self._client.submit(_run, pickle.dumps(func, pickle.HIGHEST_PROTOCOL), pure=False)
        except Exception as error:  # Dask raises several kinds, and joblib's thread would swallow them
            callback(error)
            return None
        self._running.add(future)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        if isinstance(out, Exception):
            raise self._lost() from out
        self._running.discard(out)
        try:
            return out.result()
        except KilledWorker as error:
            raise HearaboutsError(
                f"{error.allowed_failures + 1} workers of {self._address} died on the same task, most likely "
                "for lack of memory; give each worker more"
            ) from error
        except (CancelledError, OSError) as error:
            raise self._lost() from error

    def _lost(self) -> HearaboutsError:
        return HearaboutsError(f"lost the Dask scheduler at {self._address}; start it, and run this again")


def _run(task: bytes) -> Any:
    """As bytes, a task's scans are opaque to Dask, so the scheduler neither unpacks nor hashes them."""
    return pickle.loads(task)()


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    """The cluster at ``address``, once it has a worker and all of it runs this release."""
    _probe(address)
    # A task's scans go with it, and are not scattered, so that they outlive any worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"}):
        client: Any = Client(address, timeout=CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
        with client:
            try:
                client.wait_for_workers(1, timeout=FIRST_WORKER_S)
            except TimeoutError as error:
                raise HearaboutsError(
                    f"the scheduler has had no worker for {FIRST_WORKER_S} s; run `dask worker {address}`"
                ) from error
            _check_releases(client, address)
            yield Cluster(client, address)


def _probe(address: str) -> None:
    """Dask's client waits for ever on a port that accepts and then says nothing, as a web server's does."""

    async def kind() -> object:
        security: Any = Security()  # type: ignore[no-untyped-call]
        remote: Any = rpc(address, connection_args=security.get_connection_args("client"))  # type: ignore[no-untyped-call]
        async with asyncio.timeout(CONNECT_S), remote:
            return (await remote.identity())["type"]

    try:
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread already has an event loop
            found = thread.submit(asyncio.run, kind()).result()
        if found == "Scheduler":
            return
        reason = f"it is a {found}"
    except Exception as error:  # what another kind of server says can break Dask's reader in any way
        reason = str(error) or f"no answer in {CONNECT_S} s"
    raise HearaboutsError(
        f"cannot reach a Dask scheduler at {address} ({reason}); `dask scheduler` prints its address"
    )


def _check_releases(client: Any, address: str) -> None:
    """Another release may learn another state from the same scans."""
    found = client.run(version, "hearabouts", on_error="return")
    try:
        found[address] = client.run_on_scheduler(version, "hearabouts")
    except PackageNotFoundError as error:
        found[address] = error
    ours = version("hearabouts")
    for machine, theirs in found.items():
        # Any other error is a worker that has just gone, which Dask deals with.
        if isinstance(theirs, str | PackageNotFoundError) and theirs != ours:
            has = f"Hearabouts {theirs}" if isinstance(theirs, str) else "no Hearabouts"
            raise HearaboutsError(f"{machine} has {has}; install {ours} on the scheduler and every worker")
