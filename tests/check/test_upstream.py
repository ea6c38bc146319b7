"""What PostgreSQL knows of each of its faults."""

import fnmatch
import html
import re

import pytest

from pgtla.claims.loading import load_claims
from pgtla.paths import project_root
from pgtla.publish.upstream import upstream_status

REFUTED = [claim for claim in load_claims() if claim.expected == "refuted"]
# The refuted claims that are no faults of stock PostgreSQL. Any other needs `upstream`.
OF_PATCHES = [
    *("*.lazy-*", "xip.v?.*", "xip.purge.*", "smgr.zero-*", "smgr.real-*", "smgr.init-fork.*"),
    *("procarray.without-increment.*", "procarray.lock-free.*", "races.*.without-*"),
    "startup.tracking.*",
]
NOT_PROMISED = ["decoding.eager.exact", "smgr.stock.same-size", "procarray.reuse.same-contents"]
FIXED = """status = "fixed", report = "bug <#1>", links = ["https://example.org/1?a&b"],
    fixes = ["catchange"], commits = ["0123abc"], releases = ["14.10", "14.9"]"""


def give_upstream(counter, keys, expected="refuted"):
    line = f'expected = "{expected}"'
    counter.edit("claims.toml", line, f"{line}\nupstream = {{ {' '.join(keys.split())} }}")


def test_each_fault_of_stock_and_nothing_else_has_a_status():
    names = [claim.id for claim in REFUTED]
    others = {name for each in OF_PATCHES + NOT_PROMISED for name in fnmatch.filter(names, each)}
    assert {claim.id for claim in REFUTED if not upstream_status(claim)} == others
    assert all(c.upstream.status == "fixed" for c in REFUTED if c.id.startswith("history."))


def test_the_manual_files_each_fault_under_its_status_and_has_the_missing_reports():
    docs = project_root() / "docs"
    sections = (docs / "stock-faults.md").read_text().split("\n## ")
    by_status = dict(zip(("unknown", "reported", "fixed"), sections[1:4], strict=True))
    for claim in REFUTED:
        if claim.upstream and not claim.id.startswith("history."):
            report = r"\(bug-reports/.*" * (claim.upstream.status == "unknown")
            assert re.search(f"{report}`{claim.id}`", by_status[claim.upstream.status]), claim.id
    listed = re.findall(r"\(bug-reports/(.*?)\)", by_status["unknown"])
    assert sorted(listed) == sorted(path.name for path in (docs / "bug-reports").iterdir())


def test_list_cite_and_report_show_the_status(counter, tmp_path):
    give_upstream(counter, FIXED)
    *others, hasty = counter.command("list", "--json").json["claims"]
    assert [claim["upstream"] for claim in others] == [None, None]
    assert hasty["upstream"] == {
        "status": "fixed",
        "report": "bug <#1>",
        "links": ["https://example.org/1?a&b"],
        "commits": ["7f13ac8123", "0123abc"],
        "releases": ["14.9", "14.10", "16.0"],
        "note": None,
    }
    text = "Upstream: Fixed by 7f13ac8123, 0123abc in 14.9, 14.10, 16.0. Reported: bug <#1>."
    assert text in " ".join(counter.command("list").out.split())
    cited = " ".join(counter.command("cite", "counter.hasty").out.split())
    assert f"{text} https://example.org/1?a&b" in cited
    assert counter.command("report", "counter.hasty", "-o", tmp_path / "site").code == 0
    for page in ("index.html", "claims/counter.hasty.in-range.html"):
        shown = (tmp_path / "site" / page).read_text()
        assert html.escape(text) in shown and 'href="https://example.org/1?a&amp;b"' in shown


@pytest.mark.parametrize(
    ("keys", "expected", "message"),
    [
        ('status = "unknown"', "holds", "only a refuted claim has `upstream`"),
        ('status = "fixed"', "refuted", "has `fixes`, `commits` or `releases`"),
        ('status = "reported"', "refuted", "has a `report`"),
        ('status = "unknown", report = "a mail"', "refuted", "`unknown` has none"),
        ('status = "fixed", fixes = ["catchanges"]', "refuted", "Did you mean catchange?"),
        ('status = "fixed", releases = ["soon"]', "refuted", "unknown release soon"),
        ('status = "unknown", links = ["javascript:a"]', "refuted", "upstream: links 1"),
    ],
)
def test_a_status_without_its_grounds_is_refused(counter, keys, expected, message):
    give_upstream(counter, keys, expected)
    ended = counter.command("list")
    assert ended.code == 2 and message in ended.err
