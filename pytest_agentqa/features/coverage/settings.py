"""Coverage's keys in [tool.agentqa]."""

from dataclasses import dataclass

from pytest_agentqa.core.settings import setting


@dataclass(frozen=True)
class CoverageSettings:
    coverage: bool = setting(False, "Visit every page as each persona, with no model.", flag="--agent-qa-coverage")
    coverage_samples: int = setting(5, "Addresses of one pattern that coverage visits.", gt=0)
    coverage_pages: int = setting(500, "Addresses that coverage visits in all.", gt=0)
    coverage_tabs: int = setting(4, "Pages that coverage loads at once.", gt=0)
    coverage_skip: tuple[str, ...] = setting((), "Globs of paths that coverage leaves alone.")
    coverage_safe: tuple[str, ...] = setting((), "Globs of paths that only read, though they sound as if they wrote.")
    coverage_accessibility: str | None = setting(
        None, "A file of known accessibility findings. If it is named, coverage runs axe-core and fails on any other."
    )
