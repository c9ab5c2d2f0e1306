"""Run calls on a Dask cluster. joblib's backend would bypass a cluster of one thread."""

import pickle
import warnings
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

WAIT_SECONDS = 10


def on_cluster(calls: Iterator[Callable[[], Any]], scheduler: str) -> Generator[Any, None, None]:
    """Each call's result, in the order that they finish."""
    try:
        from distributed import Client, KilledWorker, as_completed
        from distributed.comm import CommClosedError
        from distributed.protocol.pickle import dumps
    except ImportError:
        raise ValueError("--scheduler needs Dask: install floss with its [dask] extra.") from None

    # Nested, this travels by value, and the calls as bytes. So the scheduler imports nothing, and
    # what a worker cannot import is a task's ordinary error.
    def run(call: bytes) -> Any:
        try:
            loaded = pickle.loads(call)
        except Exception as error:
            raise ValueError(
                f"A Dask worker cannot load its task: {error!r}. Install floss, and any module "
                "that holds your own loss, similarity or model, on every worker."
            ) from None
        return loaded()

    try:
        client = Client(scheduler, timeout=WAIT_SECONDS, set_as_default=False)
    except OSError:
        raise ConnectionError(f"No Dask scheduler answers at {scheduler}.") from None
    with client:
        running = as_completed(loop=client.loop)

        def top_up() -> None:
            """Each call holds a copy of the rows, so only a few wait for each thread."""
            room = 4 * max(sum(client.nthreads().values()), 1) - running.count()
            for call in islice(calls, max(room, 0)):
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    running.add(client.submit(run, dumps(call), pure=False))

        try:
            top_up()  # first, since a cluster may start its workers on demand
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
            for future in running:
                yield future.result()
                top_up()
        except KilledWorker:
            raise ChildProcessError(
                "One task has killed several Dask workers. They may need more memory."
            ) from None
        except Exception as error:
            # Dask reports a lost scheduler in many ways, some of them as a bare Exception.
            if client.status == "running" and not isinstance(
                error, CancelledError | CommClosedError
            ):
                raise
            raise ConnectionError(f"Lost the Dask scheduler at {scheduler}.") from None
