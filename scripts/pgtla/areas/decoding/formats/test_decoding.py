"""One row of test_decoding's output."""

import functools
import re

from pgtla.areas.decoding.formats.callbacks import (
    Cell,
    Contents,
    Description,
    Layout,
    Sent,
    Shape,
    ShownColumn,
)
from pgtla.areas.decoding.formats.contents_file import TypeName

_XID = r"(?: (\d{1,10}))?"
_GID = r"E?'(?:[^']|'')*'(?:, txid (\d{1,10}))?"
_TXN = r"(?: TXN (\d{1,10})| transaction)?"
_END = r"(?: \(at [^)]*\))?\s*(?:$|[|│║,;\t])"
_WORDINGS = {
    "begin": rf"BEGIN{_XID}{_END}",
    "commit": rf"COMMIT{_XID}{_END}",
    "prepare": rf"PREPARE TRANSACTION {_GID}",
    "commit_prepared": rf"COMMIT PREPARED {_GID}",
    "rollback_prepared": rf"ROLLBACK PREPARED {_GID}",
    "message": r"(?:streaming )?message: transactional: 1()",
    "nontransactional_message": r"(?:streaming )?message: transactional: 0()",
    "change": rf"streaming change for{_TXN}",
    "truncate": rf"streaming truncate for{_TXN}",
    "stream_start": rf"opening a streamed block for transaction{_TXN}",
    "stream_stop": rf"closing a streamed block for transaction{_TXN}",
    "stream_abort": rf"aborting streamed \(sub\)transaction{_TXN}",
    "stream_commit": rf"committing streamed transaction{_TXN}",
    "stream_prepare": rf"preparing streamed transaction (?:TXN )?{_GID}",
}
_CALLBACKS = list(_WORDINGS)
_OTHER_ROW = re.compile("|".join(f"(?:{wording})()" for wording in _WORDINGS.values()))
_NAME = r'(?:"(?:[^"]|"")+"|[^\s".,\[\]:]++)'
_TABLE_ROW = re.compile(
    rf"table ({_NAME}\.{_NAME}(?:, {_NAME}\.{_NAME})*|): (INSERT|UPDATE|DELETE|TRUNCATE):"
)
_ACTIONS = {"INSERT": "insert", "UPDATE": "update", "DELETE": "delete"}
_TYPE = r'(?:[^"\[\]]++|"[^"]*"|\[\])++'
_VALUE = r"(?:B?'[^']*+(?:''[^']*+)*+'|\S*)"
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
_CELL = re.compile(rf" ({_NAME})\[({_TYPE})\]:({_VALUE})| (old-key|new-tuple):| (.+)", re.DOTALL)
_SPLIT = _CELL.groups + 1  # Splitting a row at its cells gives so many parts for each.
_TYPE_NAME = re.compile(rf"(?:({_NAME})\.)?(.*?)(\[\])?", re.DOTALL)
_MESSAGE = re.compile(r".*? prefix: (.*?), sz: (\d{1,10})(?: content:(.*))?", re.DOTALL)
_QUOTED_GID = re.compile(r"[^']*?(E?)'((?:[^']|'')*)'")
_WORDS = {
    "null": ("null", ""),
    "unchanged-toast-datum": ("unchanged", ""),
    "true": ("boolean", "t"),
    "false": ("boolean", "f"),
}
_OPTIONS = [" (no-flags)", " cascade", " restart_seqs", " restart_seqs cascade"]


def is_unfinished(data: str) -> bool:
    """Whether a value has a newline in it, so that the row goes on in the next line."""
    if '"' not in data:
        return data.count("'") % 2 == 1 and data.startswith("table ")
    return data.startswith("table ") and bool(re.search("['\"]", _QUOTED.sub("", data)))


