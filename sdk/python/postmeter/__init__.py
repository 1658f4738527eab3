"""A client for the Postmeter email gateway."""

from . import errors, types
from ._error import APIError, NoAnswerError
from ._operations import AsyncClient, Client
from ._reading import paginate, paginate_async, wait_for_code, wait_for_code_async
from ._webhook import SignatureError, verify_webhook
from ._work import work
from ._work_async import work_async
from ._worker import Handler, Reply

__all__ = [
    "APIError",
    "AsyncClient",
    "Client",
    "Handler",
    "NoAnswerError",
    "Reply",
    "SignatureError",
    "errors",
    "paginate",
    "paginate_async",
    "types",
    "verify_webhook",
    "wait_for_code",
    "wait_for_code_async",
    "work",
    "work_async",
]
