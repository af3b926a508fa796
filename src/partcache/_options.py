"""Every option of the cache, declared once."""

from collections.abc import Callable, Iterable
from datetime import UTC, tzinfo
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from partcache._matching import DEFAULT_SIMILARITY_FLOOR, DEFAULT_STRICTNESS
from partcache._scope import Scope, as_name
from partcache._stats import READ_COST, WRITE_COST

Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=1)]
Cost = Annotated[float, Field(ge=0)]

DEFAULT_MAX_ENTRIES = 100_000
_LOCATIONS = ("path", "url", "client")


class Price(BaseModel):
    """What a model costs for a million tokens."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    input: Cost
    output: Cost


class Calibration(BaseModel):
    """The file that `partcache calibrate` writes."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    strictness: Share | None = None
    routes: dict[str, Share] = {}


class Options(BaseSettings):
    """Keyword arguments of `SemanticCache`. Each can also come from a `PARTCACHE_*` variable."""

    model_config = SettingsConfigDict(
        defer_build=True,
        env_prefix="PARTCACHE_",
        env_ignore_empty=True,
        env_parse_none_str="none",
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
    )

    tenant: str | None = None

    path: Path | None = None
    url: str | None = Field(None, repr=False)
    client: Any = None
    api_key: SecretStr | None = None
    collection: str = Field("partcache", pattern=r"^[\w.-]{1,200}$")
    prefer_grpc: bool = False
    shard_number: Count | None = None
    replication_factor: Count | None = None

    ttl: Seconds | None = 3600
    timezone: str = "UTC"
    max_entries: Count | None = None
    max_entries_per_tenant: Count | None = None
    max_temperature: Annotated[float, Field(ge=0)] = 0.3
    timeout: Seconds = 1.0
    coalesce_timeout: Seconds = 60

    strictness: Share = DEFAULT_STRICTNESS
    similarity_floor: Share = DEFAULT_SIMILARITY_FLOOR
    calibration: Annotated[Calibration, NoDecode] = Calibration()
    exact_only: bool = False
    embedder: Any = None
    verifier: Callable[[str, str], float] | None = None
    extractors: tuple[Callable[[str], Iterable[str]], ...] = ()
    embedder_path: Path | None = None
    verifier_path: Path | None = None
    model_threads: Count = 2

    shadow: bool = False
    audit_rate: Share = 0
    comparator: Callable[[str, str], bool] | None = None
    record_margin: Share = 0
    max_recorded: Count = 1000

    prices: dict[str, Price] = {}
    embedding_price: Cost = 0
    provider_cache_write_cost: Annotated[float, Field(ge=1)] = WRITE_COST
    provider_cache_read_cost: Annotated[float, Field(ge=0, lt=1)] = READ_COST
    token_encoding: str | None = "o200k_base"

    @classmethod
    def of(cls, **given: Any) -> Self:
        """A location named in code outranks a different one in the environment."""
        if any(given.get(name) is not None for name in _LOCATIONS):
            given = dict.fromkeys(_LOCATIONS) | given
        return cls(**given)

    @property
    def zone(self) -> tzinfo:
        return _zone(self.timezone)

    def strictness_for(self, scope: Scope) -> float:
        if scope.strictness is not None:
            return scope.strictness
        calibrated = self.calibration.routes.get(scope.route or "", self.calibration.strictness)
        return self.strictness if calibrated is None else calibrated

    @field_validator("tenant", mode="before")
    @classmethod
    def _name_the_tenant(cls, value: object) -> str | None:
        return None if value is None else as_name("tenant", value)

    @field_validator("calibration", mode="before")
    @classmethod
    def _read_calibration(cls, value: object) -> object:
        if isinstance(value, str | Path):
            return Calibration.model_validate_json(Path(value).read_text("utf-8-sig"))
        return value

    @field_validator("timezone")
    @classmethod
    def _know_the_zone(cls, value: str) -> str:
        try:
            _zone(value)
        except ZoneInfoNotFoundError:
            raise ValueError(f"{value!r} is not a time zone such as 'Europe/Paris'") from None
        return value

    @model_validator(mode="after")
    def _have_one_location(self) -> Self:
        named = [name for name in _LOCATIONS if getattr(self, name) is not None]
        if len(named) > 1:
            raise ValueError(f"Give one of path, url and client, not {' and '.join(named)}")
        return self


def _zone(name: str) -> tzinfo:
    # UTC must work on systems that have no zone database.
    return UTC if name == "UTC" else ZoneInfo(name)
