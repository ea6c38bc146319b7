"""A version of PostgreSQL, and which of the changes in specs/releases.toml it has."""

import contextlib
import functools
import re
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Annotated, Any, Self

import pydantic

from pgtla import files
from pgtla.errors import BadInputError, nearest
from pgtla.paths import project_root
from pgtla.tables import validated

# As a server reports it: 18.6, 19beta3 or 20devel.
VERSION_PATTERN = r"\d{1,3}(?:\.\d{1,3}|devel|(?:beta|rc)\d)"
_STAGES = ("devel", "beta", "rc", ".")
_CATALOG_VERSION_SLACK = timedelta(days=2)  # It names the committer's day, or thereabouts.


@dataclass(frozen=True, order=True)
class Release:
    """Any version, also one that is newer than the specs or not yet released."""

    major: int
    stage: int  # an index into _STAGES
    number: int  # of the minor release, the beta or the release candidate
    not_before: date = field(default=date.min, compare=False)  # from the catalog version

    def __str__(self) -> str:
        stage = _STAGES[self.stage]
        return f"{self.major}{stage}{'' if stage == 'devel' else self.number}"

    @property
    def is_released(self) -> bool:
        return _STAGES[self.stage] == "."

    @property
    def caveats(self) -> list[str]:
        """What a verdict must say if the specs were not read against this version."""
        known = [*known_releases(), *_table().stamps]
        own_branch = [other for other in known if other.major == self.major]
        newest, day = max(own_branch or known), _table().read_until
        if self <= newest and (self.is_released or self.not_before <= day):
            return []
        described = newest if newest.is_released else f"{newest} as of {day}"
        return [f"what is new in this {self}: it was compared with the specs of {described}"]

    def has(self, name: str) -> bool:
        """Whether it has a change. Where the version leaves that open, the likelier answer."""
        change = _table().changes[name]
        certain = self._certainly_has(change)
        return not self.is_released if certain is None else certain

    def may_have(self, name: str) -> set[bool]:
        """Each answer to `has` that a build with this version can give."""
        certain = self._certainly_has(_table().changes[name])
        return {True, False} if certain is None else {certain}

    def lacks(self, area: str) -> frozenset[str]:
        """The switches of an area that are off."""
        return frozenset(name for name in _table().kinds.get(area, {}) if not self.has(name))

    def possible_lacks(self, area: str) -> list[frozenset[str]]:
        """Each set of switches that a build with this version may have off; `lacks` comes first.

        A build has the commits up to some day, so it can only lack the latest of the open ones.
        """
        changes = _table().kinds.get(area, {})
        by_date = sorted(changes, key=lambda name: changes[name].date)
        still_open = [name for name in by_date if self._certainly_has(changes[name]) is None]
        surely = self.lacks(area).difference(still_open)
        sets = [surely.union(still_open[first:]) for first in range(len(still_open) + 1)]
        return sets if self.is_released else sets[::-1]

    def _certainly_has(self, change: "Change") -> bool | None:
        firsts = {first.major: first for first in map(_parse, change.releases)}
        first = firsts.get(self.major)
        if first is None and self.major < max(firsts):
            return False
        if self.is_released:
            if first is None or first <= self:
                return True
            # Until its next release, a branch's head goes on reporting the latest one.
            return None if self in _table().newest else False
        if first and first.number:
            return False
        stamps = _table().stamps
        own_branch = {other: day for other, day in stamps.items() if other.major == self.major}
        earliest = max([self.not_before, *(d for other, d in own_branch.items() if other <= self)])
        latest = min([date.max, *(d for other, d in own_branch.items() if other > self)])
        if change.date < earliest or (first is None and not own_branch):
            return True
        return False if change.date > latest else None


class Change(pydantic.BaseModel, extra="forbid"):
    commit: str = pydantic.Field(pattern=r"^[0-9a-f]{9,40}$")
    date: date
    releases: list[Annotated[str, pydantic.Field(pattern=r"^\d+\.\d+$")]]


class _Table(pydantic.BaseModel):
    latest: list[str]
    read_until: date
    stamped: dict[str, date]
    page_magic: dict[int, int]
    kinds: dict[str, dict[str, Change]]

    @functools.cached_property
    def newest(self) -> list[Release]:
        return sorted(map(_parse, self.latest))

    @functools.cached_property
    def stamps(self) -> dict[Release, date]:
        return {_parse(version): day for version, day in self.stamped.items()}

    @functools.cached_property
    def changes(self) -> dict[str, Change]:
        return {name: change for kind in self.kinds.values() for name, change in kind.items()}

    @pydantic.model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len(self.changes) != sum(map(len, self.kinds.values())):
            raise ValueError("two changes have the same name")
        return self


def known_releases() -> list[Release]:
    """Those with a minor number that the specs were read against, in ascending order."""
    return [replace(last, number=n) for last in _table().newest for n in range(last.number + 1)]


def major_with_page_magic(magic: int) -> int | None:
    return next((major for major, own in _table().page_magic.items() if own == magic), None)


def find_release(version: str, source: object, catalog_version: int | None = None) -> Release:
    """`source` is the option or the file that names it. A catalog version dates a build."""
    oldest = known_releases()[0].major
    if not re.fullmatch(VERSION_PATTERN, version) or _parse(version).major < oldest:
        raise BadInputError(
            f"{source}: unknown release {version}; pgtla takes {oldest}.0 and later, "
            "named as in 18.6, 19beta3 or 20devel"
        )
    with contextlib.suppress(ValueError):  # A fork may count in its own way.
        day = date.fromisoformat(str(catalog_version)[:8])
        return replace(_parse(version), not_before=day - _CATALOG_VERSION_SLACK)
    return _parse(version)


def find_change(name: str, source: object) -> Change:
    changes = _table().changes
    if name not in changes:
        raise BadInputError(f"{source}: releases.toml has no `{name}`.{nearest(name, changes)}")
    return changes[name]


def _parse(version: str) -> Release:
    major, stage, number = re.split(r"(\D+)", version)
    return Release(int(major), _STAGES.index(stage), int(number or 0))


@functools.cache
def _table() -> _Table:
    path = project_root() / "specs" / "releases.toml"
    kinds: dict[str, Any] = files.read_toml(path, 1)
    others = {key: kinds.pop(key) for key in _Table.model_fields if key in kinds}
    return validated(_Table, {**others, "kinds": kinds}, path)
