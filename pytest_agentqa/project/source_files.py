"""Which files are a product's source, as against what it, its tools or we write."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

_MADE_BY_TOOLS = re.compile(
    r"\.(?:git|hg|svn|jj|agentqa|tox|nox|venv|hypothesis|\w+_cache)|__pycache__|__recordings__|node_modules"
    r"|site-packages|htmlcov|.*\.egg-info"
)
_STORE = re.compile(
    r".*\.(?:log|db|sqlite)\d*(?:[-.](?:wal|shm|journal|gz|old|[\d_-]+))?"
    r"|.*\.(?:duckdb|wal|mdb|ldb|rdb|aof|dbm|dat|dir|pkl|pickle|parquet|jsonl|ndjson|mbox|eml|har"
    r"|pid|out|err|lock|tmp|temp|bak|swp|cache|pyc|tsbuildinfo)"
    r"|(?:db|database|data|store|state|logs?|cache|sessions?)\.(?:json|ya?ml|xml|txt|csv)"
)
_DATA_FORMAT = re.compile(r".*\.(?:json|txt|csv|tsv|xml)|\.?[^.]*")
_CONFIGURATION = re.compile(
    r".*(?:config|settings|schema|openapi|swagger|manifest|requirements).*|(?:package|composer|deno)\.json|pom\.xml"
    r"|(?:docker|container|make|proc|gem|rake|caddy|just)file|\.env"
)
_SOURCE_FOLDERS = re.compile(r"(?:^|/)(?:templates|views|locales?|i18n|translations|config|prompts|bin)/")


def is_source(path: str) -> bool:
    """By its name alone. JSON, text and the like are source only where they configure or word the product."""
    name = path.rpartition("/")[2].lower()
    if _STORE.fullmatch(name):
        return False
    return bool(not _DATA_FORMAT.fullmatch(name) or _CONFIGURATION.fullmatch(name) or _SOURCE_FOLDERS.search(path))


def is_made_by_tools(folder_name: str) -> bool:
    return bool(_MADE_BY_TOOLS.fullmatch(folder_name))


def is_binary(content: bytes) -> bool:
    return b"\0" in content[:8000] and not content.startswith((b"\xff\xfe", b"\xfe\xff"))


def blob_id(content: bytes, algorithm: str = "sha1") -> str:
    """As git computes it, so that its index can stand in for reading a file."""
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def has_id(content: bytes, known: str) -> bool:
    """git may keep with LF what is checked out with CRLF."""
    algorithm = "sha256" if len(known) == 64 else "sha1"
    return known in (blob_id(content, algorithm), blob_id(content.replace(b"\r\n", b"\n"), algorithm))


def walk(top: str, enters: Callable[[str], bool]) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All but folders, by path from `top`. Links, virtual environments and tools' own folders are not entered."""
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        with suppress(OSError), os.scandir(f"{top}/{folder}") as listing:
            entries = list(listing)
            if folder and any(entry.name == "pyvenv.cfg" for entry in entries):
                continue
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    yield folder + entry.name, entry
                elif not is_made_by_tools(entry.name) and enters(folder + entry.name):
                    waiting.append(f"{folder}{entry.name}/")
