"""A results folder: its lock, its manifest, and which of its files are ours."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from filelock import FileLock, Timeout

from channelsim import __version__
from channelsim.core.errors import InputError
from channelsim.core.files import UNFINISHED, atomic_write

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
PARTS = "parts"
SLOT_LOG = "slots.parquet"
_SPARE_MANIFEST = ".channelsim-manifest"
_MANIFEST_OPENING = rb'{\s*"format_version": \d+,\s*"channelsim"'
_LOCK = ".channelsim-lock"
_PART_STEM = "task-" + "[0-9]" * 9


def read_manifest(path: Path) -> dict[str, Any] | None:
    """Read a folder's manifest, or return None if channelsim wrote none there.

    One that is cut or lost is marked `damaged`, and holds what its spare copy still tells.
    """
    text = _read_or_empty(path / MANIFEST)
    with suppress(ValueError):
        manifest = json.loads(text)
        return manifest if isinstance(manifest, dict) and "channelsim" in manifest else None
    damaged = {"damaged": True, "complete": False}
    spare = _read_or_empty(path / _SPARE_MANIFEST)
    has_parts = any(path.glob(f"{PARTS}/{_PART_STEM}.npz"))
    if (has_parts or (path / MANIFEST).is_file()) and spare.startswith(text.rstrip(b"\0")):
        with suppress(ValueError):
            return dict(json.loads(spare)) | damaged
    return damaged if has_parts or re.match(_MANIFEST_OPENING, text) else None


def _read_or_empty(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def require_complete(path: Path, manifest: dict[str, Any]) -> None:
    """Refuse a folder whose study is unfinished or whose manifest is damaged."""
    if manifest.get("damaged"):
        remedy = "will restore it"
        if "files" not in manifest:
            remedy = "with --overwrite will set the old tables and report aside, and start anew"
        raise InputError(
            f"{path / MANIFEST} is missing, cut or changed; the same run command again {remedy}"
        )
    if not manifest.get("complete"):
        raise InputError(f"{path} is incomplete; the same run command again will finish it")


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} was not written by channelsim, and would be replaced; "
        "move it, or choose another --out"
    )


class Folder:
    """A results folder. Only the process that holds its lock writes, and only whole files."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path) or {}
        self._maybe_ours: set[str] = set()

    def refuse_if_foreign(self, overwrite: bool, names: list[str]) -> None:
        """Refuse to mix with another study, or to replace a stranger's file among `names`."""
        if not self.path.exists():
            return
        if not self.path.is_dir():
            raise InputError(f"{self.path} is a file, not a folder; choose another --out")
        found = {path.name for path in self.path.iterdir() if not path.name.startswith(".")}
        if self.manifest and "files" not in self.manifest:
            if not overwrite:
                require_complete(self.path, self.manifest)
            self._maybe_ours = found & {MANIFEST, *names}
        if found and not overwrite:
            what = "the results of another scenario or version" if self.manifest else "other files"
            raise InputError(f"{self.path} holds {what}; choose another --out, or add --overwrite")
        if not self.manifest and (clashes := found & {MANIFEST, PARTS, SLOT_LOG, *names}):
            raise _not_ours(self.path / min(clashes))

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold the lock, read the manifest again, and delete the drafts of a killed run."""
        lock = FileLock(self.path / _LOCK, blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(f"another run is writing to {self.path}; wait for it") from None
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}") from None
        try:
            self.manifest = read_manifest(self.path) or {}
            for name in ".", PARTS, SLOT_LOG, "figures":
                for draft in (self.path / name).glob(f"{UNFINISHED}*"):
                    draft.unlink(missing_ok=True)
            yield
        finally:
            lock.release()

    def update_manifest(self, **changes: Any) -> None:
        """Change some keys, and write the manifest and its spare copy."""
        self.manifest |= changes
        text = json.dumps(self.manifest, indent=2, ensure_ascii=False)
        for name in MANIFEST, _SPARE_MANIFEST:
            with atomic_write(self.path / name) as file:
                file.write(text.encode(errors="backslashreplace"))

    def publish(self, files: Mapping[str, bytes | Iterable[bytes]]) -> None:
        """Write files that are derived from the parts. The manifest lists them first."""
        for name in files.keys() - self.manifest["files"]:
            if (self.path / name).exists():
                raise _not_ours(self.path / name)
        self.update_manifest(files=sorted({*self.manifest["files"], *files}))
        for name, content in files.items():
            (self.path / name).parent.mkdir(exist_ok=True)
            with atomic_write(self.path / name) as file:
                file.writelines([content] if isinstance(content, bytes) else content)

    def parts(self) -> list[Path]:
        return sorted((self.path / PARTS).glob(f"{_PART_STEM}.npz"))

    def logs(self) -> list[Path]:
        return sorted((self.path / SLOT_LOG).glob(f"{_PART_STEM}.parquet"))

    def original_logs(self) -> list[Path]:
        """The logs that are kept beside the parts, since the study now shows them otherwise."""
        return sorted((self.path / PARTS).glob(f"{_PART_STEM}.parquet"))

    def clear(self, parts_too: bool) -> None:
        """Remove what we derived, and nothing that someone else put here."""
        if self._maybe_ours:  # The list of our files is lost, so none is deleted.
            aside = Path(mkdtemp(prefix="set-aside-", dir=self.path))
            for name in self._maybe_ours:
                (self.path / name).rename(aside / name)
            self.manifest = {"channelsim": __version__, "files": []}
        self.update_manifest(complete=False, **({"hash": ""} if parts_too else {}))
        ours = [self.path / name for name in self.manifest.get("files", [])]
        for path in ours + (self.parts() + self.logs() + self.original_logs() if parts_too else []):
            if path.resolve().is_relative_to(self.path.resolve()):
                path.unlink(missing_ok=True)
        for name in SLOT_LOG, "figures":
            with suppress(OSError):  # It is not there, or not empty.
                (self.path / name).rmdir()
