"""The run folder: `run.json`, which says what is being searched, and the log of its trials."""

import json
import os
import platform
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib import metadata
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from filelock import FileLock, Timeout

from tuner.errors import InputError
from tuner.files import as_json_text, cannot_write, read_json, write_atomically, write_together
from tuner.study.trials import Trial, as_log, trials_frame

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2
_LIBRARIES = ("aga-tuner", "numpy", "scikit-learn", "numba", "deap", "pandas", "skops")
_LOCK = ".lock"
_SYNC_SECONDS = 2.0  # a killed process loses nothing; a power cut, at most this much


class Folder:
    """A folder that this process alone writes to, until it is closed.

    `identity` is all that decides the results. A resumed folder must have the same, whereas
    `notes` (budgets, paths, descriptions) may change. Until `finish`, a resumed folder gains
    trials and nothing else, so an earlier result stays whole.
    """

    def __init__(
        self,
        path: str | Path,
        identity: Mapping[str, Any],
        notes: Mapping[str, Any],
        *,
        resume: bool,
        manifest: str = "run.json",
    ) -> None:
        self.path = Path(path)
        self._manifest = self.path / manifest
        identity = json.loads(json.dumps(identity))
        check_usable(self.path, resume=resume, manifest=manifest)
        self._is_new = not self.path.exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(self.path / _LOCK, thread_local=False)
            self._lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"{self.path} is in use by another process") from None
        except OSError as error:
            raise cannot_write(self.path, error) from error
        try:
            check_usable(self.path, resume=resume, manifest=manifest)  # now that none can race us
            self._header = as_json_text(
                {"format": FORMAT, **identity, **notes, "versions": versions()}
            )
            self.notices = []
            if self._manifest.exists():
                stored = read_manifest(self.path, manifest)
                if changes := list(_changes({k: stored.get(k) for k in identity}, identity)):
                    raise InputError(f"cannot resume {self.path}: {'; '.join(changes)}")
            else:
                write_atomically(self._manifest, self._header)
                if resume:
                    self.notices.append(f"{self.path} holds no run to resume, so this is a new one")
        except BaseException:
            self._lock.release()
            raise

    def earlier_result(self) -> dict[str, Any]:
        """The `result.json` that this run will replace, if any."""
        path = self.path / "result.json"
        return read_json(path) if path.exists() else {}

    def finish(self, files: Mapping[str, str | bytes]) -> None:
        """Store a run's results by file name: all of them, or none."""
        named = {self.path / name: content for name, content in files.items()}
        write_together({self._manifest: self._header, **named})
        (self.path / "report.html").unlink(missing_ok=True)  # it shows what was replaced

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._lock.release()
        logs = self.path.rglob("trials.jsonl")
        if isinstance(error, InputError) and self._is_new and not any(map(os.path.getsize, logs)):
            shutil.rmtree(self.path, ignore_errors=True)  # it never got going


def open_folder(
    out: str | Path | None, identity: Mapping[str, Any], notes: Mapping[str, Any], **options: Any
) -> AbstractContextManager[Folder | None]:
    """A `Folder`, or without `out` None: the run is then kept in memory only."""
    check_usable(out, **options)
    return nullcontext() if out is None else Folder(out, identity, notes, **options)


def new_folder(stem: str) -> Path:
    """A name under ./runs that no other run has, nor one started in the same second."""
    stamp = f"{stem}-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid() % 1000:03}"
    names = (Path("runs", f"{stamp}-{n}" if n else stamp) for n in count())
    return next(path for path in names if not os.path.lexists(path))


def check_usable(out: str | Path | None, *, resume: bool, manifest: str = "run.json") -> None:
    """Refuse a folder whose content a new run would mix with or overwrite."""
    if out is None:
        if resume:
            raise InputError("resuming needs the folder of the run, as --out (in Python, out=)")
        return
    path = Path(out)
    try:
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if nearest != path and not nearest.is_dir():
            raise NotADirectoryError(f"{nearest} is a file")
        if nearest.is_dir() and not os.access(nearest, os.W_OK | os.X_OK):
            raise PermissionError("permission denied")
        if nearest != path:
            return
        if not path.is_dir():
            raise InputError(f"{path} is a file, not a folder")
        names = [n for n in os.listdir(path) if n != _LOCK and not n.endswith(".partial")]
    except OSError as error:
        raise cannot_write(path, error) from error
    if manifest in names and not resume:
        raise InputError(f"{path} already holds a run: resume it, or choose another folder")
    if names and manifest not in names:
        raise InputError(f"{path} is not empty and holds no {manifest}: choose another folder")


def read_manifest(path: Path, manifest: str = "run.json") -> dict[str, Any]:
    if not (path / manifest).is_file():
        raise InputError(f"{path} is not a run folder: it has no {manifest}")
    content = read_json(path / manifest)
    version = content.get("format")
    if not isinstance(version, int):
        raise InputError(f"{path / manifest} is damaged: it names no format")
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, but this release reads up to {FORMAT}: upgrade tuner"
        )
    return content


def _changes(old: Any, new: Any, name: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in dict.fromkeys([*old, *new]):
            yield from _changes(old.get(key), new.get(key), f"{name} {key}".strip())
    elif json.dumps(old) != json.dumps(new):  # as text, because True == 1
        if name.startswith("fingerprint "):
            yield f"the {name.removeprefix('fingerprint ')} changed"
        else:
            yield f"{name.removeprefix('settings ')} changed from {old!r:.80} to {new!r:.80}"


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


class TrialLog:
    """`trials.jsonl`, open for appending. It had the trials `earlier`, and `promoted`."""

    def __init__(self, folder: Folder) -> None:
        self.path = folder.path / "trials.jsonl"
        trials, self._whole_bytes = _read_log(self.path)
        self.earlier = {trial.number: trial for trial in trials if trial.promoted_from is None}
        self.promoted = [trial for trial in trials if trial.promoted_from is not None]
        self._file: Any = None  # opened for the first new trial: a refused run writes nothing
        self._synced = time.monotonic()

    def _open(self) -> Any:
        file = self.path.open("ab", buffering=0)
        file.truncate(self._whole_bytes)
        return file

    def append(self, trial: Trial) -> None:
        line = as_log([trial]).encode()
        try:
            self._file = self._file or self._open()
            while line:  # a nearly full disk takes a part
                line = line[self._file.write(line) :]
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            problem = cannot_write(self.path, error)
            raise InputError(
                f"{problem}; the trials so far are kept, and can be resumed"
            ) from error

    def close(self) -> None:
        if self._file:
            self._file.close()


def _read_log(path: Path) -> tuple[list[Trial], int]:
    """The trials in order, and the length of the whole lines. A torn last line is no trial."""
    content = path.read_bytes() if path.exists() else b""
    whole_bytes = content.rfind(b"\n") + 1
    trials = []
    for line_number, line in enumerate(content[:whole_bytes].splitlines(), 1):
        try:
            trials.append(Trial.from_record(json.loads(line)))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged at line {line_number}") from error
    return sorted(trials, key=lambda t: (t.promoted_from is not None, t.number)), whole_bytes


def logged_trials(run: str | Path) -> list[Trial]:
    read_manifest(Path(run))
    return _read_log(Path(run) / "trials.jsonl")[0]


def read_trials(run: str | Path) -> "pd.DataFrame":
    """A run folder's trials, in the order asked. The run may be going on, or have been killed."""
    return trials_frame(logged_trials(run))
