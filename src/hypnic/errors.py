"""Every failure that Hypnic explains to its users. The message names the cause; the code never changes."""

from typing import ClassVar


class HypnicError(Exception):
    """The server met a fault of its own."""

    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal_error"


class Unauthorized(HypnicError):
    """The API key is missing or unknown."""

    status, code = 401, "unauthorized"


class Forbidden(HypnicError):
    """This key may not make this call."""

    status, code = 403, "forbidden"


class NotFound(HypnicError):
    """You have nothing with this id."""

    status, code = 404, "not_found"


class NotAcceptable(HypnicError):
    """The reply has none of the forms that `Accept` asks for."""

    status, code = 406, "not_acceptable"


class RequestTimeout(HypnicError):
    """The request's body stopped arriving."""

    status, code = 408, "request_timeout"


class Conflict(HypnicError):
    """The present state of the resource rules this call out."""

    status, code = 409, "conflict"


class BodyTooLarge(HypnicError):
    """The request's body is past the limit."""

    status, code = 413, "body_too_large"


class InvalidRequest(HypnicError):
    """A field is missing, unknown or out of range."""

    status, code = 422, "invalid_request"


class InvalidData(HypnicError):
    """A file or a row cannot be read as data."""

    status, code = 422, "invalid_data"


class Mismatch(HypnicError):
    """The data does not fit the model."""

    status, code = 422, "data_mismatch"


class OverLimit(HypnicError):
    """The data, the model or the work asked for is past a stated limit."""

    status, code = 422, "over_limit"


class OverQuota(HypnicError):
    """You have as many queued jobs, or stored bytes, as you are allowed."""

    status, code = 429, "over_quota"


class TooManyRequests(HypnicError):
    """Your calls in progress have taken your share of this server. Try again after `Retry-After` seconds."""

    status, code = 429, "too_many_requests"


class Diverged(HypnicError):
    """Training blew up."""

    status, code = 422, "diverged"


class Unavailable(HypnicError):
    """Something that the server needs is out of reach."""

    status, code = 503, "unavailable"


class Overloaded(HypnicError):
    """This server has no room for the call now. Try again after `Retry-After` seconds."""

    status, code = 503, "overloaded"
