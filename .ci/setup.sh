# Sourced by the CI scripts: installs the Python linters, and finds the real data.
tools="${XDG_CACHE_HOME:-$HOME/.cache}/event-detection-lint"
[ -x "$tools/bin/pip" ] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --requirement .ci/requirements.txt
export PATH="$tools/bin:$PATH"

shared="$PWD/../shared/data"
export EVENT_DATA="${EVENT_DATA:-$shared/events}" AMR_DATA="${AMR_DATA:-$shared/amr}"
without_data=()
if [ ! -d "$EVENT_DATA" ] || [ ! -d "$AMR_DATA" ]; then
    echo "EVENT_DATA or AMR_DATA names no folder, so the tests on real data are skipped." >&2
    without_data=(--skip _benchmark_)
elif [ ! -d "$EVENT_DATA/native" ]; then
    echo "EVENT_DATA has no folder native, so the tests on the publishers' files are skipped." >&2
    without_data=(--skip _benchmark_native_)
fi
