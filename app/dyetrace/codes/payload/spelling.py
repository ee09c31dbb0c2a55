"""Payloads as clients write them. The API needs this, and must not load the decoder."""

import os
import re

from dyetrace.errors import UnusableInputError

PAYLOAD_BYTES = (8, 16)


def parse(text: str | None) -> bytes:
    """The payload that these hex digits spell, or with none a random one."""
    if text is None:
        return os.urandom(PAYLOAD_BYTES[0])
    if not re.fullmatch("([0-9a-fA-F]{16}){1,2}", text.strip()):
        raise UnusableInputError("A payload is 16 or 32 hex digits, such as 0123456789abcdef.")
    return bytes.fromhex(text.strip())
