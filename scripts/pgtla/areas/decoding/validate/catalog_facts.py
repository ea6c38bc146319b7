"""The catalog facts as specs/decoding/Catalog.tla wants them."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pgtla.areas.decoding.formats.callbacks import Shape
from pgtla.areas.decoding.formats.capture_files import ACTIONS, Change, Column, Table
from pgtla.areas.decoding.validate.catalog_index import CatalogIndex, Numbered
from pgtla.areas.decoding.validate.input_files import Piece
from pgtla.areas.decoding.validate.transactions import Transactions
from pgtla.postgres.releases import Release

_NO_VERSION = {"n": -1, "value": -1}


class Facts:
    """Those that matter to the records at hand, which are between the LSNs of `span`."""

    def __init__(
        self,
        index: CatalogIndex,
        transactions: Transactions,
        piece: Piece,
        span: range,
        release: Release,
    ) -> None:
        self._may_hide_virtual = release.may_have("virtual-columns-unprinted")
        self.are_known = index.catalog.changes is not None
        self._types, self.tables, self._named = index.catalog.types, index.tables, index.named
        self._transactions, self._xids = transactions, piece.xids

        def exists(history: list[Numbered]) -> bool:
            _, lsn, shape, change = history[-1]
            is_over = not shape and lsn < span.start and change.xid in piece.committed
            is_over = is_over and change.xid not in transactions.committed
            has_begun = history[0].lsn < span.stop or history[0].change.xid in transactions.first
            return has_begun and not is_over

        # The first piece has them all, because it settles what the publications cover.
        histories = filter(exists if piece.is_resumed else None, index.histories.values())
        self._numbered = sorted(itertools.chain(*histories))
        self.changes = [each.change for each in self._numbered]
        writers = {change.xid for change in self.changes}
        self._committed = writers & (transactions.committed | piece.committed)
        self._aborted = writers & (transactions.aborted | piece.aborted)
        self.relations = dict(index.relations)  # by OID; those with facts come first
        self._fitting: dict[Shape, set[int]] = {}
        tables = ((change.relation, change.table) for change in self.changes)
        self._partitions = {oid for oid, table in tables if table and table.role == "partition"}

    def relation(self, oid: int) -> int:
        return self.relations.setdefault(oid, len(self.relations) + 1)

    def file(self, relfilenumber: int) -> int:
        """As a signed integer, which is the same in all the pieces of a run."""
        return (relfilenumber + 2**31) % 2**32 - 2**31

    def shapes_like(self, shown: Shape) -> set[int]:
        if shown not in self._fitting:
            named = self._named.get(shown.name, ())
            self._fitting[shown] = {n for n in named if self._looks_like(self.tables[n - 1], shown)}
        return self._fitting[shown]

    def shapes_of_width(self, columns: int) -> set[int]:
        return {n for n, table in enumerate(self.tables, 1) if len(table.columns) == columns}

    def _looks_like(self, table: Table, shown: Shape) -> bool:
        if shown.columns is None:
            return True
        names = {name for name, _ in shown.columns}
        is_pgoutput = any(isinstance(kind, int) for _, kind in shown.columns)
        if is_pgoutput:
            choices = [[c for c in table.columns if c.name in names or not c.generated]]
        else:
            choices = [
                [c for c in table.columns if not (hides and c.virtual)]
                for hides in self._may_hide_virtual
            ]
        return any(self._are_shown(columns, shown.columns, is_pgoutput) for columns in choices)

    def _are_shown(
        self, columns: list[Column], shown: Sequence[tuple[str, str | int]], is_pgoutput: bool
    ) -> bool:
        # test_decoding names types, and the names of the user's own are not known.
        return len(columns) == len(shown) and all(
            name == column.name
            and (kind == column.type if is_pgoutput else self._is_type(str(kind), column.type))
            for column, (name, kind) in zip(columns, shown, strict=True)
        )

    def _is_type(self, printed: str, oid: int) -> bool:
        """A built-in type is printed with its schema if one of the user's has the same name."""
        return oid not in self._types or printed.removeprefix("pg_catalog.") == self._types[oid]

    def coverage(
        self, publications: frozenset[str], first: int
    ) -> tuple[dict[str, set[int]], set[int]]:
        """TracePlugin's `certain` and `reshaped`, for a pass that reads from the record `first`."""
        versions: defaultdict[int, list[set[str]]] = defaultdict(list)
        for change in self.changes:
            own = versions[self.relation(change.relation)]
            if self._transactions.commits.get(self._transactions.top(change.xid), first) < first:
                own.clear()
            if change.table:
                own.append(self._actions(change, publications))

        def is_certain(action: str, sent: set[str]) -> bool:
            if action == "truncate":  # The specs do not say whether its tables are published.
                return action in sent
            return not sent or (action in sent and "filtered" not in sent)

        certain = {
            action: {r for r, own in versions.items() if all(is_certain(action, s) for s in own)}
            for action in ACTIONS
        }
        changing = {"columns", "filtered"}
        return certain, {rel for rel, own in versions.items() if any(s & changing for s in own)}

    def _actions(self, change: Change, publications: frozenset[str]) -> set[str]:
        if change.relation in self._partitions:
            return {"filtered"}  # Whatever its ancestors' publications make of it.
        return {action for name in publications for action in change.publications.get(name, ())}

    def writes(
        self, publications: frozenset[str] | None
    ) -> Iterator[tuple[Change, dict[str, Any]]]:
        """Each new version of an aspect. Without publications, every table is sent."""
        latest: dict[tuple[str, int], tuple[Any, int]] = {}
        for n, _, shape, change in self._numbered:
            versions = {"shape": _NO_VERSION}
            if table := change.table:
                versions["shape"] = {"n": shape, "value": self.file(table.relfilenumber)}
            if publications is not None:
                is_published = bool(self._actions(change, publications))
                versions["publication"] = {"n": n, "value": int(is_published)}
            for aspect, version in versions.items():
                content = version if aspect == "shape" else version["value"]
                before, writer = latest.get((aspect, change.relation), (None, 0))
                if content != before or writer in self._aborted:
                    latest[aspect, change.relation] = (content, change.xid)
                    rel = self.relation(change.relation)
                    yield change, {"aspect": aspect, "rel": rel, "version": version}

    def server(self, publications: frozenset[str] | None, with_facts: bool) -> dict[str, Any]:
        """For DecoderState's Server."""
        catalog: dict[str, dict[int, list[Any]]] = {"shape": {}, "publication": {}, "setting": {}}
        for change, write in self.writes(publications) if with_facts else ():
            xmin, cmin = self._xids.number(change.xid), change.command
            row = {"version": write["version"], "xmin": xmin, "cmin": cmin, "xmax": 0, "cmax": 0}
            catalog[write["aspect"]].setdefault(write["rel"], []).append(row)
        # A scan takes the first tuple that it can see, so the newest first need no xmax.
        return {
            "catalog": {
                aspect: {"#map": [[rel, chain[::-1]] for rel, chain in chains.items()]}
                for aspect, chains in catalog.items()
            },
            "committed": set(map(self._xids.number, self._committed)),
            "aborted": set(map(self._xids.number, self._transactions.aborted)),
        }
