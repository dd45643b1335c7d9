# shellcheck shell=bash
# Starts etcd, the API server and the controllers. One token serves them all, and the tests.

state=/run/cluster
kubeconfig=$state/kubeconfig
node_address=10.200.0.1
service_range=10.201.0.0/24

# start DAEMON [ARGUMENT...]
start() {
    "$@" >"/var/log/$1.log" 2>&1 &
}

# await DAEMON COMMAND...: waits until the command succeeds, or shows the end of the daemon's log.
await() {
    local deadline=$((SECONDS + 180))
    until "${@:2}" &>/dev/null; do
        ((SECONDS < deadline)) || fail "$1 did not start:"$'\n'"$(tail -n 30 "/var/log/$1.log")"
        sleep 0.5
    done
}

kube() {
    kubectl --kubeconfig "$kubeconfig" "$@"
}

make_credentials() {
    local token
    token=$(openssl rand -hex 16)
    echo "$token,admin,admin,system:masters" >"$state/tokens"
    openssl req -x509 -newkey rsa:2048 -noenc -subj /CN=cluster -out "$state/tls.crt" \
        -addext subjectAltName=IP:127.0.0.1 -keyout "$state/tls.key" 2>/dev/null
    {
        kube config set-cluster test --server https://127.0.0.1:6443 \
            --certificate-authority "$state/tls.crt"
        kube config set-credentials admin --token "$token"
        kube config set-context test --cluster test --user admin
        kube config use-context test
    } >/dev/null
}

start_api_server() {
    say "Starting the API server"
    make_credentials
    start etcd --data-dir "$state/etcd"
    await etcd etcdctl endpoint health
    start kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 \
        --advertise-address "$node_address" --endpoint-reconciler-type none \
        --service-cluster-ip-range "$service_range" --token-auth-file "$state/tokens" \
        --tls-cert-file "$state/tls.crt" --tls-private-key-file "$state/tls.key" \
        --service-account-issuer cluster --service-account-key-file "$state/tls.crt" \
        --service-account-signing-key-file "$state/tls.key" --authorization-mode RBAC \
        --kubelet-preferred-address-types InternalIP
    await kube-apiserver kube get --raw /readyz
    kube create --filename tests/deploy/cluster/operator-kinds.yaml >/dev/null
    kube wait --filename tests/deploy/cluster/operator-kinds.yaml --for condition=Established >/dev/null
}

start_controllers() {
    local options=(--kubeconfig "$kubeconfig" --leader-elect=false --secure-port 0)
    start kube-controller-manager "${options[@]}" --flex-volume-plugin-dir "$state/plugins"
    start kube-scheduler "${options[@]}"
}
