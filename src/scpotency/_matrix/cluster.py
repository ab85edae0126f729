"""Keep a function, and the network inside it, on every worker of a dask cluster."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from distributed import WorkerPlugin, get_worker


class _Holder(WorkerPlugin):
    """A plugin reaches each worker once, restarted ones too. Scattered data would be dropped and sent again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function


@contextmanager
def on_workers(client: Any, function: Callable[..., Any]) -> Iterator[Callable[..., Any]]:
    """Send `function` to the workers, and give a small stand-in that calls it there."""
    name = f"scpotency-{uuid4().hex}"
    client.register_plugin(_Holder(function), name=name)
    try:
        yield partial(_call, name)
    finally:
        client.unregister_worker_plugin(name)


def _call(name: str, *arguments: Any) -> Any:
    return get_worker().plugins[name].function(*arguments)
