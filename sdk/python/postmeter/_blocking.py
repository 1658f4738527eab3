"""Lets each rule be written once, as a coroutine, for both clients.

The synchronous client gives such a coroutine calls that block instead of suspending, so it runs to its end without an event loop.
"""

import inspect
from collections.abc import Awaitable, Coroutine
from typing import TypeVar, cast

Result = TypeVar("Result")


def run_blocking(coroutine: Coroutine[object, None, Result]) -> Result:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    coroutine.close()
    raise RuntimeError("a method of the synchronous client must not be async; use AsyncClient")


async def result_of(call: Result | Awaitable[Result]) -> Result:
    """Returns the result of a call to either client."""
    return cast("Result", await call if inspect.isawaitable(call) else call)
