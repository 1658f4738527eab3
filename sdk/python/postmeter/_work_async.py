"""The worker for asyncio."""

import asyncio
import contextvars
import inspect
import uuid
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Unpack

from . import types
from ._blocking import result_of
from ._error import APIError, NoAnswerError
from ._operations import AsyncClient
from ._transport import require_async
from ._worker import Handler, Reply, Worker, log

# A poll that is cancelled is repeated to its end, so its length bounds the time to stop.
MAX_POLL_SECONDS = 2
# This bounds each step of stopping when the server does not answer.
CLEAN_UP_SECONDS = 5


async def work_async(
    client: AsyncClient,
    email: str,
    handler: Handler,
    /,
    *,
    concurrency: int = 8,
    stop: asyncio.Event | None = None,
    retry_seconds: int = 60,
    include_automated: bool = False,
    **params: Unpack[types.ClaimMessageParams],
) -> None:
    """Is `work` for an AsyncClient, with up to `concurrency` messages in hand. Those of one thread still come in order.

    Once `stop` is set, it finishes the messages in hand and returns. If it is cancelled, it cancels their handlers and gives
    them back first. A handler that is not `async def` is called in a thread, where it runs to its end.
    """
    require_async(client, "work")
    if concurrency < 1:
        raise ValueError("concurrency must be at least 1")
    params["wait"] = min(params.get("wait", MAX_POLL_SECONDS), MAX_POLL_SECONDS)
    threads = ThreadPoolExecutor(concurrency)
    worker = _AsyncWorker(client, email, handler, retry_seconds, include_automated, params, stop or asyncio.Event(), threads)
    lanes = [asyncio.create_task(worker.lane()) for _ in range(concurrency)]
    try:
        ended, _ = await asyncio.wait(lanes, return_when=asyncio.FIRST_EXCEPTION)
        for lane in ended:
            lane.result()
    finally:
        # A TaskGroup would cancel again the lanes that the end of asyncio.run has cancelled, and so cut their clean-up short.
        for lane in lanes:
            if not lane.cancelling():
                lane.cancel()
        threads.shutdown(wait=False)
        await asyncio.gather(*lanes, return_exceptions=True)


@dataclass
class _AsyncWorker(Worker):
    stop: asyncio.Event
    threads: ThreadPoolExecutor
    """The loop's own are few, and look up the server's name. Handlers that filled them would keep leases from being extended."""
    polling: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def lane(self) -> None:
        """Handles one message at a time. Only one of the idle lanes polls."""
        while not _is_cancelled():  # A handler can swallow the CancelledError, or raise another error in its place.
            async with self.polling:
                if self.stop.is_set():
                    return
                claim = await self.poll(str(uuid.uuid4()))
            if claim:
                await self.run(claim)

    async def poll(self, idempotency_key: str) -> types.Claim | None:
        try:
            return await super().poll(idempotency_key)
        except asyncio.CancelledError:
            # The server may have granted a claim whose answer was on its way. The same key gets that claim again.
            with suppress(APIError, NoAnswerError, TimeoutError):
                async with asyncio.timeout(CLEAN_UP_SECONDS):
                    claim = await self.claim(idempotency_key)
                if claim:
                    await self.give_back(claim)
            raise

    async def abandon(self, claim: types.Claim) -> None:
        # The last poll must end first, or it would take the message again and use up another attempt.
        async with self.polling if _is_cancelled() or self.stop.is_set() else nullcontext():
            await self.give_back(claim)

    async def give_back(self, claim: types.Claim) -> None:
        try:
            async with asyncio.timeout(CLEAN_UP_SECONDS):
                await super().abandon(claim)
        except TimeoutError:
            log.warning("cannot release %s in time, so it will lapse instead", claim["id"])

    async def pause(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.stop.wait()
        return not self.stop.is_set()

    async def handle(self, claim: types.Claim) -> Reply | None:
        try:
            # In a task of its own, what the handler cancels, as a TaskGroup does, cannot pass for the lane's end.
            return await asyncio.create_task(self.call_handler(claim))
        except asyncio.CancelledError as error:
            if _is_cancelled():
                raise
            raise RuntimeError("the handler awaited something that was cancelled") from error

    async def call_handler(self, claim: types.Claim) -> Reply | None:
        handler = self.handler
        if inspect.iscoroutinefunction(self.handler):
            return await result_of(handler(claim))
        context = contextvars.copy_context()
        return await result_of(await asyncio.get_running_loop().run_in_executor(self.threads, lambda: context.run(handler, claim)))

    @contextmanager
    def extending(self, claim: types.Claim) -> Generator[None, None, None]:
        task = asyncio.create_task(self.keep_extending(claim, lambda seconds: asyncio.sleep(seconds, True)))
        try:
            yield
        finally:
            task.cancel()


def _is_cancelled() -> bool:
    task = asyncio.current_task()
    return bool(task and task.cancelling())
