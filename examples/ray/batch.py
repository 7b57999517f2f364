"""Scores a folder of pictures with Ray Data, and writes each path and its scores as Parquet."""

import argparse
import os

import numpy as np
import oarlock
import ray.data

Batch = dict[str, np.ndarray]


class Scorer:
    """Ray makes one in each worker. The predictor arrives pickled, and plans for that machine."""

    def __init__(self, predictor: oarlock.Predictor) -> None:
        self.predictor = predictor

    def __call__(self, batch: Batch) -> Batch:
        pictures = batch["image"].transpose(0, 3, 1, 2) / np.float32(255)
        return {"path": batch["path"], "scores": self.predictor.run(pictures)[0]}


def score(rows: ray.data.Dataset, predictor: oarlock.Predictor, workers: int) -> ray.data.Dataset:
    return rows.map_batches(
        Scorer,
        fn_constructor_args=[predictor],
        batch_size=32,
        num_cpus=predictor.counters.threads,
        compute=ray.data.ActorPoolStrategy(size=workers),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("pictures", type=os.path.abspath)
    parser.add_argument("output", type=os.path.abspath)
    parser.add_argument("--size", type=int, default=224, help="of each side, after resizing")
    parser.add_argument("--places", help="each worker takes those that it has")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--cpus", type=int, default=1, help="for each worker")
    options = parser.parse_args()

    predictor = oarlock.Predictor(options.model, options.places, threads=options.cpus)
    size = options.size, options.size
    rows = ray.data.read_images(options.pictures, size=size, mode="RGB", include_paths=True)
    score(rows, predictor, options.workers).write_parquet(options.output)


if __name__ == "__main__":
    main()
