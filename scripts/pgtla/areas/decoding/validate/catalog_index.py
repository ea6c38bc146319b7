"""A capture's catalog facts, with the numbers that all the pieces of a run give them."""

from collections import defaultdict
from typing import NamedTuple

from pgtla.areas.decoding.formats.capture_files import Catalog, Change, Table
from pgtla.postgres.lsn import parse_lsn


class Numbered(NamedTuple):
    number: int  # from 1, in the order of the WAL
    lsn: int
    shape: int  # 0 if the table was dropped
    change: Change


class CatalogIndex:
    """A shape is a table's name and columns."""

    def __init__(self, catalog: Catalog | None) -> None:
        self.catalog = catalog = catalog or Catalog(parents=None, changes=None)
        sources = catalog.messages | catalog.commits
        self.sources = {parse_lsn(lsn): source for lsn, source in sources.items()}
        self.origins = None  # by LSN, if those of changes are known too
        if catalog.origins is not None:
            self.origins = {parse_lsn(lsn): n for lsn, n in catalog.origins.items()}
        self.histories: defaultdict[int, list[Numbered]] = defaultdict(list)  # by OID
        self.tables: list[Table] = []  # shape n is tables[n - 1]
        self.named: defaultdict[str, set[int]] = defaultdict(set)  # shapes, by the qualified name
        shapes: dict[tuple[str, object], int] = {}
        changes = sorted(catalog.changes or [], key=lambda change: parse_lsn(change.lsn))
        for number, change in enumerate(changes, 1):
            shape = 0
            if table := change.table:
                shape = shapes.setdefault((table.name, table.columns), len(shapes) + 1)
                self.tables += [table] * (shape > len(self.tables))
                self.named[f"{table.namespace}.{table.name}"].add(shape)
            numbered = Numbered(number, parse_lsn(change.lsn), shape, change)
            self.histories[change.relation].append(numbered)
        self.relations = {oid: number for number, oid in enumerate(self.histories, 1)}
