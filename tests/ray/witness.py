"""The example's scorer, which also says who did the work, and lets one worker die at it."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import oarlock
import ray
from batch import Batch, Scorer


class Witness(Scorer):
    """The worker on the doomed node is killed in its second batch, and the other waits for that."""

    def __init__(self, predictor: oarlock.Predictor, doomed_node: str, last_words: Path) -> None:
        super().__init__(predictor)
        self.context = ray.get_runtime_context()
        self.is_doomed = self.context.get_node_id() == doomed_node
        self.last_words = last_words
        self.batch_count = 0

    def __call__(self, batch: Batch) -> Batch:
        scored = super().__call__(batch)
        self.batch_count += 1

        if self.is_doomed and self.batch_count == 2 and not self.last_words.exists():
            self.last_words.write_text(f"{os.getpid()} {batch['path'][0]}")
            os.kill(os.getpid(), signal.SIGKILL)
        while not self.is_doomed and not self.last_words.exists():
            time.sleep(0.05)
        count = len(batch["path"])
        return scored | {name: np.full(count, fact) for name, fact in self.facts().items()}

    def facts(self) -> dict[str, object]:
        plugins = {step.place.split(":")[0] for step in self.predictor.plan().steps}
        return {
            "node": self.context.get_node_id(),
            "process": os.getpid(),
            "plugins": ",".join(sorted(plugins - {"host"})),
            "threads": self.predictor.counters.threads,
            "cpus": self.context.get_assigned_resources()["CPU"],
        }
