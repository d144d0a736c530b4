"""Reads the rows of the table from Google Benchmark's JSON, as race.h lays them out."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

TARGET = re.compile(r"(?P<measure>[^/]+?)(?:/(?P<baseline>.+))?(?P<sign>[<>]=)(?P<limit>[\d.]+)")


@dataclass(frozen=True)
class Row:
    """One target of one benchmark, with every counter that the benchmark measured."""

    name: str
    variant: str
    counters: Mapping[str, float]
    measure: str
    baseline: str | None
    at_least: bool
    limit: float

    @property
    def value(self) -> float:
        return self.counters[self.measure] / (self.counters[self.baseline] if self.baseline else 1)

    @property
    def margin(self) -> float:
        return self.value - self.limit if self.at_least else self.limit - self.value

    @property
    def has_target(self) -> bool:
        return self.limit > 0 or not self.at_least

    @property
    def met(self) -> bool:
        return self.margin >= 0

    @property
    def copies(self) -> float | None:
        """Our time over that of the row's memcpy, if it has one."""
        speedup = self.speedup("memcpy")
        return None if speedup is None else 1 / speedup

    def speedup(self, rival: str) -> float | None:
        return self.counters[rival] / self.counters["ours"] if rival in self.counters else None


def rows_of(run: Mapping[str, Any]) -> Iterable[Row]:
    name, _, variant = run["name"].partition("/iterations:")[0].partition("@")
    counters = {key: float(value) for key, value in run.items() if isinstance(value, int | float)}
    for text in run["label"].split(";"):
        target = TARGET.fullmatch(text)
        if target is None:
            raise ValueError(f"{name}: cannot read the target {text!r}")
        yield Row(
            name,
            variant,
            counters,
            target["measure"],
            target["baseline"],
            target["sign"] == ">=",
            float(target["limit"]),
        )


def worst_rows(runs: Iterable[Mapping[str, Any]]) -> list[Row]:
    """Each target's worst variant, with the rows of one group and direction together."""
    worst: dict[tuple[str, str], Row] = {}
    sections: dict[str, list[str]] = {}
    for run in runs:
        if run.get("error_occurred") or run.get("run_type") == "aggregate":
            continue
        for row in rows_of(run):
            key = (row.name, row.measure)
            if key not in worst or row.margin < worst[key].margin:
                worst[key] = row
            group, _, rest = row.name.partition("/")
            sections.setdefault(group, []).append(rest.partition("/")[0])

    def position(row: Row) -> tuple[int, int]:
        group, _, rest = row.name.partition("/")
        return list(sections).index(group), sections[group].index(rest.partition("/")[0])

    return sorted(worst.values(), key=position)
