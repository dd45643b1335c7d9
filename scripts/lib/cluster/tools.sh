# shellcheck shell=bash
# shellcheck disable=SC2154  # setup.sh comes first
# Installs what scripts/cluster-test runs.

# A Debian image that already has the build's packages, so that the build needs no network.
base_image=$tools/images/base-$(sha256sum <<<"${build_packages[*]}" | head -c 12).tar

need_kubernetes() {
    need_conda kubernetes kubernetes-{server,node,client}=1.34 kubernetes-helm=4 etcd coredns
    PATH=$tools/kubernetes/bin:$PATH
}

need_test_tools() {
    command -v openssl >/dev/null || need_packages openssl
    need_kubernetes
    need_python test
}

need_node_tools() {
    need_packages buildah conntrack mmdebstrap nftables
    need_unpacked containerd containernetworking-plugins runc
    [[ ! -f $base_image ]] || return 0
    say "Making a Debian image to build on"
    mkdir -p "$tools/images"
    as_root mmdebstrap --quiet --variant=apt --format=tar --include="${build_packages[*]}" \
        bookworm "$base_image.part"
    mv -f "$base_image.part" "$base_image"
}

# run_cluster_tests KUBECONFIG CONTEXT IMAGE TESTS...
run_cluster_tests() {
    "$tools/test/bin/python" -B -m pytest -p no:cacheprovider --verbose --capture=no \
        --kubeconfig="$1" --context="$2" --image="$3" "${@:4}"
}
