"""What differs on Windows, as far as another system can show it."""

from pathlib import Path

from pytest_agentqa.files import write_whole
from pytest_agentqa.tools.mcp.app.connection import words_of


def test_a_command_loses_its_quotes_and_keeps_its_backslashes():
    line = r'''"C:\Program Files\node.exe" C:\O'Neil\#1.js --root="C:\My app" ""'''
    assert words_of(line, windows=True) == [r"C:\Program Files\node.exe", r"C:\O'Neil\#1.js", r"--root=C:\My app", ""]


def test_a_temporary_name_adds_little_to_a_path(tmp_path, monkeypatch):
    names, replace = [], Path.replace
    monkeypatch.setattr(Path, "replace", lambda self, target: names.append(self.name) or replace(self, target))
    write_whole(tmp_path / "a.json", "{}")
    assert len(names[0]) <= 24 and [path.name for path in tmp_path.iterdir()] == ["a.json"]
