"""The results of bench/cpu.py: their ratios, their targets and their tables."""

from dataclasses import dataclass, field
from statistics import geometric_mean, median
from typing import Any

from model_set import TITLES
from tables import print_row, print_titles

DEFAULT, MEASURED = "Oarlock", "Oarlock measured"
LEAST_MEAN_LEAD = 1.2
LEAST_LEAD = 0.95
MOST_DEFAULT_DELAY = 1.1


@dataclass
class Race:
    """One model at one thread count. Each engine has an entry or a failure."""

    model: str
    threads: int
    floor_ms: float = 0
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def peers(self) -> list[str]:
        return [name for name in self.entries if name not in (DEFAULT, MEASURED)]

    @property
    def fastest_peer(self) -> str:
        """Of those that ran in every round."""
        return min(self.peers, key=lambda name: (-len(self.times(name)), median(self.times(name))))

    def times(self, name: str) -> list[float]:
        return self.entries[name]["times_ms"]

    def ratio(self, name: str, other: str) -> float:
        """Of the two engines' times: the median of the rounds' ratios."""
        return median(a / b for a, b in zip(self.times(name), self.times(other), strict=True))

    def lead(self, ours: str) -> float:
        return self.ratio(self.fastest_peer, ours)

    def cell(self, name: str, figure: str) -> str:
        if name not in self.entries:
            return "-"
        value = self.entries[name][figure]
        return format_ms(median(value)) if figure == "times_ms" else f"{value:.0f}"


def format_ms(ms: float) -> str:
    return f"{ms:.{2 if ms < 10 else 1}f}"


def by_threads(races: list[Race]) -> dict[int, list[Race]]:
    return {race.threads: [r for r in races if r.threads == race.threads] for race in races}


def mean_lead(races: list[Race], ours: str) -> float:
    return geometric_mean(race.lead(ours) for race in races)


def print_times(races: list[Race], engines: list[str]) -> None:
    print(f"\nMilliseconds, threads: {races[0].threads}. A lead is the fastest peer's time / ours.")
    print_titles("model", "floor", *engines, "lead", "lead, measured")
    for race in races:
        leads = [f"{race.lead(ours):.2f}" if race.peers else "-" for ours in (DEFAULT, MEASURED)]
        times = [race.cell(name, "times_ms") for name in engines]
        print_row(TITLES[race.model], format_ms(race.floor_ms), *times, *leads)
    if all(race.peers for race in races):
        means = [f"{mean_lead(races, ours):.2f}" for ours in (DEFAULT, MEASURED)]
        print_row("geometric mean", "", *[""] * len(engines), *means)


def print_starts(races: list[Race], engines: list[str]) -> None:
    print(f"\nUp to the first result, threads: {races[0].threads}. Milliseconds / peak MiB.")
    print_titles("model", *engines)
    for race in races:
        pairs = [(race.cell(name, "load_ms"), race.cell(name, "peak_mib")) for name in engines]
        print_row(TITLES[race.model], *(" / ".join(pair).replace("- / -", "-") for pair in pairs))


def print_notes(races: list[Race]) -> None:
    versions = {name: race.entries[name]["version"] for race in races for name in race.peers}
    print("\nVersions:", ", ".join(f"{name} {version}" for name, version in versions.items()))
    failures = [
        f"- {name} on {race.model}: {why}" for race in races for name, why in race.failures.items()
    ]
    print("", *sorted(set(failures)), sep="\n")


def find_misses(races: list[Race]) -> list[str]:
    misses = []
    for race in races:
        if not race.peers:
            misses.append(f"no peer confirms the outputs of {race.model}")
        elif race.lead(MEASURED) < LEAST_LEAD:
            misses.append(f"the lead on {race.model} is under {LEAST_LEAD}")
        if (delay := race.ratio(DEFAULT, MEASURED)) > MOST_DEFAULT_DELAY:
            misses.append(f"the default plan of {race.model} takes {delay:.2f} times as long")
    if all(race.peers for race in races) and mean_lead(races, MEASURED) < LEAST_MEAN_LEAD:
        misses.append(f"the mean lead is under {LEAST_MEAN_LEAD}")
    return [f"Missed, threads: {races[0].threads}: {miss}" for miss in misses]


def print_report(races: list[Race], peers: list[str]) -> bool:
    """Returns whether the targets are met."""
    engines = [DEFAULT, MEASURED, *peers]
    groups = list(by_threads(races).values())
    for group in groups:
        print_times(group, engines)
    print_starts(groups[-1], engines)
    print_notes(races)
    misses = [miss for group in groups for miss in find_misses(group)]
    print("", *misses or ["The targets are met."], sep="\n")
    return not misses
