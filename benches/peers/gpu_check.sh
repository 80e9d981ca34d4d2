#!/usr/bin/env bash
# The bundle's check.sh. Usage: check.sh [LOG_DIRECTORY [STEP...]]
#
# It continues after a step that fails, and exits non-zero if any did. PYTHON names the interpreter
# that has PyTorch. The timeouts of its phases add up to less than eight minutes.
set -uo pipefail
bundle="$(cd "$(dirname "$0")" && pwd)"
logs="${1:-gpu-results}" python="${PYTHON:-python3}" selected_steps="${*:2}"
mkdir -p "$logs" || exit

# The programs take cuBLAS, cuRAND and NVRTC from PyTorch's wheels, so that both sides use the same
# libraries, or else from the toolkit.
cuda="${CUDA_HOME:-/usr/local/cuda}"
wheels="$("$python" -c 'import glob, sys
print(":".join(path for directory in sys.path for path in glob.glob(f"{directory}/nvidia/*/lib")))')"
export LD_LIBRARY_PATH="${wheels:+$wheels:}${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$cuda/lib64"
export PATH="$PATH:$cuda/bin" PYTHONPATH="$bundle/site" PYTHONUNBUFFERED=1

summary="$logs/summary.txt"
echo "Bundle $(cat "$bundle/version") on $(nvidia-smi --query-gpu=name,driver_version --format=csv,noheader)" | tee "$summary"

# run_step NAME TIMEOUT_SECONDS COMMAND...
run_step() {
    [[ -z "$selected_steps" || " $selected_steps " == *" $1 "* ]] || return 0
    local outcome=passed start=$SECONDS
    timeout "$2" "${@:3}" > "$logs/$1.out" 2> "$logs/$1.log" || outcome="FAILED with status $?"
    # A test filter that matches nothing also exits with status 0.
    ! grep -q 'ok\. 0 passed' "$logs/$1.out" || outcome="FAILED, as no test ran"
    echo "$1: $outcome ($((SECONDS - start)) s)" | tee -a "$summary"
}

# The checks run concurrently, and then each timing has the GPU to itself.
run_step solver 170 "$bundle/bin/solver" ::cuda --test-threads 4 &
run_step pipelines 170 "$python" "$bundle/gpu_pipelines.py" "$bundle" &
for tool in memcheck racecheck initcheck synccheck; do
    run_step "$tool" 170 compute-sanitizer --tool "$tool" --error-exitcode 1 \
        "$bundle/bin/solver" ::cuda --test-threads 1 --skip={batches,finite_differences,references,stress}:: &
done
wait
# The first process compiles the kernels, and the second must find them in the driver's cache.
CUDA_CACHE_PATH="$(mktemp -d)" run_step startup 20 bash -c \
    'TIMEFORMAT="Process time: %R s"; for _ in 1 2; do (time "$0" &> /dev/null) 2>&1 || exit; done' \
    "$bundle/bin/sinkhorn"
run_step sinkhorn 200 "$python" "$bundle/sinkhorn_gpu.py" "$bundle/bin/sinkhorn"
run_step encoder 80 "$python" "$bundle/gpu_encoder.py" "$bundle"

for step in pipelines startup sinkhorn encoder; do
    [ ! -e "$logs/$step.out" ] || tee -a "$summary" < "$logs/$step.out"
done
! grep -q FAILED "$summary"
