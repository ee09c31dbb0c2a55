"""A deployment's settings, each read from the variable ``DYETRACE_<NAME>``."""

from pathlib import Path

from pydantic import ByteSize, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DYETRACE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Path("dyetrace-data")
    admin_key: SecretStr | None = None
    secret: SecretStr | None = Field(default=None, min_length=16)
    redis_url: SecretStr | None = None
    workers: int = Field(default=2, ge=1)
    max_upload_size: ByteSize = ByteSize(8 * 2**30)
    lease_seconds: float = Field(default=30, gt=0)
    render_cache_seconds: float = Field(default=24 * 3600, gt=0)
