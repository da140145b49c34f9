"""A call has three results: yes (a value), no (`Refused`) and unknown (`Unavailable`)."""


class Refused(Exception):
    """A definite no. Nothing changed, and asking again gets the same answer.

    `cause` is a stable slug such as "key-reused". The message is safe to show to a user.
    A refusal is an answer from a healthy service, so it never trips a breaker.
    """

    def __init__(self, cause: str, message: str, **details: str) -> None:
        super().__init__(message)
        self.cause = cause
        self.details = details  # for a translation; they cross an RPC only as fields of an answer


class Invalid(Refused):
    """The request is wrong in itself."""


class NotFound(Refused):
    """There is no such thing, or it is someone else's."""


class Conflict(Refused):
    """The request is fine, but the present state does not allow it."""


class Denied(Refused):
    """This caller may not do that."""


class Unavailable(Exception):
    """No answer came, so the work may or may not have been done.

    `reason` is for logs and traces, and is never shown to a user.

    `retryable` is false for a failure that was passed up from further down the call chain. The
    caller next to that failure has retried already, and a retry here would multiply the load.

    `local` marks a failure that nothing has retried and that may affect only one instance, such as
    a lost connection to Postgres. It is worth a retry on another instance, but not on the same one.
    """

    def __init__(
        self, dependency: str, reason: str, *, retryable: bool = True, local: bool = False
    ) -> None:
        super().__init__(f"{dependency}: {reason}")
        self.dependency = dependency
        self.reason = reason
        self.retryable = retryable
        self.local = local


class InternalError(Unavailable):
    """The callee's handler raised. Either that instance is broken, or the request is poison."""


class ConstraintViolated(Exception):
    """A bug: Postgres refused a row that the service should not have written. Nothing changed."""


def describe(error: BaseException) -> str:
    """The class and the first line. Later lines are where Postgres quotes the row."""
    message = str(error).partition("\n")[0][:300]
    return f"{type(error).__name__}: {message}" if message else type(error).__name__
