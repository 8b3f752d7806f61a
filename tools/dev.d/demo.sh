# shellcheck shell=bash
# tools/dev demo [FILE]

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
  kill "$demo_daemon" 2>/dev/null || true
  wait "$demo_daemon" || true
  rm -rf "$demo_dir"
}

wait_for_demo_daemon() {
  local deadline=$((SECONDS + 60))
  until hopctl status >/dev/null 2>&1; do
    kill -0 "$demo_daemon" 2>/dev/null || die "hopd did not start: see its message above"
    ((SECONDS < deadline)) || die "hopd did not answer within a minute"
    sleep 0.1
  done
}

demo() {
  local file=
  (($# <= 1)) || usage
  if (($# == 1)); then
    file=$(from_caller "$1")
    [[ -r $file ]] || die "cannot read $file"
  fi
  build_programs
  demo_dir=$(mktemp -d)
  export PATH=$PWD/build/bin:$PATH HOPD_RUNTIME_DIR=$demo_dir/run

  printf '\n$ hopd &\n'
  hopd --state-dir "$demo_dir/state" &
  demo_daemon=$!
  trap stop_demo EXIT
  wait_for_demo_daemon

  if [[ -z $file ]]; then
    file=$demo_dir/edges.csv
    generate_edges >"$file"
  fi
  show hopctl load demo "$file"
  show hopctl info demo
  # A file's own ids are not known here.
  if (($# == 0)); then show hopctl sample demo --seeds 1,2 --fanouts 2,2 --seed 7; fi
  show hopd-example-trainer demo
  show hopctl status
  printf '\n'
}
