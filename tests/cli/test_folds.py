"""8-bit weight files. The format's arithmetic is done again here, in NumPy, both ways."""

import resource
import shutil

import numpy as np
import pytest
from command_runner import SHAPES, STAR, call, error, failure, report, run_to, star_scores
from program_writer import Program, record

FOLDS = [1, 2, 3, 7, 40, 2**31 - 1]
TINY = np.finfo(np.float32).tiny


def chunks(values, fold):
    length = max(values.size // min(max(1, values.size // 2), fold), 1)
    return [values.ravel()[at : at + length] for at in range(0, values.size, length)]


def quantize(chunk, least_top):
    low, high = float(chunk.min()), float(max(chunk.max(), least_top))
    if low == high:
        return low, high, np.full(chunk.size, 77 if least_top > 0 else 0)
    return low, high, np.floor((chunk.astype(float) - low) / (high - low) * 255 + 0.5)


def stored(values, fold, least_top=-np.inf):
    """With TINY as `least_top`, this has the habits of paddle-mobile's converter."""
    data = values.tobytes()
    if fold and values.dtype == np.float32:
        parts = [quantize(chunk, least_top) for chunk in chunks(values, fold)]
        data = b"".join(np.float32(p[:2]).tobytes() + p[2].astype("u1").tobytes() for p in parts)
    return record(values.shape, values.dtype.name, data)


def decoded(values, fold, least_top):
    if values.dtype != np.float32 or not values.size:
        return values
    parts = [quantize(chunk, least_top) for chunk in chunks(values, fold)]
    flat = np.concatenate([low + codes * (high - low) / 255 for low, high, codes in parts])
    return flat.astype(np.float32).reshape(values.shape)


def weight_files(weights, combined, *encoding):
    records = {name: stored(weights[name], *encoding) for name in sorted(weights)}
    return {"params": b"".join(records.values())} if combined else records


def save(folder, weights, fold=0, combined=True, least_top=-np.inf):
    """A model without inputs, whose outputs are its weights."""
    program = Program()
    for name, values in weights.items():
        program.variable(name, values.shape, values.dtype.name, is_weight=True)
        program.output(name)
    program.save(folder)
    for name, data in weight_files(weights, combined, fold, least_top).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def normal(*shape, seed=0):
    return np.asarray(np.random.default_rng([seed, *shape]).normal(size=shape), np.float32)


MIXED = {
    "w2": normal(10),
    "w10": normal(5, 3, 3, 3),
    "inner/w": normal(3),
    "negative": -abs(normal(9)),
    "constant": np.full(6, 2.5, np.float32),
    "widest": np.float32([-3e38, 1e38, 3e38]),
    "scalar": normal(),
    "empty": normal(0, 4),
    "indices": np.int64([2**60 + 1, -5, 7]),
    "bytes": np.int8([-128, 3, 127]),
    "halves": normal(5).astype(np.float16),
}


@pytest.mark.parametrize("combined", [True, False])
@pytest.mark.parametrize("fold", FOLDS)
def test_reading(tmp_path, fold, combined):
    model = save(tmp_path / "model", MIXED, fold, combined, TINY)
    call("run", model, "--weight-fold", fold, "-o", tmp_path)
    for index, values in enumerate(MIXED.values()):
        actual, expected = np.load(tmp_path / f"output_{index}.npy"), decoded(values, fold, TINY)
        assert actual.dtype == expected.dtype and np.array_equal(actual, expected)


@pytest.mark.parametrize("combined", [True, False])
@pytest.mark.parametrize("fold", FOLDS)
def test_writing(tmp_path, fold, combined):
    model, copy = save(tmp_path / "model", MIXED, 0, combined), tmp_path / "new/copy"
    sizes = report("compress", model, "--fold", fold, "-o", copy)
    expected = weight_files(MIXED, combined, fold)

    assert contents(copy) == {"__model__": (model / "__model__").read_bytes(), **expected}
    assert sizes["bytes_before"] == sum(map(len, weight_files(MIXED, combined, 0).values()))
    assert sizes["bytes_after"] == sum(map(len, expected.values()))
    assert list(copy.parent.iterdir()) == [copy] and copy.stat().st_mode == model.stat().st_mode


def test_ten_values_at_fold_3_are_four_chunks(tmp_path):
    model = save(tmp_path / "model", {"w": np.float32([0, 1, 5, 2, 2, 2, -4, -8, -7, 9])})
    call("compress", model, "--fold", 3, "-o", tmp_path / "copy")
    assert (tmp_path / "copy/params").read_bytes()[24:] == bytes.fromhex(
        "00000000 0000a040 0033ff  00000040 00000040 000000"
        "000000c1 000080c0 ff0040  00001041 00001041 00"
    )


def test_a_compressed_model_still_sees_the_star(tmp_path):
    text = call("compress", SHAPES, "--fold", 4, "-o", f"{tmp_path}/a/").stdout
    assert "KiB before" in text and "--weight-fold 4" in text
    call("compress", tmp_path / "a", "--weight-fold", 4, "-o", tmp_path / "b")
    for folder, fold in [("a", 4), ("b", 1)]:
        scores = run_to(tmp_path, tmp_path / folder, "--weight-fold", fold, "-i", STAR)
        assert error(scores, star_scores()) < 0.02


@pytest.mark.parametrize("combined", [True, False])
@pytest.mark.parametrize(
    ("written", "given", "advice"),
    [
        (5, 0, "a fold of 5, so give"),
        (5, 2, "a fold of 5, so give"),
        (2, 5, "a fold of 2, so give"),
        (20, 0, "a fold of 17 to 20, so give"),
        (70, 1, "a fold of 34 or more, so give"),
        (0, 1, "plain weights, so leave out"),
    ],
)
def test_a_wrong_or_missing_fold(tmp_path, combined, written, given, advice):
    weights = {"a": normal(100), "b": normal(100, seed=1)}
    model = save(tmp_path / "model", weights, written, combined)
    message = failure("info", model, *(["--weight-fold", given] if given else []))
    assert advice in message and "--weight-fold" in message


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("count", "written", "given"), [(100, 3, 4), (100, 4, 3), (16, 0, 5)])
def test_a_wrong_fold_of_the_same_size(tmp_path, seed, count, written, given):
    values = normal(count, seed=seed)
    assert len(stored(values, written)) == len(stored(values, given))
    model = save(tmp_path / "model", {"w": values}, written, least_top=TINY)
    assert "--weight-fold" in failure("info", model, "--weight-fold", given)
    call("info", model, *(["--weight-fold", written] if written else []))


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ({"a": normal(4), "b": np.float32([1, np.nan])}, "the weight 'b': element 1 is NaN"),
        ({"a": np.float32([-np.inf])}, "the weight 'a': element 0 is infinite"),
        ({"a": np.int32([1, 2])}, "no float32 weights"),
        ({"a": normal(16)}, "a fold of 5 saves nothing"),
    ],
)
def test_what_the_format_cannot_hold(tmp_path, weights, cause):
    model = save(tmp_path / "model", weights, combined=False)
    assert cause in failure("compress", model, "--fold", 5, "-o", tmp_path / "copy")
    assert list(tmp_path.iterdir()) == [model]


