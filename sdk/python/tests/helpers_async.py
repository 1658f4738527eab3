"""Run by test/sdk_asyncio_test.go. The rules that both clients share are checked in helpers.py."""

import asyncio
import os
import socket
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, Unpack, cast
from unittest import mock

import postmeter
from postmeter import APIError, AsyncClient, Client, NoAnswerError, types

Raised = TypeVar("Raised", bound=BaseException)

READER, BUSY, CANCELLED, UNRULY, MIXED, LEFT = (os.environ[name] for name in ("READER", "BUSY", "CANCELLED", "UNRULY", "MIXED", "LEFT"))
client, blocking = AsyncClient(), Client()


def through(faults: str) -> AsyncClient:
    return AsyncClient(f"{os.environ['PROXY']}/{faults}")


async def raises(kind: type[Raised], call: Awaitable[object]) -> Raised:
    try:
        await call
    except kind as error:
        return error
    raise AssertionError(f"no {kind.__name__} was raised")


def refusal(call: Callable[[], object]) -> str:
    try:
        call()
    except TypeError as error:
        return str(error)
    raise AssertionError("nothing was refused")


async def until_claimed(agent: str, count: int) -> None:
    while (await client.count_claims(agent))["claimed"] != count:
        await asyncio.sleep(0.05)


async def never(_claim: types.Claim) -> None:
    await asyncio.Event().wait()


async def check_routes_to_the_server() -> None:
    secure = AsyncClient(os.environ["TLS_URL"])
    assert (await secure.get_agent(READER))["email"] == READER
    with mock.patch.dict(os.environ, no_proxy="", http_proxy=os.environ["FORWARD_PROXY"], https_proxy=os.environ["FORWARD_PROXY"]):
        for proxied in (secure, client):
            assert (await proxied.get_agent(READER))["email"] == READER
    with socket.socket() as one, socket.socket() as other:
        for deaf in (one, other):
            deaf.bind(("127.0.0.1", 0))
        both = [(deaf.family, deaf.type, 0, "", deaf.getsockname()) for deaf in (one, other)]
        with mock.patch("socket.getaddrinfo", return_value=both):
            assert (await raises(NoAnswerError, AsyncClient("http://down.test", retries=0).get_agent(READER))).refused


async def check_calls() -> None:
    assert (await through("lost,html").send_message(READER, to=["reader@outside.test"], subject="Long", text="Grüße. " * 20000))["message_id"]
    assert (await through("cut").get_agent(READER))["email"] == READER
    assert (await raises(APIError, through("moved").get_agent(READER))).status == 307
    impatient = AsyncClient(f"{os.environ['PROXY']}/held,pass", retries=0, timeout_seconds=0.1)
    assert not (await raises(NoAnswerError, impatient.get_agent(READER))).refused
    assert [m["subject"] async for m in postmeter.paginate_async(client.list_messages, READER, limit=1, sort="asc")][:2] == ["One", "Two"]
    assert await postmeter.wait_for_code_async(client, READER) == "482913"


async def check_concurrency() -> None:
    """No handler ends until all three run, and until each has had its lease extended."""
    stop, together, extended = asyncio.Event(), asyncio.Barrier(3), dict[str, asyncio.Event]()

    class Watched(AsyncClient):
        async def extend_claim(self, email: str, id: str, /, **params: Unpack[types.ExtendClaimParams]) -> types.ClaimState:
            state = await super().extend_claim(email, id, **params)
            extended[id].set()
            return state

    async def handle(claim: types.Claim) -> postmeter.Reply:
        extended[claim["id"]] = asyncio.Event()
        await together.wait()
        stop.set()
        await extended[claim["id"]].wait()
        return {"text": "Done."}

    await postmeter.work_async(Watched(), BUSY, handle, stop=stop, lease_seconds=15)
    assert await client.count_claims(BUSY) == {"waiting": 0, "claimed": 0, "set_aside": 0}


async def check_stopping_in_an_outage() -> None:
    """One lane cannot complete its message, while another has a poll open."""
    stop, attempts = asyncio.Event(), list[int]()

    class Failing(AsyncClient):
        async def complete_claim(self, email: str, id: str, /) -> types.ClaimState:
            stop.set()
            return await AsyncClient(f"{os.environ['PROXY']}/html", retries=0).complete_claim(email, id)

    async def handle(claim: types.Claim) -> None:
        attempts.append(claim["attempt"])

    await postmeter.work_async(Failing(), CANCELLED, handle, stop=stop)
    assert attempts == [4], attempts


