"""An SMTP relay on loopback, which keeps what it takes and can be told to misbehave."""

import email
import email.policy
import re
import ssl
import time
from contextlib import contextmanager
from dataclasses import dataclass

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.production import certificates
from tests.servers import free_port, serving

USER, PASSWORD = "label", "the password of the relay"
SENDER = "Night Records <promo@label.example>"


@dataclass(frozen=True)
class Taken:
    to: list[str]
    content: bytes
    at: float

    @property
    def message(self):
        return email.message_from_bytes(self.content, policy=email.policy.default)

    def part(self, subtype="plain"):
        return self.message.get_body([subtype]).get_content().replace("\r\n", "\n")

    @property
    def link(self):
        [link] = set(re.findall(r"http[^\s\"<]+/l/[\w-]+", self.part() + self.part("html")))
        return link


class Relay:
    """``answers`` holds, by command and address, the answers to give before the usual one.

    An answer may be a coroutine function of the server. One for DATA is called after the mail is kept.
    """

    def __init__(self, port, authority, mode):
        self.taken, self.answers, self.logins, self.password = [], {}, [], PASSWORD
        self.settings = {
            "smtp_host": "127.0.0.1",
            "smtp_port": port,
            "smtp_tls": mode,
            "ca_file": authority,
            "mail_from": SENDER,
            "mails_per_minute": 60_000,
        } | ({} if mode == "none" else {"smtp_user": USER, "smtp_password": PASSWORD})

    @property
    def addressees(self):
        return [address for mail in self.taken for address in mail.to]

    def authenticate(self, server, session, envelope, mechanism, login):
        self.logins.append(login)
        return AuthResult(success=login == (USER.encode(), self.password.encode()), handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        envelope.rcpt_tos.append(address)
        return await self._answer(server, "RCPT", address)

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.taken.append(Taken(envelope.rcpt_tos, envelope.content, time.monotonic()))
        return await self._answer(server, "DATA", envelope.rcpt_tos[0])

    async def handle_QUIT(self, server, session, envelope):  # noqa: N802
        return await self._answer(server, "QUIT", None)

    async def _answer(self, server, command, address):
        answer = (self.answers.get((command, address)) or [None]).pop(0)
        return (await answer(server) if callable(answer) else answer) or "250 OK"


@contextmanager
def relaying(folder, mode="starttls", **options):
    files, tls = certificates.issue(folder), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(files.certificate, files.key)
    relay = Relay(port := free_port(), files.authority, mode)
    secured = {
        "starttls": {"tls_context": tls, "require_starttls": True, "auth_required": True},
        "tls": {"ssl_context": tls},
        "none": {},
    }
    options |= secured[mode] | {"authenticator": relay.authenticate, "auth_require_tls": mode == "starttls"}
    server = Controller(
        relay, "127.0.0.1", port, server_hostname="relay.example", ready_timeout=60, **options
    )
    server.start()
    try:
        yield relay
    finally:
        server.stop()


def mailing_service(folder, relay, **settings):
    """`serving`, with mail through this relay."""
    port = free_port()
    return serving(
        folder, port=port, **{"public_url": f"http://127.0.0.1:{port}", **relay.settings, **settings}
    )
