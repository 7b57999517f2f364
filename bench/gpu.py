"""Times the OpenCL plugin on a GPU, and prints Markdown tables. Times are in milliseconds.

The parts:
  peer     against PyTorch with cuDNN on the same card; needs torch, torchvision and onnx
  floors   other models, each beside the least time that the card allows; needs torch
  images   the image places, against another build's if --baseline names one
  start    from the start of a process to its first result

Outputs are checked before anything is timed. A case that fails is reported and left out, and the
exit status is then 1.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

import liboarlock
import model_set
from gpu_cases import POLICIES, PRECISIONS, failures, noting_failure

PARTS = ["peer", "floors", "images", "start"]
MODELS = ["resnet50", "mobilenet_v2", "yolov3_tiny", "ppocr_v3_det", "minilm"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    model_set.add_arguments(parser, MODELS)
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32], help="for peer")
    parser.add_argument(
        "--policies", nargs="+", choices=POLICIES, default=POLICIES, help="for peer and floors"
    )
    parser.add_argument("--layout", default="nhwc", help="of the places, for peer and floors")
    parser.add_argument(
        "--tuning-seconds", type=float, default=60, help="the most that one case is tuned for"
    )
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--baseline", type=Path, help="another build folder, for images")
    parser.add_argument(
        "--cache", type=Path, help="keeps programs and tuning for the next time; not for start"
    )
    liboarlock.add_argument(parser)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.scratch = Path(scratch)
        arguments.cache = arguments.cache or arguments.scratch
        for part in arguments.parts:
            with noting_failure(part):  # imported only now, since not every part needs torch
                importlib.import_module(f"gpu_{part}").measure(arguments)
    if failures:
        sys.exit(f"failed: {'; '.join(failures)}")


if __name__ == "__main__":
    main()
