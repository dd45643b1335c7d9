# shellcheck shell=bash
# Makes the Python wheels. Source it after setup.sh.

# make_wheels BUILD DESTINATION: puts the wheels of logitd and logitd-local there. The second has the
# native code of that build, and every library that it loads but the C library.
make_wheels() {
    local untagged prebuilt=()
    need_python package
    say "Building the wheels in $2"
    untagged=$(mktemp -d)
    local wheel=("$python" -m pip wheel --quiet --disable-pip-version-check --no-deps)
    "${wheel[@]}" --wheel-dir "$2" ./clients/python
    use_prebuilt "$1"
    "${wheel[@]}" --wheel-dir "$untagged" --no-build-isolation "${prebuilt[@]}" ./clients/python-local
    PATH=${python%/python}:$PATH auditwheel repair --strip --wheel-dir "$2" "$untagged"/*.whl \
        2>"$untagged/log" || fail "$(cat "$untagged/log")"
    rm -r "$untagged"
}
