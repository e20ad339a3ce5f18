import pytest
from table_support import Shell


@pytest.fixture
def shell(capsys, tmp_path, monkeypatch):
    """Runs commands in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Shell(capsys)
