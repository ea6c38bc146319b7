"""Reading claims files, and choosing claims by pattern."""

import fnmatch
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pgtla import files
from pgtla.claims.schema import ADDRESS, Check, Claim
from pgtla.errors import BadInputError, nearest
from pgtla.paths import claims_folders
from pgtla.tables import validated
from pgtla.tla.configs import read_config

FORMAT = 1

_ADDRESS = re.compile(ADDRESS)


def load_claims(places: Sequence[Path] = ()) -> list[Claim]:
    """The claims in these files or folders; by default those of PGTLA_CLAIMS, or pgtla's own."""
    named = [Path(name) for name in os.environ.get("PGTLA_CLAIMS", "").split(os.pathsep) if name]
    paths = [path for place in places or named or claims_folders() for path in _in(place)]
    claims: dict[str, Claim] = {}
    for path in dict.fromkeys(paths):
        for claim in _read(path):
            if other := claims.get(claim.id):
                raise BadInputError(f"{path}: claim {claim.id} is already in {other.file}")
            claims[claim.id] = claim
    return list(claims.values())


def _in(place: Path) -> list[Path]:
    paths = sorted(place.rglob("*claims.toml")) if place.is_dir() else [place]
    if not paths:
        raise BadInputError(f"found no claims.toml in {place}")
    return [path.absolute() for path in paths]


def _read(path: Path) -> list[Claim]:
    document = files.read_toml(path, FORMAT)
    tables = document.pop("claim", None)
    links = document.pop("links", {})
    if document:
        raise BadInputError(f"{path}: unknown key `{next(iter(document))}`")
    if not (tables and isinstance(tables, list) and all(isinstance(t, dict) for t in tables)):
        raise BadInputError(f"{path}: expected one or more [[claim]] tables")
    if not (isinstance(links, dict) and all(_ADDRESS.fullmatch(str(u)) for u in links.values())):
        raise BadInputError(
            f'{path}: each line of [links] is `"words of a source" = "https://..."`'
        )
    return [_claim(table, number, path, links) for number, table in enumerate(tables, 1)]


def _claim(table: dict[str, Any], number: int, path: Path, links: dict[str, str]) -> Claim:
    where = f"{path}: claim {table.get('id', f'number {number}')}"
    own = {words: url for words, url in links.items() if words in str(table.get("source"))}
    filled_in = {"file": path, "links": own}
    for key in filled_in.keys() & table.keys():
        raise BadInputError(f"{where}: unknown key `{key}`")
    return validated(Claim, {**table, **filled_in}, where)


def select(claims: Sequence[Claim], patterns: Sequence[str]) -> list[Claim]:
    """The claims that match any id, prefix or glob, in their files' order; all without patterns."""
    ids = [claim.id for claim in claims]
    chosen = set() if patterns else set(ids)
    for pattern in patterns:
        matches = [name for name in ids if name.startswith(pattern)] or fnmatch.filter(ids, pattern)
        if not matches:
            prefixes = {name.rsplit(".", cut)[0] for name in ids for cut in range(3)}
            hint = nearest(pattern, prefixes) or " `pgtla list` shows them all."
            raise BadInputError(f"no claim matches '{pattern}'.{hint}")
        chosen.update([pattern] if pattern in ids else matches)
    return [claim for claim in claims if claim.id in chosen]


def claim_for_config(path: Path) -> Claim:
    """A user's own config as a claim that all it checks holds. It alone needs no twin."""
    _, config = read_config(path)
    if not config.checked:
        raise BadInputError(f"{path}: there is nothing to check: no INVARIANT and no PROPERTY")
    return Claim.model_construct(
        id=str(path),
        statement=f"Every behaviour satisfies {', '.join(config.checked)}.",
        source=str(path),
        expected="holds",
        check=[Check(config=path.name, properties=list(config.checked))],
        file=path.absolute(),
    )
