"""The service's only calls to addresses that a user chose. They must not reach what is private to it."""

import socket
from collections.abc import Mapping, Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx

from dyetrace.errors import UnavailableError, UnusableInputError

TIMEOUT_SECONDS = 10
TRANSLATED = IPv6Network("64:ff9b::/96")  # NAT64, which leads to the IPv4 address in its last 32 bits

Networks = Sequence[IPv4Network | IPv6Network]


def addresses(url: str, allowed: Networks) -> list[str]:
    """Where the URL's host is now. It is refused if any address is neither public nor allowed."""
    try:
        parsed = httpx.URL(url)
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise UnusableInputError("A webhook's URL begins with https:// or http://, and names a host.")
        found = socket.getaddrinfo(parsed.raw_host, None, type=socket.SOCK_STREAM)
    except (httpx.InvalidURL, OSError, ValueError) as error:
        raise UnusableInputError("The webhook's host cannot be found. Check its URL.") from error
    hosts = list(dict.fromkeys(str(address[0]) for *_, address in found))
    for address in map(ip_address, hosts):
        if not is_public(address) and not any(address in network for network in allowed):
            raise UnusableInputError(
                "The webhook's host has a private or loopback address. The operator can allow its network in"
                " DYETRACE_WEBHOOK_NETWORKS."
            )
    return hosts


def post(url: str, body: str, headers: Mapping[str, str], allowed: Networks) -> None:
    """Connects to the very addresses that were checked, and follows no redirect."""
    hosts, parsed, failure = addresses(url, allowed), httpx.URL(url), ""
    named = {**headers, "host": parsed.netloc.decode()}
    with httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=False) as client:
        for host in hosts:
            pinned, certified = parsed.copy_with(host=host), {"sni_hostname": parsed.raw_host.decode()}
            try:
                with client.stream(
                    "POST", pinned, content=body, headers=named, extensions=certified
                ) as answer:
                    if answer.is_success:
                        return
                    raise UnavailableError(f"The receiver answered {answer.status_code}.")
            except (httpx.HTTPError, OverflowError) as error:
                failure = type(error).__name__  # its text may repeat a secret in the URL
    raise UnavailableError(f"The receiver could not be reached: {failure}.")


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(int(address) % 2**32) if address in TRANSLATED else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(inner)
        if address.is_site_local or address.is_reserved:
            return False
    return address.is_global and not address.is_multicast
