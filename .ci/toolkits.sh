# Sourced on x86-64 Linux, to build the GPU code without a GPU or a Mac. Installs CUDA 13 from
# conda-forge into the user's cache (600 MB to download), puts nvcc on the path, and defines
# `lint_gpu_features` and `build_with_cuda`.
cuda_prefix="${XDG_CACHE_HOME:-$HOME/.cache}/event-detection-toolkits/cuda-13.0"
if [ ! -e "$cuda_prefix/complete" ]; then
    if ! command -v micromamba > /dev/null; then
        echo "The GPU builds install CUDA with micromamba, which is not on the path." >&2
        echo "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
        return 1
    fi
    micromamba create --yes --quiet --prefix "$cuda_prefix" --override-channels --channel conda-forge \
        cuda-version=13.0 cuda-nvcc-impl cuda-nvcc-tools cuda-cudart-dev cuda-driver-dev \
        cuda-nvrtc-dev libcublas-dev libcurand-dev || return 1
    touch "$cuda_prefix/complete"
fi
export PATH="$cuda_prefix/bin:$PATH" CUDA_ROOT="$cuda_prefix/targets/x86_64-linux"
wrapper_directory="$(cd "$(dirname "${BASH_SOURCE[0]}")/wrappers" && pwd)"

# Both functions share the target directory with CPU builds, and both leave out some of candle's
# CUDA kernels. Each gives candle-kernels an `opt-level` of its own, which changes that crate's
# build hash, so that no other build reuses the incomplete kernels.

# lint_gpu_features [CLIPPY FLAGS]: type-checks the `cuda` and `metal` features for this host.
lint_gpu_features() {
    NVCC="$wrapper_directory/nvcc" SKIPPED_KERNELS='*' CUDA_COMPUTE_CAP=80 \
        RUSTC_WRAPPER="$wrapper_directory/rustc" \
        cargo clippy --config 'profile.dev.package.candle-kernels.opt-level="z"' \
        --features cuda,metal "$@"
}

# build_with_cuda [BUILD FLAGS]: builds without candle's kernels for quantised models. The others
# are PTX for the A100, which later GPUs run too.
build_with_cuda() {
    NVCC="$wrapper_directory/nvcc" SKIPPED_KERNELS='@(quantized|mmq_*|mmvq_*|moe_*)' CUDA_COMPUTE_CAP=80 \
        cargo build --config 'profile.dev.package.candle-kernels.opt-level="s"' --features cuda "$@"
}
