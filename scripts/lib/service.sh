# shellcheck shell=bash
# For the scripts that need a service of their own. Source it after setup.sh.

# start_service [OPTION...]: starts build/logitd on a free port, sets $address, and stops the
# service when the script ends.
start_service() {
    local line
    exec {service_log}< <(exec build/logitd serve --listen 127.0.0.1:0 "$@" 2>&1)
    service_pid=$!
    trap stop_service EXIT
    while IFS= read -r -u "$service_log" line; do
        if [[ $line == "logitd: listening on "* ]]; then
            address=${line##* }
            say "The service is listening on $address"
            return
        fi
        printf '%s\n' "$line" >&2
    done
    fail "the service did not start"
}

stop_service() {
    kill -TERM "$service_pid" 2>/dev/null || true
    # The log ends when the service does.
    cat <&"$service_log" >&2
}
