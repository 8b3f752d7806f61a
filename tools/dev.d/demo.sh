# shellcheck shell=bash
# tools/dev demo [--cluster N] [FILE]

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

# Two million edges whose sources and targets both favour low ids, as real graphs favour hubs.
generate_edges() {
  awk 'BEGIN {
    srand(1)
    print "source,target"
    for (i = 0; i < 2000000; i++) printf "%d,%d\n", 100000 * rand() ^ 2, 100000 * rand() ^ 2
  }'
}

stop_demo() {
  kill "${demo_daemons[@]}" 2>/dev/null || true
  wait
  rm -rf "$demo_dir"
}

# start_demo_daemon NAME [FLAG...]
start_demo_daemon() {
  printf '\n$ %s &\n' "hopd${2:+ ${*:2}}"
  hopd --runtime-dir "$demo_dir/run-$1" --state-dir "$demo_dir/state-$1" "${@:2}" &
  demo_daemons+=($!)
}

# wait_for_status NAME PATTERN
wait_for_status() {
  local deadline=$((SECONDS + 90)) daemon
  until [[ $(hopctl --runtime-dir "$demo_dir/run-$1" status --json 2>/dev/null) =~ $2 ]]; do
    for daemon in "${demo_daemons[@]}"; do
      kill -0 "$daemon" 2>/dev/null || die "hopd did not start: see its message above"
    done
    ((SECONDS < deadline)) || die "hopd was not ready within 90 s"
    sleep 0.1
  done
}

# On loopback ports that nothing listens on, below those that the kernel gives to connections.
start_demo_cluster() {
  local ranks=$1 hosts=() port=$((15000 + RANDOM % 15000)) rank
  while ((${#hosts[@]} < ranks)); do
    grep -qs ":$(printf %04X "$port") " /proc/net/tcp{,6} || hosts+=("127.0.0.1:$port")
    ((++port))
  done
  show hopctl cluster init --hosts "$(IFS=, && echo "${hosts[*]}")" --out "$demo_dir"
  for ((rank = 0; rank < ranks; rank++)); do
    start_demo_daemon "$rank" --config "$demo_dir/rank-$rank.toml"
  done
  for ((rank = 0; rank < ranks; rank++)); do wait_for_status "$rank" "\"peers_up\":$ranks,"; done
}

check_demo_traffic() {
  local status
  status=$(hopctl status --json)
  [[ $status =~ \"transport\":\"([a-z]+)\" ]]
  [[ $status =~ \"${BASH_REMATCH[1]}_bytes\":[1-9] && $status =~ \"remote_rows\":[1-9] ]] ||
    die "no row crossed between the ranks"
}

demo() {
  local file='' ranks=1 partition=()
  while (($# > 0)); do
    if [[ $1 == --cluster ]]; then
      [[ ${2:-} =~ ^[2-8]$ ]] || die "--cluster takes a number of ranks, from 2 to 8"
      ranks=$2 partition=(--partition hash)
      shift 2
    else
      [[ -z $file ]] || usage
      file=$(from_caller "$1")
      [[ -r $file ]] || die "cannot read $file"
      shift
    fi
  done
  build_programs
  demo_dir=$(mktemp -d) demo_daemons=()
  trap stop_demo EXIT
  export PATH=$PWD/build/bin:$PATH HOPD_RUNTIME_DIR=$demo_dir/run-0
  if ((ranks > 1)); then
    start_demo_cluster "$ranks"
  else
    start_demo_daemon 0
    wait_for_status 0 '"device"'
  fi

  if [[ -z $file ]]; then generate_edges >"$demo_dir/edges.csv"; fi
  show hopctl load demo "${file:-$demo_dir/edges.csv}" "${partition[@]}"
  show hopctl info demo
  # A file's own ids are not known here.
  if [[ -z $file ]]; then show hopctl sample demo --seeds 1,2 --fanouts 2,2 --seed 7; fi
  show hopd-example-trainer demo
  show hopctl status
  if ((ranks > 1)); then check_demo_traffic; fi
  printf '\n'
}
