# shellcheck shell=bash
# Shared by the scripts: moves to the top of the checkout, and installs what a script lacks.

set -euo pipefail

# shellcheck disable=SC2034  # for the scripts that take paths from their caller
caller_directory=$PWD
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
# Python environments and other downloaded tools.
tools=${LOGITD_TOOLS:-$PWD/.tools}
# The environments are installed uncompiled, so Python must keep the modules that it compiles.
unset PYTHONDONTWRITEBYTECODE
build_packages=(gcc g++ libc6-dev cmake ninja-build pkgconf libgrpc-dev grpc-proto libprotobuf-c-dev
    protobuf-c-compiler protobuf-compiler libprotobuf-dev libuv1-dev libssl-dev libmicrohttpd-dev
    libxxhash-dev libyajl-dev libcsv-dev librandom123-dev unicode-data python3-dev)

say() {
    printf '==> %s\n' "$*" >&2
}

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || fail "this needs root, and sudo is not installed: $*"
        sudo "$@"
    fi
}

# need_packages PACKAGE...: installs those Debian packages that are missing.
need_packages() {
    local package missing=()
    if ! command -v dpkg-query >/dev/null; then
        say "This is not Debian, so these or their like must be installed already: $*"
        return
    fi
    for package; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
            missing+=("$package")
        fi
    done
    ((${#missing[@]} > 0)) || return 0
    say "Installing ${missing[*]}"
    as_root apt-get update -qq >&2
    # A machine that has just started is often busy with its own upgrades.
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 \
        install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# need_unpacked PACKAGE...: unpacks Debian packages under $tools/debian, and puts their programs on
# PATH. It is for daemons, which an installation would also start.
need_unpacked() {
    local package root=$tools/debian
    PATH=$root/usr/bin:$root/usr/sbin:$PATH
    for package; do
        [[ ! -f $root/$package.unpacked ]] || continue
        say "Unpacking $package"
        mkdir -p "$root"
        as_root apt-get update -qq >&2
        (cd "$root" && apt-get download -qq -o APT::Sandbox::User=root "$package" >&2)
        dpkg-deb --extract "$root/$package"_*.deb "$root"
        rm "$root/$package"_*.deb
        touch "$root/$package.unpacked"
    done
}

# need_conda NAME PACKAGE...: installs packages of conda-forge in $tools/NAME, unless that is there.
need_conda() {
    [[ ! -f $tools/$1/installed ]] || return 0
    command -v micromamba >/dev/null ||
        fail "put micromamba on PATH, to install these from conda-forge: ${*:2}"
    say "Installing ${*:2} from conda-forge"
    micromamba create --yes --quiet --prefix "$tools/$1" --override-channels --channel conda-forge \
        "${@:2}" >&2
    touch "$tools/$1/installed"
}

# Prints scripts/requirements/NAME.txt and the files that it includes.
requirements_of() {
    local file=scripts/requirements/$1.txt included
    cat "$file"
    sed -n 's/^-r \(.*\)\.txt$/\1/p' "$file" | while read -r included; do
        requirements_of "$included"
    done
}

# need_python NAME: makes the environment that scripts/requirements/NAME.txt describes, and sets
# $python to its interpreter.
need_python() {
    local environment=$tools/$1 wanted
    python=$environment/bin/python
    wanted=$(requirements_of "$1" | sha256sum)
    [[ $(cat "$environment/installed" 2>/dev/null) != "$wanted" ]] || return 0
    need_packages python3 python3-venv ca-certificates
    say "Installing the Python packages in scripts/requirements/$1.txt"
    [[ -x $python ]] || /usr/bin/python3 -m venv "$environment"
    "$python" -m pip install --quiet --disable-pip-version-check --no-compile \
        -r "scripts/requirements/$1.txt" >&2
    echo "$wanted" >"$environment/installed"
}

# need_client: installs clients/python in the environment of $python, unless that is up to date.
# Building it also generates clients/python/src/logitd/v1, which mypy reads.
need_client() {
    local stamp=${python%/bin/python}/installed-client wanted
    wanted=$(find clients/python proto -type f \( -name '*.py' -o -name '*.toml' -o -name '*.proto' \) \
        ! -name '*_pb2.py' -print0 | sort -z | xargs -0 sha256sum | sha256sum)
    if [[ $(cat "$stamp" 2>/dev/null) != "$wanted" ||
        ! -f clients/python/src/logitd/v1/sampler_pb2.pyi ]]; then
        say "Installing the Python client"
        "$python" -m pip install --quiet --disable-pip-version-check ./clients/python >&2
        echo "$wanted" >"$stamp"
    fi
}

has_nvcc() {
    PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v nvcc >/dev/null
}

# need_nvcc: puts NVIDIA's compiler on PATH, from conda-forge if the machine has none.
need_nvcc() {
    has_nvcc || need_conda cuda cuda-nvcc cuda-cudart-dev
    PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:$tools/cuda/bin
}

has_gpu() {
    [[ $(nvidia-smi --list-gpus 2>/dev/null) == GPU* ]]
}

# use_prebuilt BUILD: sets $prebuilt to pip's options for taking logitd-local from that build.
use_prebuilt() {
    prebuilt=(--config-settings cmake.source-dir=prebuilt --config-settings build.targets=all
        --config-settings "cmake.define.LOGITD_BUILD=$(realpath "$1")")
}

# need_local_package: installs logitd-local from ./build in the environment of $python, unless that
# is up to date.
need_local_package() {
    local stamp=${python%/bin/python}/installed-local wanted prebuilt
    wanted=$(find build/clients/python-{local,cuda} \( -name '*.so' -o -name '*.py' \) -print0 |
        sort -z | xargs -0 sha256sum | sha256sum)
    [[ $(cat "$stamp" 2>/dev/null) != "$wanted" ]] || return 0
    say "Installing logitd-local"
    use_prebuilt build
    "$python" -m pip install --quiet --disable-pip-version-check --no-deps "${prebuilt[@]}" \
        ./clients/python-local >&2
    echo "$wanted" >"$stamp"
}

# build_in DIRECTORY [CMAKE OPTION...]: configures and builds, showing only what goes wrong. It
# builds everything, unless $only_target names a target.
build_in() {
    local directory=$1 log
    shift
    need_packages "${build_packages[@]}"
    say "Building in $directory"
    log=$(cmake -S . -B "$directory" -G Ninja "$@" 2>&1 &&
        cmake --build "$directory" --target "${only_target:-all}" 2>&1) ||
        fail "the build failed:"$'\n'"$(grep -v '^\[[0-9]*/[0-9]*\] ' <<<"$log")"
}

# build_with_clang DIRECTORY [CMAKE OPTION...]: for the builds that only check the code. They link
# over a hundred programs, which lld does several times as fast as the default linker.
build_with_clang() {
    need_packages clang libclang-rt-dev lld llvm
    build_in "$1" -DCMAKE_C_COMPILER=clang -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld "${@:2}"
}
