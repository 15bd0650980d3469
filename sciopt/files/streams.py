"""Array files that are filled a snapshot at a time, and survive being interrupted.

The file is laid out in full under a temporary name, so that filling it touches no metadata. A
journal beside it names the job, and gains one line for each snapshot that is safely written.
"""

from __future__ import annotations

import math
import os
import shutil
from pathlib import Path

import numpy as np

from sciopt.arrays import Array
from sciopt.errors import FileError
from sciopt.files.atomic import writing
from sciopt.files.formats import HDF5
from sciopt.files.variables import HEADER

ARRAY_STREAMS = (".npy", *HDF5)
VIDEO_STREAMS = (".mp4", ".gif")


class ArrayStream:
    """`finished` holds the stamp of each snapshot that an earlier run of this `job` left."""

    def __init__(self, path: Path, shape: tuple[int, ...], planes: int, job: str) -> None:
        self.path, self.shape, self.planes = path, shape, planes
        self.partial = path.with_name(f"{path.name}.partial")
        self.journal = path.with_name(f"{path.name}.journal")
        self.hdf5 = path.suffix.lower() in HDF5
        with writing(path):
            text = (
                self.journal.read_text() if self.journal.exists() and self.partial.exists() else ""
            )
            # The last line is whole only if a newline ends it.
            lines = text.split("\n")[:-1]
            if len(lines) > 1 and lines[0] != job:
                raise self.foreign()
            self.finished = lines[1:]
            self._check_room()
            if self.finished:
                os.truncate(self.journal, sum(len(line) + 1 for line in lines))
            else:
                self._lay_out()
                self.journal.write_bytes(f"{job}\n".encode())
            self.offsets = self._offsets()

    def foreign(self) -> FileError:
        return FileError(
            f"{self.partial} is unfinished work on another input, or with other options. Repeat "
            "that "
            "run to finish it, delete it, or choose another output."
        )

    def append(self, cube: Array, stamp: str) -> None:
        # HDF5 chunks are in C order. The .npy is in Fortran order, where planes follow each other.
        block = np.ascontiguousarray(cube if self.hdf5 else cube.T, np.float32)
        with writing(self.path):
            with self.partial.open("r+b") as file:
                file.seek(self.offsets[len(self.finished)])
                file.write(block.data)
                file.flush()
                # On the disk before the journal says so, or a power cut would leave a silent gap.
                os.fsync(file.fileno())
                if hasattr(os, "posix_fadvise"):  # Reusing the cache's pages beats taking new ones.
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            with self.journal.open("ab") as journal:
                journal.write(f"{stamp}\n".encode())
        self.finished.append(stamp)

    def finish(self, header: str, wavelengths: Array | None) -> None:
        with writing(self.path):
            if self.hdf5:
                import h5py

                with h5py.File(self.partial, "r+") as file:
                    file.attrs[HEADER] = header
                    if wavelengths is not None and "wavelengths" not in file:
                        file["wavelengths"] = wavelengths
            self.partial.replace(self.path)
            self.journal.unlink()

    def _check_room(self) -> None:
        planes_left = self.shape[-1] - len(self.finished) * self.planes
        need = 4 * math.prod(self.shape[:-1]) * planes_left
        if need > (free := shutil.disk_usage(self.path.parent).free):
            raise FileError(
                f"Cannot write {self.path}: it needs {need / 1e9:.3g} GB, and the disk is full "
                f"after {free / 1e9:.3g} GB. Free some space."
            )

    def _lay_out(self) -> None:
        if not self.hdf5:
            np.lib.format.open_memmap(
                self.partial, "w+", np.float32, self.shape, fortran_order=True
            )
            return
        import h5py

        layout = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        layout.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        with h5py.File(self.partial, "w") as file:
            chunk = (*self.shape[:-1], self.planes)
            file.create_dataset(
                "cube", self.shape, np.float32, chunks=chunk, fill_time="never", dcpl=layout
            )

    def _offsets(self) -> list[int]:
        """Where each snapshot's bytes start."""
        if not self.hdf5:
            start, size = (
                np.load(self.partial, mmap_mode="r").offset,
                4 * math.prod(self.shape[:-1]),
            )
            return [start + size * plane for plane in range(0, self.shape[-1], self.planes)]
        import h5py

        chunks: list[h5py.h5d.StoreInfo] = []
        with h5py.File(self.partial, "r") as file:
            file["cube"].id.chunk_iter(chunks.append)
        return [chunk.byte_offset for chunk in sorted(chunks, key=lambda chunk: chunk.chunk_offset)]