async def check_cancelling() -> None:
    """It is cancelled while the answer to its poll is on the way, and then while its handler runs."""
    for route in (through("held"), client):
        worker = asyncio.create_task(postmeter.work_async(route, CANCELLED, never, lease_seconds=3600))
        await until_claimed(CANCELLED, 1)
        worker.cancel()
        await raises(asyncio.CancelledError, worker)
        assert await client.count_claims(CANCELLED) == {"waiting": 1, "claimed": 0, "set_aside": 0}
    claim = await client.claim_message(CANCELLED)
    assert claim and claim["attempt"] == 3, claim  # Each cancellation used one.
    await client.release_claim(CANCELLED, claim["id"], delay_seconds=0)
    await check_stopping_in_an_outage()
    assert (await raises(APIError, postmeter.work_async(client, "nobody@agents.localhost", never))).status == 404


async def check_cancelling_unruly_handlers() -> None:
    """The first handler's TaskGroup fails, which cancels the task that it is in. The second turns its cancellation into an error."""
    began = asyncio.Event()

    async def fail() -> None:
        raise RuntimeError("a child failed")

    async def handle(claim: types.Claim) -> None:
        if claim["attempt"] == 1:
            async with asyncio.TaskGroup() as group:
                group.create_task(fail())
        try:
            began.set()
            await never(claim)
        finally:
            raise RuntimeError("the clean-up failed")

    worker = asyncio.create_task(postmeter.work_async(client, UNRULY, handle, concurrency=1, retry_seconds=0))
    await began.wait()
    worker.cancel()
    await asyncio.wait([worker], timeout=30)
    assert worker.cancelled() and await client.count_claims(UNRULY) == {"waiting": 1, "claimed": 0, "set_aside": 0}


async def check_mixing() -> None:
    assert "work_async" in refusal(lambda: postmeter.work(cast("Any", client), MIXED, never))
    assert "work_async" in refusal(lambda: postmeter.work(blocking, MIXED, never))
    assert "paginate_async" in refusal(lambda: list(postmeter.paginate(cast("Any", client.list_messages), MIXED)))
    assert "AsyncClient" in str(await raises(TypeError, postmeter.work_async(cast("Any", blocking), MIXED, never)))

    stop, loop, attempts = asyncio.Event(), asyncio.get_running_loop(), list[int]()

    async def awaits_the_cancelled() -> None:
        gone = loop.create_future()
        gone.cancel()
        await gone

    def plain(claim: types.Claim) -> Awaitable[None] | None:
        assert threading.current_thread() is not threading.main_thread()
        asyncio.run_coroutine_threadsafe(asyncio.to_thread(int), loop).result(30)  # The loop's one thread is free for lookups.
        attempts.append(claim["attempt"])
        if claim["attempt"] == 1:
            return awaits_the_cancelled()
        loop.call_soon_threadsafe(stop.set)
        return None

    await postmeter.work_async(client, MIXED, plain, stop=stop, subject_contains="a", retry_seconds=0, concurrency=1)
    assert attempts == [1, 2], attempts


def check_an_async_handler_in_the_blocking_worker() -> None:
    stop, loops = threading.Event(), list[asyncio.AbstractEventLoop]()

    async def handle(claim: types.Claim) -> None:
        assert claim["attempt"] == 1 and (await client.get_thread(MIXED, claim["message"]["thread_id"]))["message_count"] == 1
        loops.append(asyncio.get_running_loop())
        if len(loops) == 3:
            stop.set()

    postmeter.work(blocking, MIXED, handle, stop=stop)
    assert len(set(loops)) == 1 and blocking.count_claims(MIXED) == {"waiting": 0, "claimed": 0, "set_aside": 0}


async def main() -> asyncio.Task[None]:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    await check_routes_to_the_server()
    await asyncio.gather(check_calls(), check_concurrency(), check_cancelling(), check_cancelling_unruly_handlers(), check_mixing())
    # The end of asyncio.run cancels this worker and each of its tasks.
    left_running = asyncio.create_task(postmeter.work_async(client, LEFT, never, lease_seconds=3600))
    await until_claimed(LEFT, 2)
    return left_running


assert asyncio.run(main()).cancelled()
assert blocking.count_claims(LEFT) == {"waiting": 2, "claimed": 0, "set_aside": 0}
assert threading.active_count() == 1
check_an_async_handler_in_the_blocking_worker()
