"""Paging, and waiting for a one-time code."""

import inspect
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Generic, ParamSpec, TypedDict, TypeVar, Unpack, cast

from . import types
from ._blocking import result_of, run_blocking
from ._operations import AsyncClient, Client
from ._transport import require_async, require_blocking

MAX_WAIT_SECONDS = 120

Item = TypeVar("Item")
Params = ParamSpec("Params")


class Page(TypedDict, Generic[Item]):
    items: list[Item]
    next_cursor: str | None


def paginate(method: Callable[Params, Page[Item]], /, *args: Params.args, **params: Params.kwargs) -> Iterator[Item]:
    """Yields every item of a list, fetching each page when it is needed."""
    if inspect.iscoroutinefunction(cast("object", method)):
        raise TypeError("paginate takes a method of Client; with an AsyncClient, use `async for` and paginate_async")
    while True:
        page = method(*args, **params)
        yield from page["items"]
        if page["next_cursor"] is None:
            return
        params["cursor"] = page["next_cursor"]


async def paginate_async(method: Callable[Params, Awaitable[Page[Item]]], /, *args: Params.args, **params: Params.kwargs) -> AsyncIterator[Item]:
    """Yields every item of an AsyncClient's list, fetching each page when it is needed."""
    while True:
        page = await result_of(method(*args, **params))
        for item in page["items"]:
            yield item
        if page["next_cursor"] is None:
            return
        params["cursor"] = page["next_cursor"]


def wait_for_code(client: Client, email: str, /, *, timeout_seconds: float = 120, **filters: Unpack[types.ListMessagesParams]) -> str:
    """Returns the code in the newest unread message that has one, and marks that read. Raises TimeoutError."""
    require_blocking(client, "wait_for_code")
    return run_blocking(_wait_for_code(client, email, timeout_seconds, filters))


async def wait_for_code_async(
    client: AsyncClient, email: str, /, *, timeout_seconds: float = 120, **filters: Unpack[types.ListMessagesParams]
) -> str:
    """Is wait_for_code for an AsyncClient."""
    require_async(client, "wait_for_code")
    return await _wait_for_code(client, email, timeout_seconds, filters)


async def _wait_for_code(client: Client | AsyncClient, email: str, timeout_seconds: float, filters: types.ListMessagesParams) -> str:
    deadline = time.monotonic() + timeout_seconds
    filters["has_code"] = True
    filters["limit"] = 1
    while True:
        filters["wait"] = max(0, math.ceil(min(MAX_WAIT_SECONDS, deadline - time.monotonic())))
        for summary in (await result_of(client.list_messages(email, **filters)))["items"]:
            parsed = (await result_of(client.get_message(email, summary["id"], raw=False))).get("parsed")
            if parsed and parsed["codes"]:
                return parsed["codes"][0]
        if time.monotonic() >= deadline:
            raise TimeoutError(f"no code reached {email} in {timeout_seconds} seconds")
