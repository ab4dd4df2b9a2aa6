import pytest

from hearabouts.errors import HearaboutsError
from hearabouts.files import replacing


@pytest.mark.parametrize("name", ["site.model", "x" * 250], ids=["short", "long"])
def test_a_file_is_replaced_whole_and_keeps_its_mode(tmp_path, name):
    (path := tmp_path / name).write_bytes(b"old")
    path.chmod(0o600)
    with replacing(path) as stream:
        stream.write(b"new")
        assert path.read_bytes() == b"old"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "site.model").write_bytes(b"old")
    with pytest.raises(HearaboutsError, match=r"cannot write .* disk full"), replacing(path):
        raise OSError(28, "disk full")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