def read_row(sent: Sent, data: str) -> bool:
    """Fills in `sent`, if this is a row of test_decoding."""
    sent.data = data
    if match := _TABLE_ROW.match(data):
        table, action = match.groups()
        if action == "TRUNCATE":
            sent.callback = "truncate"
            return True
        sent.callback, sent.action = "change", _ACTIONS[action]
        parts = _CELL.split(data[match.end() :])
        sent.literals = parts[3::_SPLIT]
        del parts[3::_SPLIT]
        sent.layout = _layout(table, action, *parts)
        sent.shape = sent.layout.shape
        return True
    if match := _OTHER_ROW.match(data):
        last = match.lastindex or 0
        sent.callback = _CALLBACKS[last // 2 - 1]
        if match[last - 1]:
            sent.note_xid(int(match[last - 1]))
        return True
    return False


def read_contents(sent: Sent) -> Contents | None:
    """None if the row carries nothing, as a streamed change does."""
    if layout := sent.layout:
        return Contents(
            relation=layout.relation,
            marker=layout.marker,
            old_columns=layout.old_columns,
            old=tuple(read_cell(sent.literals[n]) for n in layout.old),
            new=tuple(read_cell(sent.literals[n]) for n in layout.new),
        )
    if match := _TABLE_ROW.match(sent.data):
        rest = sent.data[match.end() :]
        tables = re.findall(rf"{_NAME}\.{_NAME}", match[1])
        options = _OPTIONS.index(rest) if rest in _OPTIONS else -1
        return Contents(truncated=tuple(_description(t, ()) for t in tables), options=options)
    if sent.callback.endswith("message"):
        if not (match := _MESSAGE.fullmatch(sent.data)):
            return Contents(size=-1)
        is_hidden = match[3] is None and sent.data.startswith("streaming message: transactional: 1")
        content = ("hidden", "") if is_hidden else ("text", match[3] or "")
        return Contents(prefix=match[1], size=int(match[2]), content=content)
    if "prepare" in sent.callback and (match := _QUOTED_GID.match(sent.data)):
        gid = match[2].replace("''", "'")
        return Contents(gid=gid.replace("\\\\", "\\") if match[1] else gid)
    return None


@functools.lru_cache(maxsize=4096)
def _layout(table: str, action: str, *parts: str | None) -> Layout:
    """`parts` lack the values. What cannot be read becomes a column that no table has."""
    names, types, labels, rests = (parts[n :: _SPLIT - 1] for n in range(1, 5))
    name = ".".join(map(_unquoted, re.findall(_NAME, table)))
    if rests == ("(no-tuple-data)",) and not parts[0]:
        return Layout(Shape(name, None), _description(table, ()), "none", (), (), ())
    rows: dict[str, list[int]] = {}
    row = rows.setdefault("old-key" if action == "DELETE" else "new-tuple", [])
    shown: list[tuple[str, str]] = []
    for place, label in enumerate(labels):
        if label:
            row = rows.setdefault(label, [])
            shown = [] if label == "new-tuple" else shown
        else:
            row.append(place)
            if column := names[place]:
                shown.append((_unquoted(column), types[place] or ""))
    old, new = tuple(rows.get("old-key", ())), tuple(rows.get("new-tuple", ()))
    older, newer = (
        _description(table, tuple((names[n] or "", types[n] or "") for n in places))
        for places in (old, new)
    )
    shows_all = action != "DELETE" and not any("(no-tuple-data)" in (rest or "") for rest in rests)
    shape = Shape(name, tuple(shown) if shows_all else None)
    return Layout(shape, newer, "key" if "old-key" in rows else "none", older.columns, old, new)


def read_cell(literal: str | None) -> Cell:
    """None stands for what could not be read."""
    if not literal:
        return "bare", ""
    if literal.endswith("'") and literal.startswith(("'", "B'")):
        text = literal.removeprefix("B")[1:-1].replace("''", "'")
        return "bits" if literal[0] == "B" else "quoted", text
    return _WORDS.get(literal, ("bare", literal))


def _description(table: str, columns: tuple[tuple[str, str], ...]) -> Description:
    schema, name = map(_unquoted, re.findall(_NAME, table)[:2]) if table else ("", "")
    shown = (ShownColumn(_unquoted(column), printed=_type_name(kind)) for column, kind in columns)
    return Description(schema, name, tuple(shown))


def _type_name(text: str) -> TypeName:
    match = _TYPE_NAME.fullmatch(text)
    assert match  # The pattern takes any text.
    return TypeName(_unquoted(match[1] or ""), _unquoted(match[2]), bool(match[3]))


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name
