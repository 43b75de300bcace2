"""One trial's evidence: hash-chained receipts, and artifacts stored by their SHA-256."""

import hashlib
import mimetypes
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

from pytest_agentqa.core.receipt import Artifact, Receipt
from pytest_agentqa.core.text import file_name
from pytest_agentqa.files import write_whole

_MEDIA_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".txt": "text/plain"}


class Ledger:
    """A trial's receipts and artifacts, in memory and in its folder."""

    def __init__(self, run_folder: Callable[[], Path], name: str, *, on_disk: bool) -> None:
        self.receipts: list[Receipt] = []
        self.artifacts: list[Artifact] = []
        self._run_folder = run_folder
        self._name = name
        self._on_disk = on_disk
        self._folder: Path | None = None

    def folder(self) -> Path:
        """Made on first use."""
        if self._folder is None:
            folder = self._run_folder() / self._name
            try:
                folder.mkdir(parents=True)
            except FileExistsError:
                # In a reused `out`, an earlier run's chain must not be continued.
                (folder / "receipts.jsonl").unlink(missing_ok=True)
            self._folder = folder
        return self._folder

    def reopen(self, folder: Path, receipts: list[Receipt]) -> None:
        """Evidence that an earlier run stored."""
        self._folder, self.receipts[:] = folder, receipts

    @property
    def last_hash(self) -> str:
        return self.receipts[-1].hash if self.receipts else ""

    def seal(self, **facts: Any) -> Receipt:
        receipt = Receipt(**facts, id=f"r{len(self.receipts) + 1}", previous=self.last_hash)
        receipt = receipt.but(hash=receipt.digest)
        self.receipts.append(receipt)
        if self._on_disk:
            # Line by line, so that a killed run keeps the evidence so far.
            with (self.folder() / "receipts.jsonl").open("ab") as file:
                file.write(f"{receipt.model_dump_json(exclude_defaults=True)}\n".encode())
        return receipt

    def keep(self, name: str, content: bytes) -> Artifact:
        digest = hashlib.sha256(content).hexdigest()
        suffix = PurePosixPath(name).suffix.lower()
        path = f"artifacts/{digest}{suffix if suffix[1:] == file_name(suffix[1:]) else ''}"
        write_whole(self.folder() / path, content)
        media_type = _MEDIA_TYPES.get(suffix) or mimetypes.guess_type(name)[0] or "application/octet-stream"
        self.artifacts.append(Artifact(name=name, path=path, sha256=digest, media_type=media_type))
        return self.artifacts[-1]
