"""An HTTP relay in front of the S3 server, which records what passes and can make requests fail."""

import ssl
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

DROP = "close the connection with no answer"


@dataclass(frozen=True)
class Exchange:
    method: str
    path: str
    headers: dict[str, str]
    answered_bytes: int


class Relay(ThreadingHTTPServer):
    """``fault`` is given each request's path. It returns a status to answer with, `DROP`, or None."""

    def __init__(self, target, certificates):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.exchanges, self.fault = urlsplit(target).netloc, [], lambda path: None
        self.url = f"{'https' if certificates else 'http'}://127.0.0.1:{self.server_port}"
        if certificates:
            tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            tls.load_cert_chain(certificates.certificate, certificates.key)
            self.socket = tls.wrap_socket(self.socket, server_side=True)


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if fault := self.server.fault(self.path):
            return None if fault == DROP else self.send_error(fault)
        with closing(HTTPConnection(self.server.target)) as connection:
            connection.request(self.command, self.path, body, dict(self.headers))
            answer = connection.getresponse()
            content = answer.read()
        self.server.exchanges.append(Exchange(self.command, self.path, dict(self.headers), len(content)))
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() not in ("transfer-encoding", "connection"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
        return None

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def relaying(target, certificates=None):
    with Relay(target, certificates) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
