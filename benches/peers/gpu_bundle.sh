#!/usr/bin/env bash
# Builds target/gpu-bundle.tar.xz, which checks and times the CUDA back end on an offline x86-64
# Linux host that has CUDA 13 and PyTorch, but no Rust. Building it needs micromamba, pip and binutils,
# and no GPU. HOST_PYTHON_VERSION selects the peers' wheels (default: 3.12).
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/toolkits.sh

archive="${CARGO_TARGET_DIR:-target}/gpu-bundle.tar.xz"
stage="$(mktemp -d)"
trap 'rm -rf "$stage"' EXIT
bundle="$stage/gpu-bundle"
mkdir -p "$bundle"/{bin,sample}

build_with_cuda --locked --example={sinkhorn,encode,oted_train,detect} --test solver \
    --message-format=json-render-diagnostics > "$stage/artifacts.json"
sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' "$stage/artifacts.json" | while read -r program; do
    name="$(basename "$program")"
    strip -o "$bundle/bin/${name%-*}" "$program"
done
cp data/sample/*.jsonl "$bundle/sample"
cp benches/peers/{gpu_*,sinkhorn_{gpu,modes,problems}}.py "$bundle"
install benches/peers/gpu_check.sh "$bundle/check.sh"
git describe --always --dirty > "$bundle/version"

# Only the peers that a host with PyTorch and JAX lacks. POT's libraries are mostly debug symbols.
grep -iE '^(pot|ott-jax|jaxopt)==' benches/peers/requirements.txt > "$stage/requirements.txt"
python3 -m pip install --quiet --no-deps --no-compile --only-binary=:all: --target "$bundle/site" \
    --python-version "${HOST_PYTHON_VERSION:-3.12}" --platform=manylinux{_2_28,2014}_x86_64 \
    --requirement "$stage/requirements.txt"
find "$bundle/site/ot" -name '*.so' -exec strip --strip-debug {} +

# The dictionary spans several programs, which share most of their code.
tar --create --directory "$stage" gpu-bundle | xz --lzma2=preset=0,dict=64MiB > "$stage/archive"
mv "$stage/archive" "$archive"
echo "$archive, $(du -m "$archive" | cut -f 1) MiB. On the host: tar xf gpu-bundle.tar.xz && gpu-bundle/check.sh"
