"""All settings. Each stage declares its own; docs/reference/settings.md is made from them."""

import os
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from idsd.capture.settings import CaptureSettings
from idsd.common.errors import IdsdError
from idsd.detect.model import SHIPPED
from idsd.fleet.settings import FILE_KEYS, FleetSettings
from idsd.flows.limits import MAX_WORKERS, Limits
from idsd.history.settings import HistorySettings
from idsd.netflow.settings import ExportSettings, parse_collect_url
from idsd.outputs.addresses import OFF
from idsd.outputs.settings import OUTPUTS, OutputSettings
from idsd.store.settings import StoreSettings
from idsd.triage.settings import TriageSettings

SYSTEM_SETTINGS = Path("/etc/idsd/idsd.yaml")
DEFAULT_STATE = Path("/var/lib/idsd")
MAX_FILE_BYTES = 1 << 20
# A running daemon applies changes to these keys, and to those under them.
RELOADABLE = (
    *("sensor", "model", "indicators", "forced_indicators"),
    *(f"outputs.{key}" for each in OUTPUTS if each.reloadable for key in each.__struct_fields__),
    *("triage.home_networks", "triage.host_names", "triage.suppress"),
)
ModelName = Annotated[str, Meta(min_length=1)]


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    sensor: Annotated[
        str | None, Meta(description="Names this sensor in alerts. If unset, the host's name.")
    ] = None
    interfaces: Annotated[
        tuple[str, ...], Meta(description="The interfaces that `run` watches.")
    ] = ()
    follow: Annotated[
        tuple[str, ...],
        Meta(description="Logs of Zeek or Suricata, or their folders, that `run` follows."),
    ] = ()
    collect: Annotated[
        tuple[str, ...], Meta(description="Where `run` receives NetFlow or IPFIX: udp://HOST:PORT.")
    ] = ()
    indicators: Annotated[
        tuple[str, ...], Meta(description="Files that list bad addresses, networks and domains.")
    ] = ()
    forced_indicators: Annotated[
        tuple[str, ...],
        Meta(description="List entries to use even though ordinary traffic may match them."),
    ] = ()
    model: Annotated[
        ModelName | tuple[ModelName, ...],
        Meta(description="default, kdd99 or a model's folder; or a list of them, which all judge."),
    ] = "default"
    state: Annotated[
        str | None,
        Meta(description="The state folder, or off. If unset, /var/lib/idsd."),
    ] = None
    user: Annotated[
        str | None,
        Meta(description="The user that replaces root in `run`. If unset, idsd or else nobody."),
    ] = None
    workers: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_WORKERS)] | None,
        Meta(description="Threads that track connections. If unset, 1 to 4, depending on cores."),
    ] = None
    outputs: OutputSettings = field(default_factory=OutputSettings)
    capture: CaptureSettings = field(default_factory=CaptureSettings)
    exports: ExportSettings = field(default_factory=ExportSettings)
    fleet: FleetSettings = field(default_factory=FleetSettings)
    limits: Limits = field(default_factory=Limits)
    triage: TriageSettings = field(default_factory=TriageSettings)
    store: StoreSettings = field(default_factory=StoreSettings)
    history: HistorySettings = field(default_factory=HistorySettings)

    def __post_init__(self) -> None:
        for url in self.collect:
            parse_collect_url(url)

    @property
    def models(self) -> tuple[str, ...]:
        return (self.model,) if isinstance(self.model, str) else self.model

    @property
    def sensor_name(self) -> str:
        return self.sensor or socket.gethostname()


def find_settings(path: Path | None) -> Path | None:
    """The file that the user named, or else the system's if there is one."""
    if path is not None:
        return path
    try:
        SYSTEM_SETTINGS.lstat()
    except FileNotFoundError:
        return None
    except OSError:
        pass  # it may be there, and reading it will report the error
    return SYSTEM_SETTINGS


def load_settings(path: Path | None) -> Settings:
    """Reads a file, or gives the defaults. Relative paths in a file start at its folder."""
    if path is None:
        return Settings()
    from idsd.config_file import parse_yaml  # only here, since YAML is slow to import

    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise IdsdError(
            f"cannot read the settings in {path}: {error.strerror}; "
            "check the path and its permissions"
        ) from error
    if len(content) > MAX_FILE_BYTES:
        raise IdsdError(f"{path} is over 1 MiB, the limit for a settings file; check the path")
    settings = parse_yaml(content, Settings, str(path))

    def absolute(value: str, *names: str) -> str:
        full = path.absolute().parent / os.path.expanduser(value)  # noqa: PTH111 - never raises
        return value if value in names else str(full)

    paths = {
        output.destination_key(): absolute(output.destination, OFF)
        for output in settings.outputs.each()
        if output.destination_is_path
    }
    models = tuple(absolute(each, *SHIPPED) for each in settings.models)
    files = {key: absolute(it) for key in FILE_KEYS if (it := getattr(settings.fleet, key))}
    return replace(
        settings,
        fleet=replace(settings.fleet, **files),
        follow=tuple(map(absolute, settings.follow)),
        indicators=tuple(map(absolute, settings.indicators)),
        model=models[0] if len(models) == 1 else models,
        state=absolute(settings.state, OFF) if settings.state else None,
        outputs=replace(settings.outputs, **paths),
    )


def override(settings: Settings, **options: Any) -> Settings:
    """Applies command-line options to settings. An option that was not given is None or empty."""
    given = {key: value for key, value in options.items() if value}
    outputs = {key: given.pop(key) for key in OutputSettings.__struct_fields__ if key in given}
    if bus := given.pop("bus", None):
        given["fleet"] = replace(settings.fleet, bus=bus)
    return replace(settings, outputs=replace(settings.outputs, **outputs), **given)


def default_state() -> Path:
    if from_systemd := os.environ.get("STATE_DIRECTORY"):
        return Path(from_systemd.partition(":")[0])
    if os.geteuid() == 0 or DEFAULT_STATE.exists():
        return DEFAULT_STATE
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "idsd")


def state_folder(settings: Settings) -> Path | None:
    if settings.state == OFF:
        return None
    return Path(settings.state) if settings.state else default_state()


def changed_keys(old: Struct, new: Struct, prefix: str = "") -> Iterator[str]:
    for name in old.__struct_fields__:
        before, after = getattr(old, name), getattr(new, name)
        if isinstance(before, Struct):
            yield from changed_keys(before, after, f"{prefix}{name}.")
        elif before != after:
            yield prefix + name
