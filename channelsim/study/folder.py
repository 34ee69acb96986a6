"""A results folder: its lock, its manifest, and which of its files are ours."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from channelsim.errors import InputError
from channelsim.files import UNFINISHED, atomic_write

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
PARTS = "parts"
SLOT_LOG = "slots.parquet"
_LOCK = ".channelsim-lock"
_PART_STEM = "task-" + "[0-9]" * 9


def read_manifest(path: Path) -> dict[str, Any] | None:
    """None if channelsim wrote none there."""
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and "channelsim" in manifest else None


def require_complete(path: Path, manifest: dict[str, Any]) -> None:
    if not manifest.get("complete"):
        raise InputError(f"{path} is incomplete; the same run command again will finish it")


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} was not written by channelsim, and would be replaced; "
        "move it, or choose another --out"
    )


class Folder:
    """Only the process that holds it writes, and only whole files."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path) or {}

    def refuse_if_foreign(self, digest: str, overwrite: bool, names: list[str]) -> None:
        """`names` are those that the run may write."""
        if self.manifest.get("hash") == digest or not self.path.exists():
            return
        if not self.path.is_dir():
            raise InputError(f"{self.path} is a file, not a folder; choose another --out")
        found = {each.name for each in self.path.iterdir() if not each.name.startswith(".")}
        if found and not overwrite:
            what = "the results of another scenario or version" if self.manifest else "other files"
            raise InputError(f"{self.path} holds {what}; choose another --out, or add --overwrite")
        if not self.manifest and (clashes := found & {MANIFEST, PARTS, SLOT_LOG, *names}):
            raise _not_ours(self.path / min(clashes))

    def resumes(self, digest: str, overwrite: bool) -> bool:
        """An interrupted run resumes under the same command, even one that says --overwrite."""
        return self.manifest.get("hash") == digest and not (overwrite and self.manifest["complete"])

    @contextmanager
    def held(self) -> Iterator[None]:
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
                for draft in (self.path / name).glob(f"{UNFINISHED}*"):  # Of a run that was killed.
                    draft.unlink(missing_ok=True)
            yield
        finally:
            lock.release()

    def update_manifest(self, **changes: Any) -> None:
        self.manifest |= changes
        with atomic_write(self.path / MANIFEST) as file:
            file.write(json.dumps(self.manifest, indent=2, ensure_ascii=False).encode())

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

    def clear(self, parts_too: bool) -> None:
        """Remove what we derived, and nothing that someone else put here."""
        self.update_manifest(complete=False, **({"hash": ""} if parts_too else {}))
        ours = [self.path / name for name in self.manifest.get("files", [])]
        for path in ours + (self.parts() + self.logs() if parts_too else []):
            if path.resolve().is_relative_to(self.path.resolve()):
                path.unlink(missing_ok=True)
        for name in SLOT_LOG, "figures":
            with suppress(OSError):  # It is not there, or not empty.
                (self.path / name).rmdir()
