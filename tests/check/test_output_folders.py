"""A folder that the user names gets one run's files, or none."""

import pytest

from pgtla.errors import BadInputError
from pgtla.files import filling_folder


@pytest.mark.parametrize("exists", [False, True])
def test_what_arrives_meanwhile_is_not_overwritten(tmp_path, exists):
    target = tmp_path / "run"
    if exists:
        target.mkdir()
    with pytest.raises(BadInputError, match="meanwhile"), filling_folder(target) as folder:
        (folder / "wal.txt").write_text("ours")
        target.mkdir(exist_ok=True)
        (target / "wal.txt").write_text("theirs")
    assert sorted(tmp_path.rglob("*")) == [target, target / "wal.txt"]
    assert (target / "wal.txt").read_text() == "theirs"
