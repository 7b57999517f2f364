"""The command `oarlock` on one model and place, in a new process each time."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from model_set import Model
from turns import Failure

CACHE_VARIABLES = ("OARLOCK_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR")


@dataclass(frozen=True)
class Command:
    build: Path
    model: Model
    place: str
    caches: Path  # Oarlock's and the drivers'

    def environment(self) -> dict[str, str]:
        """Even a build that has been moved uses its own library and plugins."""
        libraries = [str(self.build / "core/.libs"), os.environ.get("LD_LIBRARY_PATH")]
        return {
            **os.environ,
            **{name: str(self.caches / name) for name in CACHE_VARIABLES},
            "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
            "OARLOCK_PLUGIN_PATH": "",
        }

    def ask(self, action: str, *options: object, reads_inputs: bool = True) -> Any:
        model = self.model.arguments if reads_inputs else [self.model.folder]
        words = [self.build / "oarlock", action, *model, "--places", self.place, "--strict"]
        done = subprocess.run(
            [str(word) for word in (*words, "--json", *options)],
            env=self.environment(),
            capture_output=True,
        )
        if done.returncode != 0:
            raise Failure(done.stderr.decode(errors="replace").strip() or done.returncode)
        return json.loads(done.stdout)

    def outputs(self) -> list[np.ndarray]:
        with tempfile.TemporaryDirectory() as folder:
            self.ask("run", "-o", folder)
            return [np.load(file) for file in sorted(Path(folder).glob("output_*.npy"))]
