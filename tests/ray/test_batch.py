"""examples/ray/batch.py. Most tests look at one job on both nodes, in which a worker is killed."""

import shutil
from pathlib import Path

import batch
import numpy as np
import oarlock
import pyarrow.parquet
import pytest
import ray
from command_runner import SHAPES, call, error
from pages import blocks_of
from PIL import Image
from witness import Witness

BATCH_SIZE, BATCH_COUNT = 32, 8
CPUS = 3  # so a node has room for only one worker
IMAGES = np.random.default_rng(1).integers(0, 256, (BATCH_COUNT * BATCH_SIZE, 32, 32, 3), "uint8")


def local_scores(images, places):
    predictor = oarlock.Predictor(SHAPES, places, threads=CPUS)
    return predictor.run(images.transpose(0, 3, 1, 2).astype("float32") / 255)[0]


@pytest.fixture(scope="module")
def last_words(tmp_path_factory):
    return tmp_path_factory.mktemp("death") / "last_words"


@pytest.fixture(scope="module")
def rows(nodes, last_words, tmp_path_factory):
    """The results, in the order of their paths, which are numbers here."""
    model = shutil.copytree(SHAPES, tmp_path_factory.mktemp("sender") / "model")
    predictor = oarlock.Predictor(model, nodes.values(), threads=CPUS)
    shutil.rmtree(model)
    doomed_node = list(nodes)[1]

    class Scorer(Witness):
        def __init__(self, predictor):
            super().__init__(predictor, doomed_node, last_words)

    items = [{"path": number, "image": image} for number, image in enumerate(IMAGES)]
    pictures = ray.data.from_items(items, override_num_blocks=BATCH_COUNT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batch, "Scorer", Scorer)
        results = batch.score(pictures, predictor, workers=2).take_all()
    return sorted(results, key=lambda row: row["path"])


def test_each_node_works_on_its_own_plugin(nodes, rows):
    assert {(row["node"], row["plugins"]) for row in rows} == set(nodes.items())


def test_threads_are_as_many_as_the_cpus_that_ray_gave(rows):
    assert {(row["threads"], row["cpus"]) for row in rows} == {(CPUS, CPUS)}


def test_results_have_the_bits_of_a_local_run_on_the_same_places(rows):
    for start in range(0, len(IMAGES), BATCH_SIZE):
        part = slice(start, start + BATCH_SIZE)
        expected = local_scores(IMAGES[part], rows[start]["plugins"])
        assert np.array_equal([row["scores"] for row in rows[part]], expected)


def test_results_agree_with_host(rows):
    assert error(np.array([row["scores"] for row in rows]), local_scores(IMAGES, "host")) < 1e-5


def test_a_killed_worker_loses_and_doubles_no_row(rows, last_words):
    victim, unfinished = map(int, last_words.read_text().split())

    assert not Path(f"/proc/{victim}").exists()
    assert rows[unfinished]["process"] != victim
    assert [row["path"] for row in rows] == list(range(len(IMAGES)))


def test_the_pages_command_scores_every_picture(nodes, folder):
    files = [folder / "photos/0.png", folder / "photos/1.png"]
    files[0].parent.mkdir()
    for file, image in zip(files, IMAGES, strict=False):
        Image.fromarray(image).save(file)

    [command] = [block.text for block in blocks_of("docs/ray.md") if "batch.py" in block.text]
    call("-ec", command, program="bash", cwd=folder)
    table = pyarrow.parquet.read_table(folder / "scores").sort_by("path").to_pydict()

    assert table["path"] == list(map(str, files))
    assert error(np.array(table["scores"]), local_scores(IMAGES[:2], "host")) < 1e-5
