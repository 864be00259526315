"""Opens the live sources that the settings name, and reports on them."""

from contextlib import ExitStack

from idsd.capture.feeds import Feeds, RowSource
from idsd.capture.live import InterfaceStatus, LiveSource
from idsd.capture.zeek.follower import LogFollower
from idsd.common.errors import IdsdError
from idsd.config import Settings
from idsd.service.collecting import open_collector


class Sources:
    """The constructor opens all that needs a privilege."""

    def __init__(self, settings: Settings) -> None:
        self.interfaces: LiveSource | None = None
        row_sources: list[RowSource] = []
        with ExitStack() as stack:
            self.logs = LogFollower(settings.follow) if settings.follow else None
            if self.logs:
                row_sources.append(self.logs)
            self.collector = open_collector(settings) if settings.collect else None
            if self.collector:
                row_sources.append(self.collector)
                stack.callback(self.collector.close)
            if settings.interfaces:
                self.interfaces = LiveSource(settings.interfaces, settings.capture)
                stack.callback(self.interfaces.close)
            elif not row_sources:
                raise IdsdError(
                    "no interface to watch; name one with -i, or give --follow or --collect"
                )
            stack.pop_all()
        self.feeds = Feeds(self.interfaces, row_sources)
        self.interface_names = list(dict.fromkeys(settings.interfaces))
        self.names = [*self.interface_names, *(source.name for source in row_sources)]

    def status(self) -> list[InterfaceStatus]:
        """Of each interface, and of each followed path."""
        return [each for it in (self.interfaces, self.logs) if it for each in it.status()]
