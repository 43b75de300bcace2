"""The demo's files: write() loses nothing, and every planted bug applies."""

import py_compile
import shutil
import tomllib
from pathlib import Path

import jinja2
import pytest

from pytest_agentqa import demo
from pytest_agentqa.core.errors import UsageError

CART = "shop/features/cart.py"


def contents(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path: Path) -> Path:
    demo.write(tmp_path / "new" / "demo")
    return tmp_path / "new" / "demo"


@pytest.fixture
def source(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """A copy of the packaged project that a test may change."""
    copy = tmp_path / "source"
    shutil.copytree(demo._PROJECT, copy)
    monkeypatch.setattr(demo, "_PROJECT", copy)
    return copy


def test_writes_the_project_and_its_dotfiles(folder: Path) -> None:
    assert {"trial.toml", "pyproject.toml", "tickets/SHOP-7.md", "shop/__main__.py"} <= contents(folder).keys()
    assert (folder / ".env").read_text() == "SHOP_PASSWORD=lamplight-demo\n"
    assert ".env" in (folder / ".gitignore").read_text().split()


def test_copies_recordings_but_not_litter(source: Path, tmp_path: Path) -> None:
    recording, litter = "tickets/__recordings__/SHOP-7.md/1.json", ["shop/__pycache__/a.pyc", "shop.db", ".agentqa/a"]
    for name in [recording, *litter]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).touch()
    demo.write(tmp_path / "out")
    assert recording in contents(tmp_path / "out")
    assert contents(tmp_path / "out").keys().isdisjoint(litter)


def test_every_criterion_has_a_bug_to_catch(folder: Path) -> None:
    scenarios = tomllib.loads((folder / "trial.toml").read_text())["scenario"]
    criteria = {
        (scenario["name"], number) for scenario in scenarios for number, _ in enumerate(scenario["criteria"], 1)
    }
    assert {(bug.scenario, bug.criterion) for bug in demo.bugs().values()} == criteria


@pytest.mark.parametrize("name", demo.bugs())
def test_bug_applies_compiles_and_comes_out_again(folder: Path, name: str) -> None:
    clean = contents(folder)
    demo.write(folder, name)
    changed = {file: text for file, text in contents(folder).items() if text != clean[file]}
    assert changed.keys() == {".agentqa-demo.json", *(edit.file for edit in demo.bugs()[name].edits)}
    for file, text in changed.items():
        if file.endswith(".py"):
            compile(text, file, "exec")
        elif file.endswith(".html"):
            jinja2.Environment(autoescape=True).parse(text.decode())
    demo.write(folder)
    assert contents(folder) == clean


def test_one_bug_replaces_another(folder: Path, tmp_path: Path) -> None:
    demo.write(folder, "wrong-total")
    demo.write(folder, "lost-write")
    demo.write(tmp_path / "direct", "lost-write")
    assert contents(folder) == contents(tmp_path / "direct")


def test_replaced_source_loses_its_bytecode(folder: Path) -> None:
    bytecode = folder / "shop/features/__pycache__/cart.cpython-311.pyc"
    py_compile.compile(str(folder / CART), str(bytecode), doraise=True)
    demo.write(folder, "wrong-total")
    assert not bytecode.exists()


def test_unknown_bug_names_the_nearest(tmp_path: Path) -> None:
    with pytest.raises(UsageError, match="nearest is 'wrong-total'"):
        demo.write(tmp_path, "wrong_totl")
    assert not contents(tmp_path)


@pytest.mark.parametrize("count", [0, 2])
def test_edit_must_match_once(source: Path, tmp_path: Path, count: int) -> None:
    (source / CART).write_text(demo.bugs()["wrong-total"].edits[0].find * count)
    with pytest.raises(UsageError, match=f"occurs {count} times"):
        demo.write(tmp_path / "out", "wrong-total")


def test_refuses_what_it_did_not_write(tmp_path: Path) -> None:
    (tmp_path / "notes.txt").write_bytes(b"mine")
    with pytest.raises(UsageError, match="not empty"):
        demo.write(tmp_path)
    with pytest.raises(UsageError, match="Can't write"):
        demo.write(tmp_path / "notes.txt")
    assert contents(tmp_path) == {"notes.txt": b"mine"}


def test_refuses_to_replace_an_edited_file(folder: Path) -> None:
    demo.write(folder, "lost-write")
    (folder / CART).write_text("# mine\n")
    before = contents(folder)
    with pytest.raises(UsageError, match=CART):
        demo.write(folder, "wrong-total")
    assert contents(folder) == before


def test_keeps_other_edits_and_restores_deleted_files(folder: Path) -> None:
    mine = {".env": b"MODEL_KEY=mine\n", "shop.db": b"rows", "trial.toml": b"# mine\n"}
    for name, content in mine.items():
        (folder / name).write_bytes(content)
    (folder / "README.md").unlink()
    demo.write(folder, "wrong-total")
    assert mine.items() <= contents(folder).items()
    assert (folder / "README.md").exists()


def test_removes_a_file_that_the_demo_no_longer_has(source: Path, folder: Path) -> None:
    (source / "shop/features/staff.py").unlink()
    demo.write(folder)
    assert not (folder / "shop/features/staff.py").exists()


@pytest.mark.parametrize("text", ["{", "[]", '{"../outside": "0"}'])
def test_refuses_a_damaged_manifest(folder: Path, text: str) -> None:
    (folder / ".agentqa-demo.json").write_text(text)
    with pytest.raises(UsageError, match="damaged"):
        demo.write(folder)
