"""Every failure that Hypnic explains to its users. The message names the cause; the code never changes.

The classes' docstrings appear in the OpenAPI document.
"""

from typing import ClassVar


class HypnicError(Exception):
    """The server met a fault of its own."""

    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal_error"


class Unauthorized(HypnicError):
    """The API key is missing or unknown."""

    status = 401
    code = "unauthorized"


class Forbidden(HypnicError):
    """This key may not make this call."""

    status = 403
    code = "forbidden"


class NotFound(HypnicError):
    """You have nothing with this id."""

    status = 404
    code = "not_found"


class NotAcceptable(HypnicError):
    """The reply has none of the forms that `Accept` asks for."""

    status = 406
    code = "not_acceptable"


class RequestTimeout(HypnicError):
    """The request's body stopped arriving."""

    status = 408
    code = "request_timeout"


class Conflict(HypnicError):
    """The present state of the resource rules this call out."""

    status = 409
    code = "conflict"


class BodyTooLarge(HypnicError):
    """The request's body is past the limit."""

    status = 413
    code = "body_too_large"


class InvalidRequest(HypnicError):
    """A field is missing, unknown or out of range."""

    status = 422
    code = "invalid_request"


class InvalidData(HypnicError):
    """A file or a row cannot be read as data."""

    status = 422
    code = "invalid_data"


class Mismatch(HypnicError):
    """The data does not fit the model."""

    status = 422
    code = "data_mismatch"


class OverLimit(HypnicError):
    """The data, the model or the work asked for is past a stated limit."""

    status = 422
    code = "over_limit"


class OverQuota(HypnicError):
    """You have as many queued jobs, or stored bytes, as you are allowed."""

    status = 429
    code = "over_quota"


class TooManyRequests(HypnicError):
    """Your calls in progress have taken your share of this server. Try again after `Retry-After` seconds."""

    status = 429
    code = "too_many_requests"


class Diverged(HypnicError):
    """Training blew up."""

    status = 422
    code = "diverged"


class Unavailable(HypnicError):
    """Something that the server needs is out of reach."""

    status = 503
    code = "unavailable"


class Overloaded(HypnicError):
    """This server has no room for the call now. Try again after `Retry-After` seconds."""

    status = 503
    code = "overloaded"
