"""What all hosts of the office share: its servers, and the services that it uses outside."""

import numpy as np
from numpy.typing import ArrayLike

from lab.simulator.site import DAY, HOUR, UDP, Addresses, Host, Site, Times

KB, MB, GB = 1e3, 1e6, 1e9
WEB_SITES = 20_000
SERVERS = ("directory", "resolver", "files", "intranet", "database", "build", "backup")
SERVERS_OF_APPLIANCES = ("monitor", "exchange", "recorder")


class Office(Site):
    def __init__(self, seed: int, days: int) -> None:
        super().__init__(seed, days)
        self.servers = {role: self.add_host(role) for role in (*SERVERS, *SERVERS_OF_APPLIANCES)}
        self.web = self.peers(WEB_SITES)  # the most popular first
        self.workdays = [day for day in range(days) if (self.weekday + day) % 7 < 5]
        self._services: dict[str, Addresses] = {}

    def server(self, role: str) -> int:
        return self.servers[role].address

    def service(self, name: str, addresses: int = 1) -> Addresses:
        """The addresses of an outside service. The first call says how many it has."""
        if name not in self._services:
            self._services[name] = self.peers(addresses)
        return self._services[name]

    def resolve(self, pool: Addresses, times: Times, keep_seconds: float = 4 * HOUR) -> Addresses:
        """The address that a client uses at each time: it keeps one for a while."""
        answers = self.random.choice(pool, int(self.end // keep_seconds) + 1)
        return answers.take((times // keep_seconds).astype(int), mode="clip")

    def by_popularity(self, choices: int, count: int) -> Addresses:
        """Ranks from 0, by Zipf's law."""
        return (np.exp(self.random.uniform(0, np.log(choices + 1), count)) - 1).astype(np.int64)

    def exchange(
        self,
        host: Host,
        times: Times,
        peer: ArrayLike,
        port: int,
        sent: float,
        received: float,
        spread: float = 0.1,
    ) -> None:
        """Short TCP connections, with sizes around these medians."""
        sizes = (self.around(median, spread, len(times)) for median in (sent, received))
        self.connect(host, times, peer, port, *sizes)

    def look_up(self, host: Host, times: Times) -> None:
        """Name lookups just before these times. The resolver forwards what it has not cached."""
        resolver = self.servers["resolver"]
        missed = times[self.random.random(len(times)) < 0.25]
        upstream = self.random.choice(self.service("dns", 2), len(missed))
        for client, at, peer in (
            (host, times[:0] if host is resolver else times - 0.06, resolver.address),
            (resolver, missed - 0.059, upstream),
        ):
            sizes = self.around(42, 0.2, len(at)), self.around(130, 0.5, len(at))
            self.connect(client, at, peer, 53, *sizes, protocol=UDP)

    def timer(self, host: Host, period: float, jitter: float = 0.02, since: float = 0) -> Times:
        """The runs of a program's timer, which starts anew whenever the host wakes."""
        runs = [
            self.ticks(
                max(start, since) + self.random.uniform(0, min(period, 600)), end, period, jitter
            )
            for start, end in host.awake
        ]
        return np.concatenate(runs)

    def daily(self, hour: float, spread_seconds: float) -> Times:
        late = self.random.uniform(0, spread_seconds, self.days)
        return np.arange(self.days) * DAY + hour * HOUR + late

    def sessions_of(self, host: Host, mean_seconds: float, since: float = 0) -> Times:
        """The periods of a connection that is opened again whenever it drops."""
        periods = []
        for start, end in host.awake:
            at = max(start, since) + self.random.uniform(1, 40)
            while at < end:
                until = min(at + 60 + self.random.exponential(mean_seconds), end)
                periods.append((at, until))
                at = until + self.random.uniform(1, 20)
        return np.array(periods).reshape(-1, 2)

    def moment(self, host: Host, first_day: int, last_day: int) -> float:
        """A time in these days, counted from 0, when the host is in use."""
        periods = host.attended if len(host.attended) else host.awake
        periods = np.clip(periods, first_day * DAY, (last_day + 1) * DAY)
        start, end = self.pick([period for period in periods if period[1] - period[0] > HOUR])
        return float(self.random.uniform(start, end - HOUR))
