"""Which faults of storage may pass, so that a stage is worth another try."""

import errno

# The seconds to wait before each further try.
PAUSES = (1, 4, 15)

# s3fs gives EBUSY for status 503, and EREMOTEIO for 500.
_PASSING_CODES = {"EAGAIN", "EBUSY", "EHOSTUNREACH", "EIO", "ENETUNREACH", "EREMOTEIO", "ESTALE"}
# By name, since botocore and aiohttp need not be installed or imported.
_PASSING_CLASSES = {
    "ClientConnectionError",
    "ClientPayloadError",
    "ConnectionError",
    "HTTPClientError",
    "TimeoutError",
    "UnavailableError",  # too few of a chunk store's volumes answer
}


def may_pass(error: BaseException | None) -> bool:
    """Whether the error, or one that caused it, is a timeout, a lost connection or the like."""
    if error is None or isinstance(error, BrokenPipeError):
        return False
    code = errno.errorcode.get(error.errno or 0) if isinstance(error, OSError) else None
    classes = {each.__name__ for each in type(error).__mro__}
    return code in _PASSING_CODES or bool(classes & _PASSING_CLASSES) or may_pass(error.__cause__)
