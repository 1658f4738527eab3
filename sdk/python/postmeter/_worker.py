"""A worker's decisions: it claims each message, and finishes or releases it. `work` and `work_async` supply the waiting."""

import logging
import uuid
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TypeAlias, cast

from . import types
from ._blocking import result_of
from ._error import APIError, NoAnswerError, is_temporary
from ._operations import AsyncClient, Client
from .errors import LimitExceededError

LEASE_SECONDS = 60
OUTAGE_PAUSE_SECONDS = 1
PASSED_OVER_LABEL = "claim:passed-over"

Reply: TypeAlias = types.ReplyToMessageParams
Handler: TypeAlias = Callable[[types.Claim], Reply | None | Awaitable[Reply | None]]
Pause: TypeAlias = Callable[[float], Awaitable[bool]]
"""Waits some seconds, and returns False if it was cut short."""

log = logging.getLogger("postmeter")


class UnusableHandler(TypeError):
    """The handler would fail on every message, so the worker ends instead of using up their attempts."""


@dataclass
class Worker(ABC):
    client: Client | AsyncClient
    email: str
    handler: Handler
    retry_seconds: int
    include_automated: bool
    params: types.ClaimMessageParams

    def __post_init__(self) -> None:
        if "idempotency_key" in self.params:
            raise TypeError("a worker makes its own idempotency keys")
        if not callable(self.handler):
            raise TypeError("pass the handler itself, without calling it")
        self.params.setdefault("raw", False)
        self.lease_seconds = self.params.setdefault("lease_seconds", LEASE_SECONDS)

    @abstractmethod
    async def pause(self, seconds: float) -> bool:
        """Is a Pause that the worker's stop cuts short."""

    @abstractmethod
    async def handle(self, claim: types.Claim) -> Reply | None:
        """Calls the handler."""

    @abstractmethod
    def extending(self, claim: types.Claim) -> AbstractContextManager[None]:
        """Runs keep_extending in the background."""

    async def claim(self, idempotency_key: str) -> types.Claim | None:
        params = self.params.copy()
        params["idempotency_key"] = idempotency_key
        return await result_of(self.client.claim_message(self.email, **params))

    async def poll(self, idempotency_key: str) -> types.Claim | None:
        try:
            return await self.claim(idempotency_key)
        except (APIError, NoAnswerError) as error:
            if not is_temporary(error):
                raise
            log.warning("cannot claim, and will try again: %s", error)
        await self.pause(OUTAGE_PAUSE_SECONDS)
        return None

    async def run(self, claim: types.Claim) -> None:
        try:
            await self.attempt(claim)
        except BaseException:
            await self.abandon(claim)
            raise

    async def abandon(self, claim: types.Claim) -> None:
        """Gives a message back as the worker ends."""
        await self.release(claim, 0)

    async def attempt(self, claim: types.Claim) -> None:
        try:
            with self.extending(claim):
                if claim["message"]["automated"] and not self.include_automated:
                    await self.finish(claim, None, passed_over=True)
                else:
                    await self.finish(claim, await self.handle(claim))
        except UnusableHandler:
            raise
        except Exception as error:
            if _has_code(error, "claim_lost", "thread_handed_over"):
                log.info("%s was left to somebody else", claim["message"]["id"])
                return
            log.exception("attempt %d at %s failed", claim["attempt"], claim["message"]["id"])
            await self.release(claim, self.retry_seconds)

    async def extend(self, claim: types.Claim) -> None:
        await result_of(self.client.extend_claim(self.email, claim["id"], lease_seconds=self.lease_seconds))

    async def keep_extending(self, claim: types.Claim, pause: Pause) -> None:
        while await pause(self.lease_seconds / 3):
            try:
                await self.extend(claim)
            except (APIError, NoAnswerError) as error:
                if _has_code(error, "claim_lost"):
                    return
                log.warning("cannot extend %s: %s", claim["id"], error)

    async def finish(self, claim: types.Claim, answer: Reply | None, passed_over: bool = False) -> None:
        """Keeps the claim through an outage or a spent cap, so that neither uses up the message's attempts."""
        reply, hand_over = _reply_to_send(claim, answer), answer.get("hand_over") if answer else None
        message = claim["message"]
        while True:
            try:
                if reply is not None:
                    await result_of(self.client.reply_to_message(self.email, message["id"], **reply))
                elif hand_over is not None:
                    await self.extend(claim)  # This fails if the claim is lost, as when a person has answered meanwhile.
                    await result_of(self.client.update_thread(self.email, message["thread_id"], handler="person", **hand_over))
                else:
                    if passed_over:
                        await result_of(self.client.update_message(self.email, message["id"], add_labels=[PASSED_OVER_LABEL]))
                    await result_of(self.client.complete_claim(self.email, claim["id"]))
                return
            except (APIError, NoAnswerError) as error:
                if _has_code(error, "reply_to_automated"):
                    reply, passed_over = None, True
                    continue
                seconds = self.pause_after(error)
                if seconds is None:
                    raise
                log.warning("cannot finish %s yet: %s", message["id"], error)
                if not await self.pause(seconds):
                    await self.abandon(claim)
                    return

    def pause_after(self, error: APIError | NoAnswerError) -> int | None:
        if isinstance(error, LimitExceededError) and error.details and "resets_at" in error.details:
            return max(self.retry_seconds, OUTAGE_PAUSE_SECONDS)
        if not is_temporary(error):
            return None
        return isinstance(error, APIError) and error.retry_after or OUTAGE_PAUSE_SECONDS

    async def release(self, claim: types.Claim, delay_seconds: int) -> None:
        try:
            await result_of(self.client.release_claim(self.email, claim["id"], delay_seconds=delay_seconds))
        except (APIError, NoAnswerError) as error:
            if not _has_code(error, "claim_lost"):
                log.warning("cannot release %s, which will lapse instead: %s", claim["id"], error)


def _has_code(error: Exception, *codes: str) -> bool:
    return isinstance(error, APIError) and error.code in codes


def _reply_to_send(claim: types.Claim, answer: Reply | None) -> Reply | None:
    """Completes a handler's answer. It returns None for one that only hands the thread over."""
    if answer is None:
        return None
    if not isinstance(cast("object", answer), dict):
        raise TypeError(f'a handler returns None or a reply such as {{"text": "..."}}, not a {type(answer).__name__}')
    hands_over = answer.get("hand_over") is not None
    if hands_over and not (answer.get("text") or answer.get("html") or answer.get("attachments")):
        return None
    reply = answer.copy()
    reply["claim_id"] = claim["id"]
    # Only a person can take over a message that keeps waiting. Otherwise the worker would get it again.
    reply["keep_waiting"] = hands_over and answer.get("keep_waiting", False)
    reply["headers"] = _marked(answer.get("headers") or {})
    reply.setdefault("idempotency_key", str(uuid.uuid4()))
    return reply


def _marked(headers: dict[str, str]) -> dict[str, str]:
    """Adds the field that keeps other programs from answering (RFC 3834 section 5), unless the handler set it."""
    if any(name.strip().lower() == "auto-submitted" for name in headers):
        return headers
    return {**headers, "Auto-Submitted": "auto-replied"}
