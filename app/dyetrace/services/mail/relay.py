"""Talking to the SMTP relay. Each failure is raised as the class that says what may be done next."""

import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from dyetrace.errors import ConflictError, UnavailableError
from dyetrace.settings import Settings, SmtpTls

TIMEOUT_SECONDS = 30
DATA_TIMEOUT_SECONDS = 600  # as RFC 5321 asks, since giving up early leaves the mail's fate unknown
PORTS = {SmtpTls.STARTTLS: 587, SmtpTls.TLS: 465, SmtpTls.NONE: 25}
CLOSING, NEEDS_LOGIN = 421, 530
LONGEST_REPLY = 300
NOT_SET = (
    "No SMTP server is set, so dyetrace sends no mail. The operator can set DYETRACE_SMTP_HOST. Until then,"
    " export the campaign's links.csv for your mail program."
)


class RelayError(UnavailableError):
    """A mail was not sent, or may not have been."""


class RelayAwayError(RelayError):
    """No mail can be sent for now."""


class RelayRefusesError(RelayError):
    """The login or the sender is refused. Trying again could get the account locked."""


class DeferredError(RelayError):
    """This mail may be taken later."""


class RejectedError(RelayError):
    """This mail will never be taken."""

    status = 422


class UnconfirmedError(RelayError):
    """The relay was given this mail and did not answer. It may have taken it."""


def require_set(settings: Settings) -> None:
    if not settings.smtp_host:
        raise ConflictError(NOT_SET)


class Connection:
    """Sends a mail in two steps, so that the caller can record "sending" just before it is too late."""

    def __init__(self, smtp: smtplib.SMTP, sender: str) -> None:
        self._smtp, self._sender = smtp, sender

    def address(self, to: str) -> None:
        """Begin a mail to exactly this mailbox, dropping any that was begun before."""
        if not (to.isascii() or self._smtp.has_extn("smtputf8")):
            raise RejectedError("The address is not in ASCII, and the relay does not offer SMTPUTF8.")
        with _broken_connections():
            self._smtp.rset()
            code, reply = self._smtp.mail(self._sender, [] if to.isascii() else ["SMTPUTF8"])
            if not _is_accepted(code):
                kind = RelayRefusesError if code >= 500 else RelayAwayError
                raise kind(f"The relay refused the sender in DYETRACE_MAIL_FROM: {_said(code, reply)}")
            _require_accepted(*self._smtp.docmd("RCPT", f"TO:<{to}>"))

    def deliver(self, message: bytes, timeout_seconds: float = DATA_TIMEOUT_SECONDS) -> None:
        assert self._smtp.sock
        self._smtp.sock.settimeout(timeout_seconds)
        try:
            code, reply = self._smtp.data(message)
        except smtplib.SMTPDataError as refusal:  # before any of the message went out
            code, reply = max(refusal.smtp_code, 400), refusal.smtp_error  # type: ignore[assignment]
        except OSError:
            code, reply = 0, b""
        if code // 100 not in (2, 4, 5):
            raise UnconfirmedError("The relay was given the mail and did not answer. It may have been sent.")
        self._smtp.sock.settimeout(TIMEOUT_SECONDS)
        _require_accepted(code, reply)


@contextmanager
def connected(settings: Settings) -> Iterator[Connection]:
    """In the stated mode or not at all, and with the certificate checked before the password is sent."""
    assert settings.smtp_host
    host, port = settings.smtp_host, settings.smtp_port or PORTS[settings.smtp_tls]
    own_name, tls = settings.sender.mailbox.rpartition("@")[2], ssl.create_default_context()
    if settings.ca_file:
        tls.load_verify_locations(settings.ca_file)
    with _broken_connections():
        if settings.smtp_tls == SmtpTls.TLS:
            smtp: smtplib.SMTP = smtplib.SMTP_SSL(host, port, own_name, timeout=TIMEOUT_SECONDS, context=tls)
        else:
            smtp = smtplib.SMTP(host, port, own_name, timeout=TIMEOUT_SECONDS)
    with closing(smtp):
        with _broken_connections():
            smtp.ehlo_or_helo_if_needed()
            if settings.smtp_tls == SmtpTls.STARTTLS:
                if not smtp.has_extn("starttls"):
                    raise RelayAwayError("The relay does not offer STARTTLS. See DYETRACE_SMTP_TLS.")
                smtp.starttls(context=tls)
                smtp.ehlo_or_helo_if_needed()
            if settings.smtp_user and settings.smtp_password:
                _log_in(smtp, settings.smtp_user, settings.smtp_password.get_secret_value())
        yield Connection(smtp, settings.sender.mailbox)
        with suppress(OSError):  # the relay has taken what it said it took
            smtp.quit()


def _log_in(smtp: smtplib.SMTP, user: str, password: str) -> None:
    refused = "The relay refused the login in DYETRACE_SMTP_USER and DYETRACE_SMTP_PASSWORD"
    try:
        smtp.login(user, password)
    except smtplib.SMTPAuthenticationError as error:
        kind = RelayRefusesError if error.smtp_code >= 500 else RelayAwayError
        raise kind(f"{refused}: {_said(error.smtp_code, error.smtp_error)}") from None
    except (smtplib.SMTPServerDisconnected, smtplib.SMTPResponseException):
        raise
    except smtplib.SMTPException:
        raise RelayRefusesError(f"{refused}: it offers no login by password.") from None


@contextmanager
def _broken_connections() -> Iterator[None]:
    try:
        yield
    except ssl.SSLCertVerificationError:
        raise RelayAwayError(
            "The relay's certificate is not trusted, or is for another host. See DYETRACE_CA_FILE."
        ) from None
    except smtplib.SMTPResponseException as error:
        raise RelayAwayError(f"The relay answered {_said(error.smtp_code, error.smtp_error)}") from None
    except OSError as error:
        raise RelayAwayError(
            f"The connection to the relay failed ({type(error).__name__}). See DYETRACE_SMTP_HOST,"
            " DYETRACE_SMTP_PORT and DYETRACE_SMTP_TLS."
        ) from None


def _require_accepted(code: int, reply: bytes) -> None:
    """For the answer to one mail's recipient or content."""
    if _is_accepted(code):
        return
    # These two are shown to every workspace, so they go without the relay's words, which may hold an address.
    if code == CLOSING:
        raise RelayAwayError(f"The relay answered {code}: it takes no mail for now.")
    if code == NEEDS_LOGIN:
        raise RelayRefusesError(f"The relay answered {code}: it needs a login. See DYETRACE_SMTP_USER.")
    raise (RejectedError if code >= 500 else DeferredError)(f"The relay answered {_said(code, reply)}")


def _is_accepted(code: int) -> bool:
    return code // 100 == 2


def _said(code: int, reply: bytes | str) -> str:
    words = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    return " ".join([str(code), *words.replace("\0", "").split()])[:LONGEST_REPLY]
