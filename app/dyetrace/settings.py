"""A deployment's settings, each read from the variable ``DYETRACE_<NAME>``."""

import os
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import ByteSize, Field, FilePath, IPvAnyNetwork, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from dyetrace.core import addresses
from dyetrace.core.limits import Limits

DAY_SECONDS = 24 * 3600
SHORTEST_SECRET = 16
HTTP_URL = r"^https?://[!-~]+$"
# A name, or an IP address.
HOST = r"^(([A-Za-z0-9_-]{1,63}\.)*[A-Za-z0-9_-]{1,63}|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)$"
HEADER_WORD = r"^[!-~]+$"  # a space or a line break would crash the S3 client


class SmtpTls(StrEnum):
    STARTTLS = "starttls"
    TLS = "tls"
    NONE = "none"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DYETRACE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("dyetrace-data")
    admin_key: SecretStr | None = None
    secret: SecretStr | None = Field(default=None, min_length=SHORTEST_SECRET)
    new_secret: SecretStr | None = Field(default=None, min_length=SHORTEST_SECRET)
    public_url: str | None = Field(default=None, pattern=HTTP_URL)

    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    s3_url: str | None = Field(default=None, pattern=r"^s3://[\w.-]+(/[^/\n]+)*/?$")
    s3_endpoint: str | None = Field(default=None, pattern=HTTP_URL)
    s3_region: str = Field(default="us-east-1", pattern=HEADER_WORD)
    s3_access_key_id: str | None = Field(default=None, pattern=HEADER_WORD)
    s3_secret_access_key: SecretStr | None = None
    ca_file: FilePath | None = None

    smtp_host: str | None = Field(default=None, pattern=HOST)
    smtp_port: int | None = Field(default=None, ge=1, le=65535)
    smtp_tls: SmtpTls = SmtpTls.STARTTLS
    smtp_user: str | None = Field(default=None, pattern=r"^[ -~]+$")
    smtp_password: SecretStr | None = None
    mail_from: str | None = None
    mails_per_minute: float = Field(default=30, ge=0.01, allow_inf_nan=False)
    mail_retry_seconds: float = Field(default=60, gt=0, le=DAY_SECONDS)

    workers: int = Field(default=2, ge=1)
    lease_seconds: float = Field(default=30, gt=0)
    max_queued_jobs: int = Field(default=1000, ge=1)
    max_upload_size: ByteSize = ByteSize(16 * 2**30)
    max_hours: float = Field(default=Limits.max_hours, gt=0)
    max_channels: int = Field(default=Limits.max_channels, ge=1, le=Limits.max_channels)
    max_megapixels: float = Field(default=Limits.max_megapixels, gt=0)
    max_leak_depth: int = Field(default=Limits.max_leak_depth, ge=1)
    max_leak_members: int = Field(default=Limits.max_leak_members, ge=1)
    max_leak_bytes: ByteSize = ByteSize(Limits.max_leak_bytes)
    max_leak_seconds: float = Field(default=Limits.max_leak_seconds, gt=0)

    disk_budget: ByteSize = Field(default=ByteSize(50 * 2**30), gt=0)
    download_window_seconds: float = Field(default=3600, gt=0)
    proxy_wait_seconds: float = Field(default=45, gt=0)
    render_cache_seconds: float = Field(default=DAY_SECONDS, gt=0)
    marked_file_seconds: float = Field(default=7 * DAY_SECONDS, gt=0)
    trusted_proxies: list[IPvAnyNetwork] = Field(default=[])
    address_seconds: float = Field(default=90 * DAY_SECONDS, ge=0, le=36_500 * DAY_SECONDS)
    webhook_networks: list[IPvAnyNetwork] = Field(default=[])
    webhook_retry_seconds: float = Field(default=5, gt=0)

    @field_validator("database_url")
    @classmethod
    def _is_postgresql(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith("postgres"):
            raise ValueError("it must begin with postgresql://. Leave it out for SQLite")
        return url

    @field_validator("redis_url")
    @classmethod
    def _is_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if not url:
            return None
        if not (text := url.get_secret_value()).startswith(("redis://", "rediss://")):
            raise ValueError("it must begin with redis:// or rediss://")
        # Celery splits a URL at each ";", and would not verify the certificates of the parts.
        if ";" in text or not _has_address(text):
            raise ValueError("it must name one host and port. In a password, percent-encode ; / ? # and @")
        if text.startswith("redis://") and "ssl" in urlsplit(text).query:
            raise ValueError("options for TLS need rediss://")
        return url

    @field_validator("public_url", "s3_endpoint")
    @classmethod
    def _is_http(cls, url: str | None) -> str | None:
        if url and not _has_address(url):
            raise ValueError("its host or port is not valid")
        return url

    @field_validator("ca_file")
    @classmethod
    def _holds_certificates(cls, file: Path | None) -> Path | None:
        try:
            if file:
                ssl.create_default_context(cafile=file)
        except OSError:
            raise ValueError("it must be a readable file of certificates in PEM") from None
        return file

    @field_validator("smtp_password")
    @classmethod
    def _is_ascii(cls, password: SecretStr | None) -> SecretStr | None:
        if password and not password.get_secret_value().isascii():
            raise ValueError("it must be in ASCII")
        return password

    @field_validator("mail_from")
    @classmethod
    def _is_one_address(cls, text: str | None) -> str | None:
        if text and not ((address := addresses.parse(text)) and address.mailbox.isascii()):
            raise ValueError("it must be one address, such as `Night Records <promo@example.com>`")
        return text

    @model_validator(mode="after")
    def _names_its_relay_in_full(self) -> Self:
        if self.smtp_host and not (self.mail_from and self.public_url):
            raise ValueError(
                "DYETRACE_SMTP_HOST needs DYETRACE_MAIL_FROM, and DYETRACE_PUBLIC_URL for the mails' links"
            )
        if bool(self.smtp_user) != bool(self.smtp_password):
            raise ValueError("DYETRACE_SMTP_USER and DYETRACE_SMTP_PASSWORD need each other")
        if self.smtp_password and self.smtp_tls == SmtpTls.NONE:
            raise ValueError("DYETRACE_SMTP_PASSWORD is never sent in plain text. Change DYETRACE_SMTP_TLS")
        return self

    @model_validator(mode="after")
    def _names_its_bucket_in_full(self) -> Self:
        if self.s3_url and not (self.s3_access_key_id and self.s3_secret_access_key):
            raise ValueError(
                "DYETRACE_S3_URL needs DYETRACE_S3_ACCESS_KEY_ID and DYETRACE_S3_SECRET_ACCESS_KEY"
            )
        if self.s3_url and not self.s3_endpoint:
            raise ValueError(
                "DYETRACE_S3_URL needs DYETRACE_S3_ENDPOINT, the address of the S3 server. For Amazon S3 it"
                f" is https://s3.{self.s3_region}.amazonaws.com"
            )
        return self

    @property
    def limits(self) -> Limits:
        return Limits(**{limit.name: getattr(self, limit.name) for limit in fields(Limits)})

    @property
    def sender(self) -> addresses.Address:
        address = addresses.parse(self.mail_from or "")
        assert address
        return address

    @property
    def sqlite_file(self) -> Path:
        return self.data_dir.resolve() / "dyetrace.sqlite"

    @property
    def secret_file(self) -> Path:
        return self.data_dir.resolve() / "secret"


def _has_address(url: str) -> bool:
    try:
        return bool((parts := urlsplit(url)).hostname) and parts.port != 0
    except ValueError:  # whose message may quote a piece of the password
        return False


@contextmanager
def hiding_variables(prefix: str) -> Iterator[None]:
    """Keep another program's environment variables from a library that would let them override ours."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefix)}
    try:
        yield
    finally:
        os.environ.update(hidden)
