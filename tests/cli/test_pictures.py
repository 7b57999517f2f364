"""Inputs as PNG and JPEG pictures."""

import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

PIXELS = np.random.default_rng(1).integers(0, 256, (11, 14, 4), "uint8")
RGB = PIXELS[..., :3]
OPEN = [-1, 3, -1, -1]


def planes(pixels):
    return np.asarray(pixels).transpose(2, 0, 1)[None] / 255


def resized(batch, height, width):
    for axis, size in ((2, height), (3, width)):
        own = batch.shape[axis]
        centres = (np.arange(size) + 0.5) * own / size - 0.5
        weights = np.stack([np.interp(centres, np.arange(own), unit) for unit in np.eye(own)])
        batch = np.moveaxis(np.moveaxis(batch, axis, -1) @ weights, -1, axis)
    return batch


def png(width, height, depth, rows, interlaced=False, has_alpha=False, **chunks):
    """An RGB picture in the forms that Pillow does not write."""
    form = bytes([depth, 6 if has_alpha else 2, 0, 0, interlaced])
    header = width.to_bytes(4, "big") + height.to_bytes(4, "big") + form
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = {"IHDR": header, **chunks, "IDAT": data, "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        len(body).to_bytes(4, "big")
        + name.encode()
        + body
        + zlib.crc32(name.encode() + body).to_bytes(4, "big")
        for name, body in chunks.items()
    )


def assert_close(actual, expected, tolerance=1e-6):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=tolerance)


@pytest.fixture
def colour(echo):
    Image.fromarray(RGB).save(echo.file, "PNG")
    return echo


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA", "P", "1"])
def test_png_modes(echo, mode):
    Image.fromarray(RGB).convert(mode).save(echo.file, "PNG")
    with Image.open(echo.file) as picture:
        assert_close(echo.read(OPEN), planes(picture.convert("RGB")))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparent_pixels_are_refused(echo, mode):
    Image.fromarray(PIXELS).convert(mode).save(echo.file, "PNG")
    message = echo.refusal(OPEN)
    assert "has transparent pixels" in message and "flatten it onto the background" in message


def test_a_transparent_colour_counts_only_where_a_pixel_has_it(echo):
    Image.fromarray(RGB).save(echo.file, "PNG", transparency=(1, 2, 3))
    assert_close(echo.read(OPEN), planes(RGB))
    Image.fromarray(RGB).save(echo.file, "PNG", transparency=tuple(RGB[-1, -1].tolist()))
    assert "has transparent pixels" in echo.refusal(OPEN)


def test_16_bit_alpha_must_be_opaque_in_both_bytes(echo):
    deep = np.dstack([RGB * np.uint16(257), np.full(RGB.shape[:2], 65535)]).astype(">u2")
    echo.file.write_bytes(png(14, 11, 16, deep, has_alpha=True))
    assert_close(echo.read(OPEN), planes(RGB))
    deep[-1, -1, 3] -= 1
    echo.file.write_bytes(png(14, 11, 16, deep, has_alpha=True))
    assert "has transparent pixels" in echo.refusal(OPEN)


def test_a_cmyk_picture_is_told_what_to_do(echo):
    Image.fromarray(RGB).convert("CMYK").save(echo.file, "JPEG")
    assert "CMYK colours of print; save it as RGB" in echo.refusal(OPEN)


def test_16_bit_grey(echo):
    deep = np.random.default_rng(3).integers(0, 65536, (5, 7), "uint16")
    Image.fromarray(deep).save(echo.file, "PNG")
    assert_close(echo.read([1, 1, -1, -1]), deep[None, None] / 65535)


@pytest.mark.parametrize("orientation", range(1, 10))
@pytest.mark.parametrize(("kind", "byte_order"), [("JPEG", ">"), ("PNG", "<")])
def test_a_picture_is_turned_upright(echo, kind, byte_order, orientation):
    exif = Image.Exif()
    exif.endian = byte_order
    exif.update({0x10F: "a camera", 0x112: orientation})
    Image.fromarray(RGB).save(echo.file, kind, exif=exif.tobytes())
    with Image.open(echo.file) as picture:
        assert_close(echo.read(OPEN), planes(ImageOps.exif_transpose(picture)), 2 / 255)


@pytest.mark.parametrize(
    "marker, text",
    [
        (0xE1, b"http://ns.adobe.com/xap/1.0/\0<x/>"),
        (0xE2, b"MPF\0II*\0"),
        (0xED, b"Photoshop 3.0\0"),
        (0xFE, b"a note"),
    ],
)
def test_exif_data_is_found_after_other_segments(echo, marker, text):
    exif = Image.Exif()
    exif[0x112] = 6
    Image.fromarray(RGB).save(echo.file, "JPEG", exif=exif.tobytes())
    jpeg, segment = echo.file.read_bytes(), bytes([0xFF, marker, 0, len(text) + 2]) + text
    echo.file.write_bytes(jpeg[:2] + segment + jpeg[2:])
    assert echo.read(OPEN).shape == planes(np.rot90(RGB)).shape != planes(RGB).shape


@pytest.mark.parametrize(
    "tiff", [b"", b"MM\0*\xff\xff\xff\xff", b"II*\0\x08\0\0\0\xff\xff\x12\x01"]
)
def test_damaged_exif_data_turns_nothing(echo, tiff):
    Image.fromarray(RGB).save(echo.file, "JPEG", exif=b"Exif\0\0" + tiff)
    assert echo.read(OPEN).shape == planes(RGB).shape


