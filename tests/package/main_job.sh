#!/usr/bin/env bash
# Compiles, verifies and runs the digit classifier with an installed command, in the current folder.
# Usage: main_job.sh COMMAND FOLDER_OF_THE_EXAMPLE
set -euo pipefail
quantiler=$1 digits=$2

"$quantiler" compile "$digits/digits.onnx" --calibrate "$digits/calibration.npz" --target npu --scratchpad 8KiB \
  --require-integer -o digits.qtp
"$quantiler" verify "$digits/digits.onnx" digits.qtp --input "$digits/test.npz" --labels "$digits/test.npz" \
  --tolerance 0.1 | tail -n 1
for engine in cpu sim; do
  "$quantiler" run digits.qtp --input "$digits/calibration.npz" --engine $engine -o $engine.npz >/dev/null
done
cmp cpu.npz sim.npz
