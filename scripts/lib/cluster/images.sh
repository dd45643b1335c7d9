# shellcheck shell=bash
# shellcheck disable=SC2154  # setup.sh, tools.sh and control_plane.sh come first
# Builds logitd's image, and the one that holds a pod's namespaces, with no registry.

image=localhost/logitd:test
pause_image=localhost/pause:test

# Layers are kept in $tools/images, so the program is compiled only when its source has changed.
builder() {
    buildah --root "$tools/images/layers" --runroot "$state/layers" --storage-driver overlay "$@"
}

# build_image NAME [BUILD OPTION...]: leaves an archive in $state/images.
build_image() {
    local log
    # The default limits may be above what this process is allowed.
    log=$(builder build --layers --pull-never --runtime runc --network host \
        --cgroup-manager cgroupfs --ulimit nofile=4096:4096 --ulimit nproc=4096:4096 \
        --build-arg "BASE=$base" --tag "$@" 2>&1) || fail "the image did not build:"$'\n'"$log"
    builder push --quiet "$1" "docker-archive:$(mktemp -u -p "$state/images"):$1"
}

build_images() {
    local base container
    base=localhost/$(basename "$base_image" .tar)
    say "Building the image"
    mkdir "$state/images" "$state/pause"
    if ! builder inspect --type image "$base" &>/dev/null; then
        container=$(builder from scratch)
        builder add --quiet "$container" "$base_image" /
        builder config --env PATH=/usr/sbin:/usr/bin "$container"
        builder commit --quiet --rm "$container" "$base"
    fi >/dev/null
    build_image "$image" --file deploy/image/Dockerfile .
    build_image "$pause_image" --file tests/deploy/cluster/pause.Dockerfile "$state/pause"
    builder images --format '{{.Name}}:{{.Tag}} takes {{.Size}}' "$image" >&2
}
