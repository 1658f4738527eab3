"""One HTTP exchange, blocking or by asyncio. Both obey the environment's proxies, and neither follows a redirect."""

import asyncio
import base64
import functools
import http.client
import io
import socket
import ssl
import urllib.parse
import urllib.request
from dataclasses import dataclass
from typing import cast


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None
    timeout_seconds: float


@dataclass(frozen=True)
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


class _KeepEveryAnswer(urllib.request.HTTPErrorProcessor):
    """Turns off redirects, which would carry the API key to another host."""

    def http_response(self, request: urllib.request.Request, response: http.client.HTTPResponse) -> http.client.HTTPResponse:
        return response

    https_response = http_response


def new_opener() -> urllib.request.OpenerDirector:
    return urllib.request.build_opener(_KeepEveryAnswer)


def exchange(opener: urllib.request.OpenerDirector, request: Request) -> Response:
    prepared = urllib.request.Request(request.url, request.body, request.headers, method=request.method)
    response: http.client.HTTPResponse = opener.open(prepared, timeout=request.timeout_seconds)
    with response:
        return Response(response.status, response.headers, response.read())


async def exchange_async(request: Request) -> Response:
    """Uses a connection of its own, as urllib does, so cancelling it only has to close that."""
    url = urllib.parse.urlsplit(request.url)
    proxy = _proxy_for(url)
    peer, body = proxy or url, request.body or b""
    host = url.netloc.encode("idna").decode()
    target = url.path + (url.query and "?" + url.query)
    headers = {**request.headers, "Host": host, "Connection": "close", "Content-Length": str(len(body))}
    async with asyncio.timeout(request.timeout_seconds):
        reader, writer = await _connect(peer)
        try:
            if proxy and url.scheme == "https":
                authority = host if url.port else f"{host}:{_port(url)}"
                writer.write(_head("CONNECT", authority, {"Host": authority, **_login(proxy)}))
                if (status := await _tunnel_status(reader)) != 200:
                    raise ConnectionError(f"the proxy answered {status}")
                await writer.start_tls(_tls(), server_hostname=url.hostname)
            elif proxy:
                target, headers = f"http://{host}{target}", headers | _login(proxy)
            writer.write(_head(request.method, target, headers) + body)
            return _parse(await reader.read(), request.method)
        finally:
            writer.transport.abort()


async def _connect(peer: urllib.parse.SplitResult) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    try:
        return await asyncio.open_connection(peer.hostname, _port(peer), ssl=_tls() if peer.scheme == "https" else None)
    except OSError as error:
        # When each of a name's addresses fails, as both of localhost's can, asyncio raises an error of no kind.
        if type(error) is OSError and error.errno is None:
            raise ConnectionRefusedError(str(error)) from error
        raise


@functools.cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _port(url: urllib.parse.SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _proxy_for(url: urllib.parse.SplitResult) -> urllib.parse.SplitResult | None:
    proxy = urllib.request.getproxies().get(url.scheme)
    if not proxy or urllib.request.proxy_bypass(url.netloc):
        return None
    return urllib.parse.urlsplit(proxy if "://" in proxy else "http://" + proxy)


def _login(proxy: urllib.parse.SplitResult) -> dict[str, str]:
    if not proxy.password:
        return {}
    login = urllib.parse.unquote_to_bytes(f"{proxy.username}:{proxy.password}")
    return {"Proxy-Authorization": "Basic " + base64.b64encode(login).decode()}


def _head(method: str, target: str, headers: dict[str, str]) -> bytes:
    fields = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{method} {target} HTTP/1.1\r\n{fields}\r\n".encode("latin-1")


async def _tunnel_status(reader: asyncio.StreamReader) -> int:
    try:
        return _parse(await reader.readuntil(b"\r\n\r\n"), "HEAD").status
    except (asyncio.IncompleteReadError, asyncio.LimitOverrunError) as error:
        raise ConnectionError("the proxy's answer was not HTTP") from error


@dataclass
class _Recording:
    """Stands in for a socket, so that http.client parses an answer that has been read already."""

    data: bytes

    def makefile(self, _mode: str) -> io.BytesIO:
        return io.BytesIO(self.data)


def _parse(data: bytes, method: str) -> Response:
    with http.client.HTTPResponse(cast("socket.socket", _Recording(data)), method=method) as response:
        response.begin()
        return Response(response.status, response.headers, response.read())
