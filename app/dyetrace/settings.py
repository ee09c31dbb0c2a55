"""A deployment's settings, each read from the variable ``DYETRACE_<NAME>``."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Self

from pydantic import ByteSize, Field, FilePath, IPvAnyNetwork, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from dyetrace.core.limits import Limits

DAY_SECONDS = 24 * 3600
SHORTEST_SECRET = 16


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DYETRACE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("dyetrace-data")
    admin_key: SecretStr | None = None
    secret: SecretStr | None = Field(default=None, min_length=SHORTEST_SECRET)
    new_secret: SecretStr | None = Field(default=None, min_length=SHORTEST_SECRET)
    public_url: str | None = Field(default=None, pattern=r"^https?://[!-~]+$")

    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    s3_url: str | None = Field(default=None, pattern=r"^s3://.+")
    s3_endpoint: str | None = Field(default=None, pattern=r"^https?://.+")
    s3_region: str = "us-east-1"
    s3_access_key_id: str | None = None
    s3_secret_access_key: SecretStr | None = None
    ca_file: FilePath | None = None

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
        if url and not url.get_secret_value().startswith(("redis://", "rediss://")):
            raise ValueError("it must begin with redis:// or rediss://")
        return url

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
    def sqlite_file(self) -> Path:
        return self.data_dir.resolve() / "dyetrace.sqlite"

    @property
    def secret_file(self) -> Path:
        return self.data_dir.resolve() / "secret"


@contextmanager
def hiding_variables(prefix: str) -> Iterator[None]:
    """Keep another program's environment variables from a library that would let them override ours."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefix)}
    try:
        yield
    finally:
        os.environ.update(hidden)
