"""How a server is set up."""

from dataclasses import dataclass
from pathlib import Path

from ..learners.support.errors import UsageError

LOG_DAYS = 30.0


@dataclass(frozen=True)
class ServerSettings:
    """Plain values, so that they can be sent to a worker."""

    store: str
    log: str | None
    log_days: float
    allow_hosts: tuple[str, ...]
    scratch: Path | None = None
    """The folder that the workers of `kb serve` share. None where a host mounts the application."""

    def __post_init__(self) -> None:
        if not self.log_days > 0:
            raise UsageError(f"The log must be kept for more than 0 days, not {self.log_days:g}.")
