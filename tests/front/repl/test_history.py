import stat

from decidelang.front.repl.loop import PrivateHistory


def test_entries_come_back_newest_first_and_only_the_owner_can_read_them(tmp_path):
    path = tmp_path / "state" / "history"
    for entry in ("show", "x <- c(1,\n2)"):
        PrivateHistory(path).store_string(entry)
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        path.chmod(0o644)
    assert list(PrivateHistory(path).load_history_strings()) == ["x <- c(1,\n2)", "show"]


def test_an_unusable_file_stops_nothing(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    before = (tmp_path / "folder").stat().st_mode
    for path in (tmp_path / "file" / "history", tmp_path / "folder"):
        history = PrivateHistory(path)
        assert list(history.load_history_strings()) == []
        history.append_string("show")
        assert history.get_strings() == ["show"]
    assert (tmp_path / "folder").stat().st_mode == before
