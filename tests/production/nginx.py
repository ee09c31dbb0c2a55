"""nginx, with the configuration that docs/operations.md gives."""

import os
import re
from contextlib import contextmanager
from pathlib import Path

from tests.servers import free_port, program, running, wait_until_listening

PAGE = Path(__file__).parents[2] / "docs" / "operations.md"
PREFIX = "/dyetrace"


def documented(prefix=""):
    server, prefixed_location = re.findall("```nginx\n(.*?)```", PAGE.read_text(), re.DOTALL)
    return (
        re.sub(r"    location / \{.*?\}\n", prefixed_location, server, flags=re.DOTALL) if prefix else server
    )


@contextmanager
def nginx(folder, certificates, upstream_port, server, read_timeout="60s"):
    """Gives the URL. Only the ports and the paths of files in ``server`` are changed."""
    port = free_port()
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8000": f"127.0.0.1:{upstream_port}",
        "/etc/ssl/certs/files.example.com.pem": certificates.certificate,
        "/etc/ssl/private/files.example.com.key": certificates.key,
        "/var/log/nginx": folder,
    }.items():
        assert theirs in server
        server = server.replace(theirs, str(ours))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off;
        pid {folder}/nginx.pid;
        {"user root;" if os.geteuid() == 0 else ""}
        events {{}}
        http {{
            access_log {folder}/access.log;
            {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
            proxy_read_timeout {read_timeout};
            proxy_bind 127.0.0.2;  # as in Compose, where the proxy's address is not the service's own
            {server}
        }}
    """)
    with running(program("nginx"), "-e", folder / "error.log", "-c", folder / "nginx.conf") as process:
        wait_until_listening(process, port)
        yield f"https://127.0.0.1:{port}"
