"""Named files in one zip archive, with a checksum of them all."""

import hashlib
import io
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from jaxga import limits

CHECKSUM = "sha256"


def write_archive(path: Path, files: Mapping[str, bytes]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in {**files, CHECKSUM: checksum_of(files)}.items():
            archive.writestr(name, content)


def read_archive(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limits.MAX_FILE_BYTES:
            raise ValueError(f"it unpacks to over {limits.MAX_FILE_BYTES:,} bytes")
        return {name: archive.read(name) for name in archive.namelist()}


def checksum_of(files: Mapping[str, bytes]) -> bytes:
    """A zip file's own checksums leave out the names."""
    digest = hashlib.sha256()
    for name in sorted(files.keys() - {CHECKSUM}):
        digest.update(f"{name} {len(files[name])}\n".encode())
        digest.update(files[name])
    return digest.hexdigest().encode()


def to_npy(array: np.ndarray) -> bytes:
    np.save(file := io.BytesIO(), array, allow_pickle=False)
    return file.getvalue()


def from_npy(content: bytes) -> np.ndarray:
    return np.load(io.BytesIO(content), allow_pickle=False)
