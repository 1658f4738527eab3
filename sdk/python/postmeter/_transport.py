"""Requests, and the rules for repeating them."""

import asyncio
import functools
import http.client
import json
import os
import random
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from ._blocking import run_blocking
from ._error import APIError, NoAnswerError, is_temporary
from ._http import Request, Response, exchange, exchange_async, new_opener
from .errors import BY_CODE

MAX_PAUSE_SECONDS = 60


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    query: Sequence[str] = ()
    body: bool = False
    keyed: bool = False
    """Whether it takes an Idempotency-Key."""
    repeatable: bool = False
    """Whether it is safe to repeat when its outcome is unknown."""
    conditional: bool = False
    """Whether it takes If-Match."""


class _Rules(ABC):
    """All that the two clients do alike, which is everything but waiting."""

    def __init__(self, url: str | None = None, key: str | None = None, *, retries: int = 4, timeout_seconds: float = 30) -> None:
        """The URL and key default to POSTMETER_URL and POSTMETER_KEY. A call's `wait` is added to its timeout."""
        self._url = (url or os.environ.get("POSTMETER_URL") or "http://127.0.0.1:8080").strip().rstrip("/")
        self._key = (os.environ.get("POSTMETER_KEY", "") if key is None else key).strip()
        if not self._url.lower().startswith(("http://", "https://")):
            raise ValueError("the server's URL must begin with http:// or https://")
        if not (self._key and self._key.isascii() and self._key.isprintable()):
            raise ValueError("pass an API key, or set POSTMETER_KEY to one")
        self._retries = retries
        self._timeout_seconds = timeout_seconds

    @abstractmethod
    async def _exchange(self, request: Request) -> Response: ...

    @abstractmethod
    async def _sleep(self, seconds: float) -> None: ...

    async def _perform(self, route: Route, segments: Sequence[str | int], params: Mapping[str, object]) -> object:
        request = self._request(route, segments, params)
        # Repeating a conditional write that took effect would be refused, as if somebody else had written.
        repeatable = route.keyed or route.repeatable and "If-Match" not in request.headers
        retried = 0
        while True:
            try:
                return await self._attempt(request)
            except (APIError, NoAnswerError) as error:
                pause = _pause_after(error, repeatable, retried)
                if pause is None or retried >= self._retries:
                    raise
            await self._sleep(pause)
            retried += 1

    def _request(self, route: Route, segments: Sequence[str | int], params: Mapping[str, object]) -> Request:
        fields = {name.removesuffix("_"): value for name, value in params.items()}
        headers = {"Authorization": f"Bearer {self._key}", "User-Agent": "postmeter-python", "Content-Type": "application/json"}
        if route.keyed:
            headers["Idempotency-Key"] = _header_value(fields.pop("idempotency_key", None) or uuid.uuid4())
        if route.conditional and (etag := fields.pop("if_match", None)) is not None:
            headers["If-Match"] = _header_value(etag)
        given = {name: fields.pop(name, None) for name in route.query}
        query = urllib.parse.urlencode({name: _query_value(value) for name, value in given.items() if value is not None})
        if fields and not route.body:
            raise TypeError(f"unknown parameters: {', '.join(fields)}")
        url = self._url + route.path.format(*map(_path_segment, segments)) + (query and "?" + query)
        wait = params.get("wait")
        timeout_seconds = self._timeout_seconds + (wait if isinstance(wait, int) else 0)
        return Request(route.method, url, headers, json.dumps(fields).encode() if route.body else None, timeout_seconds)

    async def _attempt(self, request: Request) -> object:
        try:
            response = await self._exchange(request)
        except (OSError, http.client.HTTPException) as error:
            cause = error.reason if isinstance(error, urllib.error.URLError) else error
            raise NoAnswerError(f"no answer from {self._url}: {str(cause) or repr(cause)}", isinstance(cause, ConnectionRefusedError)) from error
        if response.status == 204:
            return None
        header = response.headers.get("Retry-After", "")
        retry_after = int(header) if header.isdecimal() else None
        try:
            answer = json.loads(response.body)
            if response.status < 300:
                return answer
            e = answer["error"]
            failure = BY_CODE.get(e["code"], APIError)(response.status, e["code"], e["message"], e["request_id"], e.get("details"), retry_after)
        except (ValueError, KeyError, TypeError):
            failure = APIError(response.status, "unexpected_answer", f"the answer from {self._url} is not Postmeter's", retry_after=retry_after)
        raise failure


class Transport(_Rules):
    @functools.cached_property
    def _opener(self) -> urllib.request.OpenerDirector:
        return new_opener()

    async def _exchange(self, request: Request) -> Response:
        return exchange(self._opener, request)

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def _call(self, route: Route, segments: Sequence[str | int], params: Mapping[str, object]) -> object:
        return run_blocking(self._perform(route, segments, params))


class AsyncTransport(_Rules):
    async def _exchange(self, request: Request) -> Response:
        return await exchange_async(request)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def _call(self, route: Route, segments: Sequence[str | int], params: Mapping[str, object]) -> object:
        return await self._perform(route, segments, params)


def require_blocking(client: object, function: str) -> None:
    if isinstance(client, AsyncTransport):
        raise TypeError(f"{function} takes a Client; with an AsyncClient, use `await {function}_async(...)`")


def require_async(client: object, function: str) -> None:
    if isinstance(client, Transport):
        raise TypeError(f"{function}_async takes an AsyncClient; a Client would block the event loop")


def _pause_after(error: APIError | NoAnswerError, repeatable: bool, retried: int) -> float | None:
    """Returns the seconds to wait before repeating a request, or None if it must not be repeated."""
    nothing_done = error.refused if isinstance(error, NoAnswerError) else error.status == 429
    if not is_temporary(error) or not (repeatable or nothing_done):
        return None
    asked = isinstance(error, APIError) and error.retry_after or 0
    if asked > MAX_PAUSE_SECONDS:
        return None
    return max(asked, (1 << min(retried, 4)) * random.uniform(0.25, 0.5))


def _path_segment(value: str | int) -> str:
    text = str(value).strip()
    if text in ("", ".", ".."):
        raise ValueError(f"{value!r} is not an id or an address")
    return urllib.parse.quote(text, safe="@")


def _header_value(value: object) -> str:
    text = str(value).strip()
    if not text.isprintable():
        raise ValueError(f"{value!r} cannot be sent in a header")
    return text


def _query_value(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, cast("list[object]", value)))
    return json.dumps(value) if isinstance(value, bool) else str(value)
