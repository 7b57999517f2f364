import os
import re

from command_runner import BUILD, OARLOCK, ROOT, SHAPES, SPLIT, call

CLASSIFY = BUILD / "examples/classify"


def test_the_demo_splits_the_work_and_sees_the_star(needs):
    needs(SPLIT)
    text = call(program=ROOT / "scripts/demo", env={**os.environ, "OARLOCK": str(OARLOCK)}).stdout
    shares = dict(re.findall(r"^  (\w+):\S+ .* multiply-adds +([\d.]+)%$", text, re.MULTILINE))
    label, score = re.search(r"== The answer.*\n +(\w+) +([\d.]+)%", text).groups()

    assert set(shares) == {"opencl", "cpu_onednn"} and min(map(float, shares.values())) > 10
    assert label == "star" and float(score) > 90
    assert re.search(r"^median +[\d.]+ ms", text, re.MULTILINE)


def test_the_c_example_sees_its_square():
    labels = (SHAPES / "labels.txt").read_text().split()
    scores = dict(zip(labels, call(SHAPES, program=CLASSIFY).stdout.split(), strict=True))
    assert float(scores["square"]) > 0.9


def test_the_c_example_reports_a_failure():
    assert "'absent'" in call("absent", program=CLASSIFY, status=1).stderr
