# shellcheck shell=bash
# shellcheck disable=SC2154  # setup.sh, control_plane.sh and images.sh come first
# Starts the node: containerd, the kubelet, kube-proxy and the cluster's DNS.

pod_range=10.202.0.0/24

# Each pod gets a link of its own to the node. No link leads anywhere else.
make_network() {
    hostname node
    ip link add node type veth peer name node-peer
    ip address add "$node_address/32" dev node
    ip link set node up
    ip link set node-peer up
    ip route add "$service_range" dev node
    mkdir "$state/cni"
    cat >"$state/cni/pods.conf" <<END
{"cniVersion": "1.0.0", "name": "pods", "type": "ptp",
 "ipam": {"type": "host-local", "subnet": "$pod_range", "routes": [{"dst": "10.200.0.0/14"}]}}
END
}

start_containerd() {
    local archive
    cat >"$state/containerd.toml" <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$pause_image"
restrict_oom_score_adj = true
# A profile would be loaded for the whole host.
disable_apparmor = true
cni = {bin_dir = "$tools/debian/usr/lib/cni", conf_dir = "$state/cni"}
END
    start containerd --config "$state/containerd.toml"
    await containerd ctr version
    for archive in "$state"/images/*; do
        ctr --namespace k8s.io images import "$archive" >/dev/null
    done
}

# The kubelet insists on these values. It reads them from plain files; the host keeps its own.
show_sysctls() {
    local setting file
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
        file=$(mktemp -p "$state")
        echo "${setting#*=}" >"$file"
        mount --bind "$file" "/proc/sys/${setting%=*}"
    done
}

start_kubelet() {
    cat >"$state/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
clusterDNS: [$node_address]
clusterDomain: cluster.local
enforceNodeAllocatable: []
evictionHard: {memory.available: "0%"}
failCgroupV1: false
failSwapOn: false
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
maxOpenFiles: $(ulimit -Hn)
oomScoreAdj: $(</proc/self/oom_score_adj)
protectKernelDefaults: true
resolvConf: ""
volumePluginDir: $state/plugins
END
    show_sysctls
    start kubelet --config "$state/kubelet.yaml" --kubeconfig "$kubeconfig" --node-ip "$node_address"
    await kubelet kube wait node/node --for condition=Ready --timeout 0
}

start_dns() {
    cat >"$state/Corefile" <<END
. {
    kubernetes cluster.local {
        kubeconfig $kubeconfig test
    }
    ready 127.0.0.1:8181
}
END
    start coredns -conf "$state/Corefile"
    await coredns kubectl --server http://127.0.0.1:8181 get --raw /ready
}

start_node() {
    say "Starting the node"
    make_network
    start_containerd
    start_kubelet
    start kube-proxy --kubeconfig "$kubeconfig" --proxy-mode nftables --cluster-cidr "$pod_range" \
        --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 \
        --conntrack-tcp-timeout-close-wait 0 --oom-score-adj "$(</proc/self/oom_score_adj)"
    await kube-proxy kubectl --server http://127.0.0.1:10256 get --raw /healthz
    start_dns
}