def test_onnx_has_no_folds(tmp_path, models):
    model = models / "onnx_mnist"
    assert "its format is ONNX" in failure("compress", model, "-o", tmp_path / "copy")
    assert "leave out --weight-fold" in failure("info", model, "--weight-fold", 1)


@pytest.mark.parametrize("target", ["model", "model/", "model/.", "model/shapes.pdiparams", "link"])
def test_nothing_is_overwritten(tmp_path, target):
    model = shutil.copytree(SHAPES, tmp_path / "model")
    (tmp_path / "link").symlink_to(model)
    before = set(tmp_path.rglob("*"))
    assert "name a new folder" in failure("compress", model, "-o", f"{tmp_path}/{target}")
    assert contents(model) == contents(SHAPES) and set(tmp_path.rglob("*")) == before


def test_a_name_leads_no_file_out_of_the_copy(tmp_path):
    model = save(tmp_path / "model", {"../w": normal(100)}, combined=False)
    assert "leads outside" in failure("compress", model, "-o", tmp_path / "deep/copy")
    assert not (tmp_path / "deep").exists()


def test_a_failed_write_leaves_nothing(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    model = save(tmp_path / "model", {"w": normal(10000)})
    assert "too large" in failure("compress", model, "-o", tmp_path / "copy", preexec_fn=limit)
    assert list(tmp_path.iterdir()) == [model]
