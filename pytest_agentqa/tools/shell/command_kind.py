"""Whether a command runs the product. Unit tests, linters, builds and `echo ok` can't carry a PASS."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath
from typing import Protocol

from pytest_agentqa.files import read_toml
from pytest_agentqa.tools.shell.permission import is_listed

_TEST_SCRIPT = re.compile(r"(.*/)?((run[_-]?)?(tests?|lint|build)(_.*)?|.*[._](test|spec))(\.\w+)?|(.*/)?tests?/test.*")
_LOADS_CODE = re.compile(
    r"""\b(require(_once|_relative)?|import|from|load|use)\b[\s(]*(?!["']?(node:|fs\b|strict))\S"""
)
_DEEPEST = 10


@dataclass(frozen=True)
class Part:
    """One simple command."""

    name: str
    objection: str = ""
    """Why it is not the product. Empty if it is."""
    code: str = ""
    """The tester's own code, if that is what it runs."""
    builds: bool = False
    """It proves nothing, but what it makes comes from the project's own files."""


@dataclass(frozen=True)
class CommandKind:
    """What the simple commands of one command line are."""

    parts: Sequence[Part]

    @property
    def objection(self) -> str:
        objections = [part.objection for part in self.parts] or ["The command runs nothing"]
        return f"{objections[-1]}, so this proves nothing about the product." if all(objections) else ""

    @property
    def only_project(self) -> bool:
        """Whether all that it does is the doing of the project's code, and none the tester's."""
        return all(part.name == "cd" or part.builds or not (part.objection or part.code) for part in self.parts)


class Files(Protocol):
    def has_program(self, name: str) -> bool: ...

    def has_script(self, name: str) -> bool:
        """Whether that file was there before the command, as part of the project."""

    def own_code(self, name: str) -> str | None:
        """The text of a file that the tester made."""


@dataclass(frozen=True)
class Classifier:
    under_test: Sequence[str]
    files: Files
    stdin: str

    def classify(self, argv: Sequence[str]) -> CommandKind:
        return CommandKind(self._parts(list(argv), 0))

    def _parts(self, words: list[str], depth: int) -> list[Part]:
        while words and re.match(r"[A-Za-z_]\w*=", words[0]):
            words = words[1:]
        if not words or depth > _DEEPEST:
            return []
        name = PurePath(words[0]).name
        if is_listed(words, self.under_test):
            return [Part(name)]
        if (code := self.files.own_code(words[0]) if "/" in words[0] else None) is not None:
            return self._line(code, depth) if re.match(r"#!.*sh\b|[^#]", code) else [_of_code(name, code)]
        if _is("wrappers", name) or _is("runners", " ".join([name, *words[1:2]])):
            rest = words[1 if _is("wrappers", name) else 2 :]
            programs = (at for at, word in enumerate(rest) if self._is_program(word))
            start = next((at for at in programs if not (at and _is("takes_a_value", rest[at - 1]))), len(rest))
            return self._parts(rest[start:], depth + 1) or [self._plain(words)]
        if _is("shells", name) or _is("interpreters", name):
            return self._interpreted(words, depth)
        return [self._plain(words)]

    def _interpreted(self, words: list[str], depth: int) -> list[Part]:
        name, shell = PurePath(words[0]).name, _is("shells", PurePath(words[0]).name)
        code: str | None = self.stdin
        for at, word in enumerate(words[1:], 1):
            following = words[at + 1 :]
            if re.fullmatch(r"-\w*c" if shell else r"-[A-Za-z]?[ceEpr]|--eval|--print", word) and following:
                code = following[0]
            elif word == "--test":
                return [Part(name, f"{name} --test is a test runner")]
            elif word == "-m" and following:
                code = self.files.own_code(f"{following[0].replace('.', '/')}.py")
                if code is None:
                    return [self._module(following)]
            elif word.startswith("-") or words[at - 1] in ("-W", "-X", "-o"):
                continue
            elif (code := self.files.own_code(word)) is None:
                script = self._plain(words[at:], known=True)
                if script.objection or self.files.has_script(word):
                    return [script]
                return [Part(word, f"{word} is not the project's")]
            break
        return self._line(code or "", depth) if shell else [_of_code(name, code or "")]

    def _module(self, words: list[str]) -> Part:
        part = self._plain(words, known=True)
        if not part.objection and words[0].partition(".")[0] in sys.stdlib_module_names:
            return Part(part.name, f"{part.name} is part of Python")
        return part

    def _plain(self, words: list[str], *, known: bool = False) -> Part:
        name = PurePath(words[0]).name
        if is_listed(words, self.under_test):
            return Part(name)
        plain = [word for word in words[1:] if not word.startswith("-")]
        task = plain[1:2] if plain[:1] in (["run"], ["run-script"]) and name not in ("cargo", "go") else plain[:1]
        building = _is("builders", name) and (not plain or any(_is("building", word) for word in task))
        if building or _is("checkers", name) or (("/" in words[0] or known) and _TEST_SCRIPT.fullmatch(words[0])):
            untouched = all(self.files.own_code(word) is None for word in plain)
            what = " ".join([name, *task]) if building else name
            return Part(name, f"{what} tests, lints or builds", builds=untouched)
        in_project = "/" in words[0] and not words[0].startswith("/")
        if _is("utilities", name) and not in_project:
            return Part(name, f"{name} is a general utility")
        return Part(name, "" if known or self.files.has_program(words[0]) else f"{name} is no program")

    def _is_program(self, word: str) -> bool:
        return not word.startswith("-") and (
            self.files.has_program(word) or _is("checkers", word) or _is("utilities", word)
        )

    def _line(self, line: str, depth: int) -> list[Part]:
        lexer = shlex.shlex(
            re.sub(r"(?m)(^|\s)#.*", "", line.replace("\\\n", " ")), posix=True, punctuation_chars="();<>|&\n`"
        )
        lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
        try:
            tokens = list(lexer)
        except ValueError:
            return [Part("sh", "The line can't be read")]
        commands: list[list[str]] = [[]]
        for before, token in zip(["", *tokens], tokens, strict=False):
            if re.fullmatch(r"[();|&\n`]+", token):
                commands.append([])
            elif not any(re.fullmatch(r"[<>&]*[<>][<>&]*", word) for word in (before, token)):
                commands[-1].append(token)
        closers = (["fi"], ["done"], ["esac"], ["}"])
        return [part for words in commands if words not in closers for part in self._parts(words, depth + 1)]


def _of_code(name: str, code: str) -> Part:
    """The tester's own code counts only if it loads something that is not the language's own library."""
    if name.startswith(("python", "pypy")) or name.endswith(".py"):
        lists = re.findall(r"(?m)(?:^|[;:])\s*(?:from\s+([\w.]+)\s+import|import\s+([\w., ]+))", code)
        imported = [module for pair in lists for module in "".join(pair).split(",") if module.strip()]
        packages = {module.split()[0].partition(".")[0] for module in imported}
        loads = any(package not in sys.stdlib_module_names and not _is("checkers", package) for package in packages)
    else:
        loads = bool(_LOADS_CODE.search(code))
    return Part(name, "" if loads else "The code is the tester's own, and loads nothing of the product", code=code)


def _is(kind: str, name: str) -> bool:
    return bool(_patterns()[kind].fullmatch(name))


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    lists = read_toml(Path(__file__).with_name("programs.toml"))
    return {kind: re.compile("|".join(re.split(r"(?<!\\)\s+", names.strip()))) for kind, names in lists.items()}
