import os
import re

import pytest
from command_runner import BUILD, OARLOCK, ROOT, SHAPES, STAR, call, usable_plugins
from PIL import Image, ImageDraw

CLASSIFY = BUILD / "examples/classify"
OCR = BUILD / "examples/ocr/ocr"

# The picture's text. This recognizer misreads the "vi" of the italic "MovieShots" in other
# runtimes too, so those two letters are left open.
ENGLISH = r"""3 Mo..eShots Dataset
To facilitate the shot type analysis in videos, we collect Mo..eShots, a large-scale
shot type annotation set that contains 46K shots from 7858 movies\. The details
of this dataset are specified as follows\.
"""


def test_the_demo_splits_the_work_and_sees_the_star(needs):
    needs("opencl")
    cpu = "cpu_onednn" if "cpu_onednn" in usable_plugins() else "host"
    text = call(program=ROOT / "scripts/demo", env={**os.environ, "OARLOCK": str(OARLOCK)}).stdout
    shares = dict(re.findall(r"^  (\w+):\S+ .* multiply-adds +([\d.]+)%", text, re.MULTILINE))
    label, score = re.search(r"== The answer.*\n +(\w+) +([\d.]+)%", text).groups()

    assert set(shares) == {"opencl", cpu} and min(map(float, shares.values())) > 10
    assert label == "star" and float(score) > 90
    assert re.search(r"^median +[\d.]+ ms", text, re.MULTILINE)


def score_of_square(program):
    labels = (SHAPES / "labels.txt").read_text().split()
    scores = dict(zip(labels, call(SHAPES, program=program).stdout.split(), strict=True))
    return float(scores["square"])


def test_the_c_example_sees_its_square():
    assert score_of_square(CLASSIFY) > 0.9


def test_the_example_with_its_own_buffers_sees_its_square(needs):
    needs("opencl")
    assert score_of_square(BUILD / "examples/device_memory") > 0.9


def test_the_c_example_reports_a_failure():
    assert "'absent'" in call("absent", program=CLASSIFY, status=1).stderr


@pytest.fixture
def ocr(models):
    recognizer = models / "ppocr_mobile_v2_rec_en"

    def read(*more, words=recognizer / "en_dict.txt", picture=models / "images/en.jpg", status=0):
        line = models / "ppocr_v3_det", recognizer, words, picture, *more
        done = call(*line, program=OCR, status=status)
        return done.stderr if status else done.stdout

    return read


def test_ocr_reads_the_four_lines(ocr):
    assert re.fullmatch(ENGLISH, ocr())


def test_ocr_takes_a_utf8_dictionary_and_a_height(tmp_path, models, ocr):
    symbols = (models / "ppocr_mobile_v2_rec_en/en_dict.txt").read_text().replace("a", "\u4e00")
    (tmp_path / "words").write_bytes(symbols.replace("\n", "\r\n").encode())
    assert re.fullmatch(ENGLISH.replace("a", "\u4e00"), ocr(32, words=tmp_path / "words"))


def test_ocr_keeps_a_byte_order_mark_out_of_the_first_symbol(tmp_path, models, ocr):
    symbols = (models / "ppocr_mobile_v2_rec_en/en_dict.txt").read_text()
    (tmp_path / "words").write_text(symbols, "utf-8-sig")
    page = Image.new("L", (64, 32), 255)
    ImageDraw.Draw(page).text((10, 10), "2005 105", fill=0)
    page.resize((192, 96)).save(tmp_path / "page.jpg")

    text = ocr(words=tmp_path / "words", picture=tmp_path / "page.jpg")
    assert symbols[0] in text and text.isascii()


def test_ocr_prints_nothing_for_a_blank_picture(tmp_path, ocr):
    Image.new("L", (9, 5), 255).save(tmp_path / "blank.jpg")
    assert ocr(picture=tmp_path / "blank.jpg") == ""


def test_ocr_names_what_is_wrong(ocr):
    assert "not a JPEG" in ocr(picture=STAR, status=1)
    assert "cannot read 'absent'" in ocr(words="absent", status=1)
    assert "of 4 lines is not its own" in ocr(words=SHAPES / "labels.txt", status=1)
    assert "height must be" in ocr("tall", status=1)
