# shellcheck shell=bash
# shellcheck disable=SC2154  # setup.sh comes first
# Builds sampling/ and its suites for 64-bit Arm, to run under qemu.

# need_arm_cmocka FOLDER: unpacks Debian's arm64 cmocka there. Package lists of its own spare the
# system a second architecture.
need_arm_cmocka() {
    [[ ! -f $1/usr/include/cmocka.h ]] || return 0
    local package apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State::Lists="$1/lists" -o Dir::State::Status=/dev/null -o Dir::Cache="$1")
    say "Unpacking cmocka for arm64"
    mkdir -p "$1/lists/partial"
    (cd "$1" && "${apt[@]}" update && "${apt[@]}" download libcmocka0 libcmocka-dev) >&2
    for package in libcmocka0 libcmocka-dev; do
        dpkg-deb --extract "$1/$package"_*.deb "$1"
    done
    rm -r "$1/lists"
}

# build_for_arm DIRECTORY
build_for_arm() {
    local root=$tools/arm64
    need_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    need_arm_cmocka "$root"
    PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig \
        build_in "$1" -DLOGITD_SAMPLING_ONLY=ON -DLOGITD_TESTS=ON -DLOGITD_WERROR=ON \
        -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
        -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
        "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64;-L;/usr/aarch64-linux-gnu"
}
