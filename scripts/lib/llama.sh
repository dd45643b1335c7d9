# shellcheck shell=bash
# shellcheck disable=SC2154  # setup.sh comes first
# Finds llama.cpp's library, for its sampler in clients/llama, and as a peer in benchmarks and tests.

# want_llama: sets $llama_prefix to the folder that holds include/llama.h, installing it with
# micromamba if that is on PATH. Where there is none, it says how to get one and leaves it empty.
want_llama() {
    local package='llama.cpp=9222=cpu*'
    if [[ -n ${LOGITD_LLAMA_PREFIX:-} ]]; then
        llama_prefix=$(cd "$caller_directory" && realpath -m -- "$LOGITD_LLAMA_PREFIX")
        [[ -f $llama_prefix/include/llama.h ]] ||
            fail "LOGITD_LLAMA_PREFIX must hold include/llama.h, and $llama_prefix does not"
        return
    fi
    llama_prefix=$tools/llama
    if [[ ! -f $llama_prefix/include/llama.h ]] && command -v micromamba >/dev/null; then
        say "Installing $package from conda-forge"
        micromamba create --yes --quiet --prefix "$llama_prefix" \
            --override-channels --channel conda-forge "$package" >&2 ||
            fail "micromamba could not install $package; set LOGITD_LLAMA_PREFIX to your own build"
    fi
    if [[ ! -f $llama_prefix/include/llama.h ]]; then
        say "Leaving out llama.cpp. To include it, put micromamba on PATH, or set" \
            "LOGITD_LLAMA_PREFIX to a folder with include/llama.h and lib/libllama.so."
        llama_prefix=
    fi
}
