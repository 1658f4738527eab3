"""The worker that blocks."""

import asyncio
import inspect
import threading
import uuid
from collections.abc import Generator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Unpack

from . import types
from ._blocking import result_of, run_blocking
from ._operations import Client
from ._transport import require_blocking
from ._worker import Handler, Reply, UnusableHandler, Worker

# A poll is never abandoned, since that could strand a claim. So its length bounds the time to stop.
POLL_SECONDS = 5


def work(
    client: Client,
    email: str,
    handler: Handler,
    /,
    *,
    stop: threading.Event | None = None,
    retry_seconds: int = 60,
    include_automated: bool = False,
    **params: Unpack[types.ClaimMessageParams],
) -> None:
    """Gives the agent's messages to the handler, one at a time, until `stop` is set.

    The handler returns a reply, or None to finish without one. With `hand_over`, beside a text or alone, a person gets the
    thread. If it raises, the message comes back after `retry_seconds`. An outage is waited out; a refusal to claim, such as
    of a revoked key, is raised. An `async def` handler runs in an event loop of the worker's own.

    As RFC 3834 asks, replies say that a program wrote them, and mail from programs and lists is not answered.
    That mail gets the label claim:passed-over. With `include_automated` it goes to the handler instead.
    """
    require_blocking(client, "work")
    if inspect.iscoroutinefunction(handler):
        _require_no_loop()
    stop = stop or threading.Event()
    params.setdefault("wait", POLL_SECONDS)
    with closing(asyncio.Runner()) as loop:
        worker = _BlockingWorker(client, email, handler, retry_seconds, include_automated, params, stop, loop)
        while not stop.is_set():
            if claim := run_blocking(worker.poll(str(uuid.uuid4()))):
                run_blocking(worker.run(claim))


def _require_no_loop() -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise UnusableHandler("work cannot run an async handler inside an event loop; use `await work_async(AsyncClient(), ...)`")


@dataclass
class _BlockingWorker(Worker):
    stop: threading.Event
    loop: asyncio.Runner
    """It starts only if the handler needs it."""

    async def pause(self, seconds: float) -> bool:
        return not self.stop.wait(seconds)

    async def handle(self, claim: types.Claim) -> Reply | None:
        answer = self.handler(claim)
        if not inspect.isawaitable(answer):
            return await result_of(answer)
        _require_no_loop()
        return self.loop.run(result_of(answer))

    @contextmanager
    def extending(self, claim: types.Claim) -> Generator[None, None, None]:
        done = threading.Event()

        async def pause(seconds: float) -> bool:
            return not done.wait(seconds)

        threading.Thread(target=lambda: run_blocking(self.keep_extending(claim, pause)), daemon=True).start()
        try:
            yield
        finally:
            done.set()
