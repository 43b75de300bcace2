"""What the pilot may run. A test's own code may run anything."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence

from pytest_agentqa.core.errors import Blocked, ToolError
from pytest_agentqa.core.toolset import TrialContext

_REDIRECTING_VARIABLE = re.compile(
    r"PATH$|HOME$|(LD|DYLD|GIT|XDG)_|PYTHON|NODE_(OPTIONS|PATH)$|PERL|RUBY|(BASH_)?ENV$|SHELL|_?JAVA_|CLASSPATH$"
    r"|.*(PAGER|EDITOR|BROWSER)$|VISUAL$|GCONV_PATH$",
    re.IGNORECASE,
)


def by_own_code(bench: TrialContext) -> bool:
    return bench.actor in ("test", "setup")


def permitted(bench: TrialContext, written: Sequence[str] | str, env: Mapping[str, str]) -> list[str]:
    """The arguments to run. A string is a line for the shell where there is one, and is split into words elsewhere."""
    free = by_own_code(bench) or "*" in bench.settings.commands
    if isinstance(written, str):
        _refuse_values_as_syntax(bench, written)
        argv = ["sh", "-c", written] if free and written.strip() else _words(written)
    else:
        argv = list(written)
    if not (argv and argv[0]) or "\0" in "".join([*argv, *env, *env.values()]):
        raise ToolError("Give the program and its arguments, with no NUL character: ['tool', '--flag', 'value'].")
    if not all(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) for name in env):
        raise ToolError("The name of a variable is one word.")
    if not free and not is_listed(argv, bench.settings.commands):
        listed = ", ".join(bench.settings.commands) or "none"
        raise Blocked(
            f'{argv[0]} is not among the commands that may be run ({listed}). To allow it, add it to "commands".'
        )
    if not free and (name := next(filter(_REDIRECTING_VARIABLE.match, env), None)):
        raise Blocked(f'{name} could make a listed program run another. To allow that, set commands = ["*"].')
    return argv


def is_listed(argv: Sequence[str], entries: Sequence[str]) -> bool:
    """An entry is a program, or a program and the arguments with which it must begin."""
    beginnings = (_normalised(_words(entry)) for entry in entries)
    return any(words and _normalised(argv[: len(words)]) == words for words in beginnings)


def _normalised(words: Sequence[str]) -> list[str]:
    """./bin/tool is bin/tool, while ./tool is not the tool on the search path."""
    return [f"./{os.path.normpath(word)}" if "/" in word and at == 0 else word for at, word in enumerate(words)]


def _words(line: str) -> list[str]:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise ToolError(f"{line[:80]} can't be split into words: {error}.") from None
    if any(re.fullmatch(r"\d?[|&;<>]+(&\d)?", word) for word in words):
        raise ToolError("There is no shell here, so no pipes or redirections. Run one program, with stdin= for input.")
    return words


def _refuse_values_as_syntax(bench: TrialContext, line: str) -> None:
    secrets = (bench.environment.get(name, "") for name in bench.settings.secrets)
    values = [*secrets, *(value for name, value in bench.variables.items() if name != "workspace")]
    if any(value and value in line and shlex.quote(value) != value for value in values):
        raise ToolError(
            "A {{value}} in this line would be read as shell syntax. Give a list of arguments, or use env=."
        )
