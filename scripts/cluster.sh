# shellcheck shell=bash
# A throwaway Kubernetes control plane on loopback, for scripts to source.
# start_cluster sets $work, a scratch folder. All is stopped and removed when the script ends.

work=
assets=
started=() # Process ids, oldest first.
names=()

# Usage: start NAME COMMAND...
start() {
  names+=("$1")
  "${@:2}" >"$work/$1.log" 2>&1 </dev/null &
  started+=($!)
}

# Nothing in the cluster is worth a graceful stop.
stop_newest() {
  {
    kill -KILL "${started[-1]}" || true
    wait "${started[-1]}" || true
  } 2>/dev/null
  unset 'started[-1]' 'names[-1]'
}

stop_cluster() {
  trap '' INT TERM HUP
  while ((${#started[@]} > 0)); do stop_newest; done
  rm -rf "$work"
}

# Usage: give_up MESSAGE LOG_NAME
give_up() {
  echo "$1 The log of $2 ends with:" >&2
  tail -n 15 "$work/$2.log" >&2
  exit 1
}

# Usage: wait_until WHAT COMMAND...
wait_until() {
  local deadline=$((SECONDS + 120)) i
  until "${@:2}" >/dev/null 2>&1; do
    for i in "${!started[@]}"; do
      kill -0 "${started[i]}" 2>/dev/null || give_up "${names[i]} has stopped." "${names[i]}"
    done
    ((SECONDS < deadline)) || give_up "Gave up waiting until $1." "${names[-1]}"
    sleep 0.2
  done
}

# Prints the first of three unused ports in a row, below those that the kernel hands out.
free_ports() {
  local port
  while true; do
    port=$((20000 + RANDOM % 12000))
    grep -qsE "$(printf ':(%04X|%04X|%04X) ' $port $((port + 1)) $((port + 2)))" \
      /proc/net/tcp /proc/net/tcp6 || break
  done
  echo "$port"
}

kube() {
  KUBERC=off "$assets/kubectl" --kubeconfig "$work/kubeconfig" --cache-dir "$work/cache" \
    --request-timeout 30s "$@"
}

# Usage: start_cluster FOLDER_OF_PROGRAMS
start_cluster() {
  assets=$1
  work=$(mktemp -d -t platoon-demo.XXXXXX)
  trap stop_cluster EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 143' TERM

  local port token
  port=$(free_ports)
  local etcd=http://127.0.0.1:$((port + 1)) peer=http://127.0.0.1:$((port + 2))
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$work/tokens.csv"
  openssl ecparam -name prime256v1 -genkey -noout -out "$work/accounts.key"
  cat >"$work/kubeconfig" <<EOF
apiVersion: v1
kind: Config
current-context: demo
contexts: [{name: demo, context: {cluster: demo, user: admin, namespace: default}}]
users: [{name: admin, user: {token: "$token"}}]
clusters:
  - name: demo
    cluster: {server: "https://127.0.0.1:$port", certificate-authority: certs/apiserver.crt}
EOF

  start etcd "$assets/etcd" --data-dir "$work/etcd" --unsafe-no-fsync \
    --listen-client-urls "$etcd" --advertise-client-urls "$etcd" --listen-peer-urls "$peer" \
    --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
  start kube-apiserver "$assets/kube-apiserver" --etcd-servers "$etcd" --secure-port "$port" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --cert-dir "$work/certs" --token-auth-file "$work/tokens.csv" --authorization-mode RBAC \
    --service-cluster-ip-range 10.0.0.0/24 --service-account-issuer platoon-demo \
    --service-account-key-file "$work/accounts.key" \
    --service-account-signing-key-file "$work/accounts.key" \
    --disable-admission-plugins ServiceAccount,TaintNodesByCondition
  wait_until "kube-apiserver is ready" kube get --raw /readyz
  wait_until "the default namespace exists" kube get namespace default
}
