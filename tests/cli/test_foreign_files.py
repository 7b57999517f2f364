"""What people have in place of a model is called by its name, with what to give instead."""

import bz2
import gzip
import io
import lzma
import os
import pickle
import shutil
import struct
import tarfile
import zipfile

import pytest
from command_runner import SHAPES, call, failure
from program_writer import field

POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%s\nsize 9\n" % (b"0" * 64)


def tar(member, style):
    result = io.BytesIO()
    with tarfile.open(fileobj=result, mode="w", format=style) as archive:
        archive.addfile(tarfile.TarInfo(member))
    return result.getvalue()


def zipped(member):
    result = io.BytesIO()
    with zipfile.ZipFile(result, "w") as archive:
        archive.writestr(member, "")
    return result.getvalue()


KNOWN_BY_CONTENTS = {
    "pointer": (POINTER, "Git LFS pointer", "git lfs pull"),
    "nb": (struct.pack("<H16sQ", 2, b"v2.10-rc", 0), "Paddle Lite", "converted from"),
    "pickle": (pickle.dumps({}, 4), "pickle", "paddle.jit.save"),
    "text pickle": (pickle.dumps({}, 0), "pickle", "paddle.jit.save"),
    "torch": (zipped("net/data.pkl"), "PyTorch", "torch.onnx.export"),
    "old torch": (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "PyTorch", "torch.onnx.export"),
    "legacy": (struct.pack("<iIQf", 0, 4, 1, 0.5), "legacy Paddle", "ModelConfig"),
    "tar": (tar("net", tarfile.USTAR_FORMAT), "tar archive", "unpack"),
    "gnu tar": (tar("net", tarfile.GNU_FORMAT), "tar archive", "unpack"),
    "zip": (zipped("net"), "zip archive", "unpack"),
    "gzip": (gzip.compress(b"net"), "gzip archive", "unpack"),
    "xz": (lzma.compress(b"net"), "xz archive", "unpack"),
    "bzip2": (bz2.compress(b"net"), "bzip2 archive", "unpack"),
    "zstd": (bytes.fromhex("28b52ffd2000010000"), "zstd archive", "unpack"),
    "7z": (bytes.fromhex("377abcaf271c0004"), "7z archive", "unpack"),
}


@pytest.mark.parametrize("kind", KNOWN_BY_CONTENTS)
def test_as_a_file_in_a_folder_and_as_weights(tmp_path, kind):
    data, name, advice = KNOWN_BY_CONTENTS[kind]
    (tmp_path / "README").write_text("A model")
    (tmp_path / "download").write_bytes(data)
    messages = [failure("info", tmp_path / "download"), failure("info", tmp_path)]
    assert all("download' is" in message for message in messages)

    shutil.copy(SHAPES / "shapes.pdmodel", tmp_path)
    (tmp_path / "download").rename(tmp_path / "shapes.pdiparams")
    messages.append(failure("info", tmp_path))
    assert "shapes.pdiparams' is" in messages[-1]
    assert all(name in message and advice in message for message in messages)


@pytest.mark.parametrize(
    ("files", "data", "cause"),
    [
        (["net.pdparams", "net.pdopt"], pickle.dumps({}), "training checkpoint"),
        (["net.pdopt"], pickle.dumps({}), "training checkpoint"),
        (["__model__.nb", "param.nb"], struct.pack("<Q", 10), "Paddle Lite"),
        (["__model__"], pickle.dumps({}, 2), "pickle"),
        (["net.pdmodel", "net.pdiparams"], POINTER, "Git LFS"),
        (["net.json"], POINTER, "Git LFS"),
        (["net.onnx"], POINTER, "Git LFS"),
    ],
)
def test_files_under_their_usual_names(tmp_path, files, data, cause):
    for name in files:
        (tmp_path / name).write_bytes(data)
    assert cause in failure("info", tmp_path) and cause in failure("info", tmp_path / files[0])


def test_a_pointer_for_the_external_data_of_onnx(tmp_path):
    location = field(13, field(1, "location") + field(2, "net.data")) + field(14, 1)
    weight = field(1, 2) + field(2, 1) + field(8, "w") + location
    graph = field(5, weight) + field(12, field(1, "w"))
    (tmp_path / "net.onnx").write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 13)))
    (tmp_path / "net.data").write_bytes(b"\x80\x02" + bytes(6))  # numbers, though like a pickle
    call("info", tmp_path)
    (tmp_path / "net.data").write_bytes(POINTER)
    assert "net.data' is a Git LFS pointer" in failure("info", tmp_path)


def test_weights_without_their_program(tmp_path):
    shutil.copy(SHAPES / "shapes.pdiparams", tmp_path)
    (tmp_path / "shapes.pdiparams.info").write_bytes(pickle.dumps({}))
    assert "'shapes.pdiparams' is a Paddle weights file" in failure("info", tmp_path)


def test_an_archive_past_the_size_of_any_program(tmp_path):
    (tmp_path / "big").write_bytes(gzip.compress(b""))
    os.truncate(tmp_path / "big", 3 << 30)
    assert "gzip archive" in failure("info", tmp_path / "big")


def test_a_model_beside_them_opens(tmp_path):
    model = shutil.copytree(SHAPES, tmp_path / "model")
    for name in ["model.nb", "a.pdparams", "a.tar"]:
        (model / name).write_bytes(POINTER)
    assert "ProgramDesc" in call("info", model).stdout


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("nb_mask_detector", "'model.nb' is a Paddle Lite model"),
        ("legacy_fit_a_line_params", "legacy Paddle"),
        ("legacy_fit_a_line_params/fit_a_line.tar", "tar archive"),
    ],
)
def test_real_files(models, path, cause):
    assert cause in failure("info", models / path)
