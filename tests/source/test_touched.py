"""From a patch, through the specs' own marks, to operators and claims."""

from pgtla.patches.drift import recorded
from pgtla.patches.fingerprints import Baseline
from pgtla.patches.marks import Function, mirrors
from pgtla.patches.patch import Patch
from pgtla.patches.touched import Touched


def touched(root, patches):
    return Touched.of(Patch.applied(root, patches))


def test_mirrored_function(source):
    found = touched(source.root, [source.patch(source.snapbuild, "next_xid +", "next_xid -")])
    [function] = found.to_json()["functions"]
    assert function["function"] == "SnapBuildCommitTxn"
    assert "SnapBuild!SnapBuildCommitTxn" in function["operators"]
    assert "decoding.wal.order" in found.claims and "smgr.stock.safe" not in found.claims
    assert (found.uncovered, found.areas) == ([], {"decoding", "slots"})
    assert "decoding.wal.order" in "\n".join(found.lines())
    assert [each["function"] for each in found.to_json()["drift"]["functions"]] == [
        function["function"]
    ]
    assert "In 1 of these 1 functions, the base itself differs" in "\n".join(found.lines())


def test_drift_is_that_of_the_base(source, tmp_path, monkeypatch):
    read = recorded(source.root, Baseline({}), (), ["SnapBuildCommitTxn"])
    (tmp_path / "hashes.toml").write_text(read.text)
    monkeypatch.setattr("pgtla.patches.touched.own_baseline", lambda: tmp_path / "hashes.toml")
    found = touched(source.root, [source.patch(source.snapbuild, "next_xid +", "next_xid -")])
    assert found.covered and found.to_json()["drift"] == {"read": ["18.6"], "functions": []}
    assert "The base has these functions as they are in a release" in "\n".join(found.lines())


def test_what_no_spec_covers(source):
    patches = [
        source.patch(source.snapbuild, "return 0", "return 1"),
        source.patch("src/include/sizes.h", "1", "2"),
        source.patch("doc/manual.txt", "How", "When"),
    ]
    found = touched(source.root, patches)
    assert found.areas == {"decoding", "races", "slots"}  # By its file.
    assert not found.claims and "decoding.wal.order" in found.claims_nearby
    assert "\n".join(found.lines()) == (
        "The patch changes no function that a spec mirrors.\n\n"
        f"Changed, and covered by no spec:\n  {source.snapbuild}\n    Unmodelled\n"
        "  src/include/sizes.h\n    (outside functions)\n\n"
        "Changed files that are not C:\n  doc/manual.txt"
    )


def test_comment_touches_nothing(source):
    found = touched(source.root, [source.patch(source.snapbuild, "Has a mark", "Is marked")])
    assert not any((found.to_json() | {"drift": found.drift_lines()}).values())


def test_mark_on_a_pluscal_algorithm_names_its_module():
    assert "HeapMerge" in mirrors()[Function("src/common/binaryheap.c", "sift_down")].operators
