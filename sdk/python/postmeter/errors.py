# Generated from the OpenAPI document by `go generate ./sdk/...`. Do not edit.
"""The errors whose codes have details."""

from . import types
from ._error import APIError


class ValidationError(APIError):
    details: types.ValidationErrorDetails | None


class LimitExceededError(APIError):
    details: types.LimitExceededDetails | None


class SendingAccessError(APIError):
    details: types.SendingAccessDetails | None


class RetryAfterError(APIError):
    details: types.RetryAfterDetails | None


class TooLargeError(APIError):
    details: types.PayloadTooLargeDetails | None


class TooManyRecipientsError(APIError):
    details: types.TooManyRecipientsDetails | None


class DraftAlreadySentError(APIError):
    details: types.AlreadySentDetails | None


class UnreadableError(APIError):
    details: types.UnreadableDetails | None


BY_CODE: dict[str, type[APIError]] = {
    "invalid_request": ValidationError,
    "limit_exceeded": LimitExceededError,
    "webhook_limit_reached": LimitExceededError,
    "template_limit_reached": LimitExceededError,
    "contact_limit_reached": LimitExceededError,
    "external_sending_not_enabled": SendingAccessError,
    "rate_limited": RetryAfterError,
    "limits_unavailable": RetryAfterError,
    "payload_too_large": TooLargeError,
    "attachment_too_large": TooLargeError,
    "too_many_recipients": TooManyRecipientsError,
    "draft_already_sent": DraftAlreadySentError,
    "attachment_unreadable": UnreadableError,
}
