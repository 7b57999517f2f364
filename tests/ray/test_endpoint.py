"""examples/ray/endpoint.py, started by the command in docs/ray.md."""

import json
import shlex
import signal
import subprocess
import time

import numpy as np
import oarlock
import pytest
import requests
from command_runner import SHAPES, call, error
from pages import blocks_of

URL = "http://127.0.0.1:8000"
BLOCKS = blocks_of("docs/ray.md")


def is_served():
    try:
        return requests.get(URL, timeout=300).status_code == 405
    except requests.ConnectionError:
        return False


@pytest.fixture(scope="module", autouse=True)
def server(nodes, folder):
    [command] = [block.text for block in BLOCKS if "endpoint.py" in block.text]
    process = subprocess.Popen(shlex.split(command), cwd=folder)
    while not is_served():
        assert process.poll() is None
        time.sleep(0.2)
    yield process
    process.kill()
    process.wait()


def test_the_pages_request_gives_the_scores_of_a_local_run():
    [client] = [block.text for block in BLOCKS if block.language == "python"]
    names = {}
    exec(client, names)
    local = oarlock.Predictor(SHAPES, "host")
    answer = names["answer"].json()

    assert list(answer) == local.output_names
    assert error(np.array(*answer.values()), local.run(names["square"])[0]) < 1e-5


def picture(value, shape=(1, 3, 32, 32)):
    return json.dumps({"picture": np.full(shape, value).tolist()})


BAD_REQUESTS = {
    "cut short": ('{"picture": [', 400, "not JSON"),
    "not text": (b"\x89PNG\xff", 400, "not JSON"),
    "too deep": ("[" * 100_000, 400, "not JSON"),
    "no input": ("{}", 400, "'picture' is missing"),
    "wrong name": ('{"photo": 1}', 400, "no input 'photo'"),
    "null": ("null", 400, "'picture' cannot be float32"),
    "words": (picture("a"), 400, "'picture' cannot be float32"),
    "ragged": ('{"picture": [[1], [1, 2]]}', 400, "'picture' cannot be float32"),
    "too large": (picture(1e300), 400, "1e+300"),
    "wrong shape": (picture(0, (1, 3, 32)), 400, "'picture' is 1x3x32,"),
    "no number": (picture(np.inf), 422, "NaN"),
}


@pytest.mark.parametrize("body, status, cause", BAD_REQUESTS.values(), ids=BAD_REQUESTS)
def test_a_bad_request_is_told_its_fault(body, status, cause):
    answer = requests.post(URL, body)

    assert answer.status_code == status and cause in answer.json()["error"]
    assert requests.post(URL, picture(0)).status_code == 200


def test_it_listens_only_on_loopback():
    sockets = call("-Hltn", "sport = 8000", program="ss").stdout
    assert [line.split()[3] for line in sockets.splitlines()] == ["127.0.0.1:8000"]


def test_ctrl_c_takes_the_model_off_the_cluster(server):
    server.send_signal(signal.SIGINT)
    assert server.wait() == 0
    assert not is_served()