def test_16_bit_samples_keep_their_precision_and_get_no_gamma(echo):
    deep = np.random.default_rng(2).integers(0, 65536, (5, 7, 3)).astype(">u2")
    echo.file.write_bytes(png(7, 5, 16, deep, gAMA=(100000).to_bytes(4, "big")))
    assert_close(echo.read(OPEN), planes(deep / 257))


def test_interlaced_png(echo):
    passes = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
    rows = [row for y, dy, x, dx in [*passes, (1, 2, 0, 1)] for row in RGB[y::dy, x::dx]]
    echo.file.write_bytes(png(14, 11, 8, rows, interlaced=True))
    assert_close(echo.read(OPEN), planes(RGB))


@pytest.mark.parametrize(("mode", "progressive"), [("RGB", False), ("RGB", True), ("L", False)])
def test_jpeg(echo, mode, progressive):
    Image.fromarray(RGB).convert(mode).save(echo.file, "JPEG", progressive=progressive)
    with Image.open(echo.file) as picture:
        assert_close(echo.read(OPEN), planes(picture.convert("RGB")), 2 / 255)


@pytest.mark.parametrize(
    ("declared", "options", "size"),
    [
        ([1, 3, 4, 5], [], (4, 5)),
        ([-1, 3, 30, 9], [], (30, 9)),
        ([-1, 3, 1, -1], [], (1, 14)),
        ([1, 3, 4, 5], ["--shape", "1x3x6x33"], (6, 33)),
    ],
)
def test_resizing_is_bilinear_between_pixel_centres(colour, declared, options, size):
    assert_close(colour.read(declared, *options), resized(planes(RGB), *size))


def test_mean_and_std_are_in_the_models_channel_order(colour):
    mean, deviation = np.reshape([0.1, 0.2, 0.3], (3, 1, 1)), np.reshape([0.5, 1, 2], (3, 1, 1))
    actual = colour.read(OPEN, "--bgr", "--mean", "0.1,0.2,0.3", "--std", "0.5,1,2")
    assert_close(actual, (planes(RGB)[:, ::-1] - mean) / deviation)


def test_one_mean_serves_all_channels(colour):
    assert_close(colour.read(OPEN, "--mean", "-1", "--std", "4"), (planes(RGB) + 1) / 4)


def test_one_channel_is_luma(colour):
    assert_close(colour.read([-1, 1, -1, -1]), (RGB @ [0.299, 0.587, 0.114] / 255)[None, None])
    assert "one number each" in colour.refusal([-1, 1, -1, -1], "--mean", "0,0,0")


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
def test_an_input_of_integers_takes_the_bytes(colour, dtype):
    assert_close(colour.read([1, -1, -1, 3], "--bgr", dtype=dtype), RGB[None, ..., ::-1], 0)


def test_bytes_are_rounded_after_the_resize_with_halves_up(colour):
    pair_sums = RGB.reshape(1, 11, 7, 2, 3).sum(axis=3)
    assert_close(colour.read([1, 11, 7, 3], dtype="uint8"), (pair_sums + 1) // 2, 0)


def test_16_bit_grey_becomes_the_nearest_byte(echo):
    Image.fromarray(np.array([[0, 128, 129, 65535]], "uint16")).save(echo.file, "PNG")
    assert echo.read([1, -1, -1], dtype="uint8").tolist() == [[[0, 0, 1, 255]]]


@pytest.mark.parametrize(
    ("dtype", "options", "cause"),
    [
        ("uint8", ["--mean", "0.5"], "is uint8 and takes the picture's bytes"),
        ("int32", ["--std", "2"], "leave out --mean and --std"),
        ("int8", [], "int8, whose scale and zero point are unknown"),
        ("bool", [], "bool, cannot hold"),
    ],
)
def test_a_scale_is_not_guessed(colour, dtype, options, cause):
    assert cause in colour.refusal(OPEN, *options, dtype=dtype)


def test_black_and_white_is_a_mask_of_bools(echo):
    mask = RGB[..., 0] > 127
    Image.fromarray(mask).save(echo.file, "PNG")
    assert echo.read([1, -1, -1], dtype="bool").tolist() == [mask.tolist()]


def test_other_arrangements(colour):
    assert_close(colour.read([-1, -1, -1, 3]), RGB[None] / 255)
    assert_close(colour.read([3, -1, -1]), planes(RGB)[0])
    assert_close(colour.read([2, 3, -1, -1]), planes(RGB).repeat(2, axis=0))


@pytest.mark.parametrize("declared", [[-1, 13], [1, 4, 8, 8]])
def test_an_input_that_is_no_picture(colour, declared):
    assert "is not that of a picture" in colour.refusal(declared)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("end", [10, -20])
def test_a_cut_picture_is_refused(echo, kind, end):
    Image.fromarray(RGB).save(echo.file, kind)
    echo.file.write_bytes(echo.file.read_bytes()[:end])
    assert f"'{echo.file}'" in echo.refusal(OPEN)


def test_a_huge_picture_is_refused_by_its_header(echo):
    echo.file.write_bytes(png(100000, 100000, 8, []))
    assert "100000 by 100000, which is past the limit" in echo.refusal(OPEN)


def test_another_format_is_told_what_is_read(echo):
    Image.fromarray(RGB).save(echo.file, "BMP")
    assert "PNG or JPEG" in echo.refusal(OPEN)
