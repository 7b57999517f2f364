#!/usr/bin/env bash
# Builds bench/clones.c with ONNX Runtime as a peer, and runs it with the same arguments.
#
# Oarlock must be built in build/. ONNXRUNTIME is a folder with that library's include/ and lib/;
# by default, micromamba installs conda-forge's in build/onnxruntime.
set -euo pipefail
export ORT_DISABLE_TELEMETRY=1
cd "$(dirname "$0")/.."

peer=$(realpath -m "${ONNXRUNTIME:-build/onnxruntime}")
[[ ${ONNXRUNTIME:-} || -d $peer/include ]] ||
    micromamba create -q -y -p "$peer" -c conda-forge 'onnxruntime-cpp=*=*cpu*'

"${CC:-cc}" -O2 -std=c11 -pthread -D_GNU_SOURCE -DHAVE_ONNXRUNTIME -Iinclude \
    -I"$peer/include" -I"$peer/include/onnxruntime/core/session" bench/clones*.c bench/measuring.c \
    -Lbuild/core/.libs -L"$peer/lib" -Wl,-rpath,"$PWD/build/core/.libs:$peer/lib" \
    -loarlock -lonnxruntime -lm -o build/bench/clones_with_peer
exec build/bench/clones_with_peer "$@"
