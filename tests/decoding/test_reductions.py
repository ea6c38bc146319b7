"""The lock-step model's reductions merge states, and change no verdict."""

import re

import pytest

from pgtla.paths import project_root

MODELS = project_root() / "models/decoding"


@pytest.fixture
def check(pgtla, tmp_path):
    def run(config, invariants, settings, module="MCLockStep", specification="Spec", view="View"):
        text = (MODELS / config).read_text()
        lines = {
            "module:": module,
            "SPECIFICATION": specification,
            "VIEW": view,
            "INVARIANTS": invariants,
        }
        for keyword, names in lines.items():
            text = re.sub(f"{keyword} .*", f"{keyword} {names}", text)
        path = tmp_path / f"{view}.cfg"
        path.write_text(text)
        options = [word for setting in settings.split() for word in ("--set", setting)]
        [result] = pgtla("check", path, "--json", *options).json["claims"]
        return result

    return run


def assert_agree(reduced, full, verdict):
    assert reduced["verdict"] == full["verdict"] == verdict
    if verdict == "holds":
        assert reduced["distinct_states"] < full["distinct_states"]


@pytest.mark.parametrize(
    ("config", "invariants", "settings", "verdict"),
    [
        ("Writers.cfg", "Equivalent Correct Ordered", "MaxAuto=1", "holds"),
        ("Writers.cfg", "Equivalent", "MaxAuto=1 Variant=lazy-v1", "refuted"),
        ("Records.cfg", "WrittenOrder", "MaxAuto=0", "refuted"),
        ("StreamWriters.cfg", "SameRows Correct Ordered", "MaxRunningXacts=0", "holds"),
    ],
)
def test_the_view_changes_no_verdict(check, config, invariants, settings, verdict):
    reduced = check(config, invariants, settings)
    full = check(config, invariants, settings, view="FullView")

    assert_agree(reduced, full, verdict)


@pytest.mark.parametrize(
    ("repaired", "verdict"), [('{"mark-only-if-streamed"}', "holds"), ("{}", "refuted")]
)
def test_lock_step_agrees_with_a_decoder_that_really_lags(check, repaired, verdict):
    """Stock's fault here shows only if the decoder learns of an abort before it reads it."""
    invariants, settings = "Equivalent Correct Ordered", f"MaxAuto=0 Repaired={repaired}"
    lagging = {"module": "Unreduced", "specification": "LaggingSpec", "view": "UnreducedView"}

    reduced = check("SpillAborts.cfg", invariants, settings)
    full = check("SpillAborts.cfg", f"{invariants} UnreducedTypeOK", settings, **lagging)

    assert_agree(reduced, full, verdict)


CRASHED_DDL = (
    'WorkMem=6 MaxRunningXacts=0 Unpublished={} BlockStatements={"alter","truncate","large"}'
)


@pytest.mark.parametrize(
    ("module", "settings"),
    [
        ("MCLockStep", 'MaxBlocks=1 MaxStatements=3 AutoStatements={"alter"}'),
        ("MCSlotCalls", 'MaxStatements=3 MaxAuto=0 MaxCalls=1 Endings={"crash","rollback"}'),
    ],
)
def test_an_aborted_stream_meets_its_abort_before_a_later_catalog(check, module, settings):
    result = check("StreamWriters.cfg", "Correct Ordered", f"{CRASHED_DDL} {settings}", module)
    assert result["verdict"] == "holds"
