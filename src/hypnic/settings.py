"""A server's settings. Each is read from the environment variable of its name, after HYPNIC_."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


def _absolute(path: Path) -> Path:
    return path.expanduser().absolute()


def _check_redis_url(url: str) -> str:
    if not url.startswith(("redis://", "rediss://", "redis+socket://")):  # Celery takes other text for a host's name
        raise ValueError("it must be a redis://, rediss:// or redis+socket:// URL")
    return url


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HYPNIC_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True
    )

    home: Annotated[Path, AfterValidator(_absolute)] = Path("~/.hypnic")
    # Without these two, the database and the broker are SQLite files in the home folder.
    database_url: str | None = Field(default=None, repr=False)
    broker_url: Annotated[str, AfterValidator(_check_redis_url)] | None = Field(default=None, repr=False)
    log_level: Literal["info", "warning", "error"] = "info"

    # Running jobs.
    lease_seconds: float = Field(default=20, ge=2)
    checkpoint_seconds: PositiveFloat = 30
    min_run_seconds: PositiveFloat = 60
    stall_seconds: float = Field(default=600, ge=1)
    slots: int = Field(default=1, ge=1, le=64)
    dataset_cache_bytes: PositiveInt = 2**33

    # Retention and limits.
    keep_checkpoints_days: PositiveFloat = 7
    keep_jobs_days: PositiveFloat | None = None  # None: until their owners delete them
    max_upload_bytes: PositiveInt = 2**30
    max_parameters: PositiveInt = 50_000_000

    # Calls on models.
    api_device: str = Field(default="cpu", pattern=r"^(cpu|cuda:\d+)$")
    api_precision: Literal["auto", "float32"] = "auto"
    serving_bytes: PositiveInt = 2**31
    model_cache_bytes: PositiveInt = 2**30

    @property
    def admin_key_file(self) -> Path:
        return self.home / "admin.key"

    def make_home(self) -> None:
        """Make the home folder, open to its owner only."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder with other things in it is not ours to close. The servers' umask keeps our files in it private.
        if not any(self.home.iterdir()):
            self.home.chmod(0o700)
