"""How every part of dyetrace connects to Redis, so that all of them verify its certificate alike."""

import logging
from urllib.parse import parse_qsl, urlencode, urlsplit

from redis import AuthenticationError, Redis, RedisError

from dyetrace.settings import Settings

TIMEOUT_SECONDS = 2
TIMEOUTS = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}

logger = logging.getLogger(__name__)


def url(settings: Settings) -> str:
    """The URL with its TLS options, in the form that both redis-py and Celery's kombu read.

    Left to itself, kombu accepts any certificate.
    """
    assert settings.redis_url
    parts = urlsplit(given := settings.redis_url.get_secret_value())
    if parts.scheme != "rediss":
        return given
    options = dict(parse_qsl(parts.query)) | {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
    if settings.ca_file:
        options["ssl_ca_certs"] = str(settings.ca_file)
    return parts._replace(query=urlencode(options)).geturl()


def connect(settings: Settings) -> Redis:
    return Redis.from_url(url(settings), **TIMEOUTS)


def trouble(settings: Settings) -> str | None:
    """Why Redis cannot be used, if it cannot. The details, with its address, go to the log."""
    try:
        with connect(settings) as redis:
            redis.ping()
    except RedisError as error:
        logger.error("Redis failed: %s", error)
        if isinstance(error, AuthenticationError):
            return "Redis refuses the password in DYETRACE_REDIS_URL."
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return "Redis's certificate is not trusted, or is for another host. See DYETRACE_CA_FILE."
        return "Redis does not answer."
    return None
