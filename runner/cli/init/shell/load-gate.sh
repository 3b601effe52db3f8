#!/usr/bin/env bash
# Usage: ci/load-gate.sh TARGET_BRANCH [arguments for busload run]
#
# Builds and starts the target branch ("old") and the files in this checkout ("new"), and compares them under load.
# Exit codes: 0 passed, 1 regressed or failed, 2 could not start, 3 no verdict.
# Written by `busload init --ci`, and yours to edit. See busload's docs/keep-it-so.md.
set -euo pipefail

# ---- Settings ----

# The load, which replaces the config's. It must be steady: --users, or a --rate. This one suits two cores.
# Protocol users (see `busload record`) reach a verdict much sooner than browsers. For them, two cores carry
# @protocolLoad@
load=(@load@)
# The run goes on past --duration until it has a verdict. The job's time limit must cover --max-duration and two builds.
length=(@length@)
# The variables that name the app's databases, with spaces between them. For DATABASE_URL, set OLD_DATABASE_URL and
# NEW_DATABASE_URL to two databases that you can throw away, and each build gets its own.
databases=@databases@
# The app's folder, from the repository's root.
app=@app@
# How long a build may take to answer, once it is built.
start_seconds=120
# Whether a build's own processes must hold its port. Make it false for an app in a container, whose port Docker holds.
check_port_owner=true

# ---- The app ----
# These functions run once for each build, in the app's folder of a fresh copy. $BUILD is "old" or "new", and $SCRATCH
# an empty folder for that build. Once it is built, $PORT is its port, $URL its address, and $SPARE_PORT another free port.

@functions@

# ---- The gate ----

say() { printf 'load-gate: %s\n' "$*" >&2; }

refuse() {
  say "$*"
  exit 2
}

show_log() {
  say "The $1 build's log ends with:"
  tail -n 40 "$work/$1.log" | LC_ALL=C tr -d '\000-\010\013-\037' | LC_ALL=C sed 's/^/  | /' >&2
}

refuse_build() {
  show_log "$1"
  refuse "The $1 build $2. Nothing was measured."
}

has_function() { declare -F "$1" > /dev/null; }
is_running() { kill -0 "$1" 2> /dev/null; }

# Runs a command in the background as a process group of its own, and leaves the group's id in $group.
spawn() {
  set -m
  "$@" < /dev/null &
  group=$!
  set +m
  groups="$group $groups"
}

stop_group() {
  local tenths=0
  kill -TERM -- "-$1" 2> /dev/null || return 0
  while kill -0 -- "-$1" 2> /dev/null && [ $((tenths += 1)) -le 100 ]; do sleep 0.1; done
  kill -KILL -- "-$1" 2> /dev/null || true
}

# Waits for the group that was spawned last, and leaves its exit code in $status.
wait_for_group() {
  status=0
  wait "$group" || status=$?
  stop_group "$group"
  groups=${groups#* }
}

# Only busload's verdict may end this script with 0 or 1. Whatever else goes wrong ends it with 2.
finish() {
  set +e
  trap '' INT TERM HUP PIPE
  for group in $groups; do stop_group "$group"; done
  rm -rf "$work" "$gate_config"
  exit "$exit_code"
}

check_arguments() {
  local argument
  for argument; do
    case ${argument%%=*} in
      --url | --against | --baseline | --config | --out) refuse "Leave out ${argument%%=*}, which this script decides." ;;
      --rate | --users) load=() ;;
    esac
  done
}

# On one database, each build would wait for the other's writes, and a slow build would slow both.
check_databases() {
  local name old new pattern='@databasePattern@'
  for name in $databases; do
    old=OLD_$name
    new=NEW_$name
    if [ -z "${!old:-}" ] || [ -z "${!new:-}" ] || [ "${!old}" = "${!new}" ]; then
      refuse "Each build needs a database of its own. Set $old and $new to two different ones."
    fi
  done
  for name in $(compgen -e); do
    case " $databases " in *" ${name#OLD_} "* | *" ${name#NEW_} "*) continue ;; esac
    if [[ $name =~ $pattern && -n ${!name} ]]; then
      refuse "$name is set, so both builds would share that database. Unset it, or add it to \"databases\" in $0."
    fi
  done
}

# Prints the last commit of the target branch that the change contains. Later ones are not the change's doing.
find_old_commit() {
  local remote=refs/remotes/origin/$1 tip
  if git check-ref-format "$remote" && git remote get-url origin > /dev/null 2>&1; then
    GIT_TERMINAL_PROMPT=0 git fetch --quiet --no-tags origin "+refs/heads/$1:$remote" 2> /dev/null || true
  fi
  tip=$(git rev-parse --quiet --verify "$remote^{commit}" || git rev-parse --quiet --verify "$1^{commit}") ||
    refuse "There is no branch \"$1\", here or at origin."
  git merge-base HEAD "$tip" || echo "$tip"
}

# Prints a git tree of the checkout as it is now, without what git ignores. The real index stays as it is.
snapshot_checkout() (
  cd "$root"
  export GIT_INDEX_FILE=$work/snapshot.index
  git read-tree HEAD &&
    git ls-files -z --modified --others --exclude-standard -x node_modules -x busload-runs |
    git update-index -z --add --remove --replace --stdin &&
    git write-tree
)

# Usage: copy_tree REPOSITORY TREE FOLDER
copy_tree() {
  local entry path commit
  mkdir -p "$3"
  rm -f "$work/copy.index"
  GIT_INDEX_FILE=$work/copy.index git -C "$1" read-tree "$2"
  GIT_INDEX_FILE=$work/copy.index git -C "$1" checkout-index --all --prefix="$3/"
  [ -f "$3/.gitmodules" ] || return 0
  git -C "$1" ls-tree -r -z "$2" | while IFS= read -r -d '' entry; do
    [ "${entry%% *}" = 160000 ] || continue
    path=${entry#*$'\t'}
    commit=${entry%%$'\t'*}
    commit=${commit##* }
    git -C "$1/$path" cat-file -e "$commit" 2> /dev/null ||
      refuse "The submodule $path lacks commit $commit. Check it out with its history."
    copy_tree "$1/$path" "$commit" "$3/$path"
  done
}

# Prints the ports of the old and the new build, and then those for their databases.
free_ports() {
  node -e '
    const servers = [1, 2, 3, 4].map(() => require("net").createServer().listen(0));
    console.log(servers.map((server) => server.address().port).join(" "));
    process.exit();'
}

# Usage: in_build old|new FUNCTION. It changes the folder and the environment, so only spawn calls it.
in_build() {
  local name own port=$1_port spare_port=$1_spare_port
  exec >> "$work/$1.log" 2>&1
  export BUILD=$1 SCRATCH=$work/$1.scratch
  [ -z "${!port:-}" ] || export PORT=${!port} URL=http://localhost:${!port} SPARE_PORT=${!spare_port}
  for name in $databases; do
    if [ "$1" = old ]; then own=OLD_$name; else own=NEW_$name; fi
    export "$name=${!own}"
  done
  mkdir -p "$SCRATCH"
  cd "$work/$1/$app"
  "$2"
}

# Usage: run_in_build old|new FUNCTION
run_in_build() {
  has_function "$2" || return 0
  spawn in_build "$1" "$2"
  wait_for_group
  [ "$status" = 0 ] || refuse_build "$1" "failed in $2, with code $status"
}

# Prints the processes that listen on a port.
listeners() {
  local inode
  if [ -r /proc/net/tcp ]; then
    awk -v port="$(printf ':%04X$' "$1")" '$4 == "0A" && $2 ~ port { print $10 }' /proc/net/tcp* |
      while read -r inode; do
        find /proc/[0-9]*/fd -lname "socket:\[$inode\]" 2> /dev/null | cut -d / -f 3 || true
      done
  else
    lsof -t -nP "-iTCP:$1" -sTCP:LISTEN
  fi
}

# Usage: holds_port GROUP PORT
holds_port() {
  local pid pids
  pids=$(listeners "$2")
  [ -n "$pids" ] || return 1
  for pid in $pids; do
    [ "$(ps -o pgid= -p "$pid" | tr -d ' ')" = "$1" ] || return 1
  done
}

# A proxy says 502 or more until the app behind it is ready.
answers() {
  local code
  code=$(curl --silent --noproxy '*' --max-time 5 --output /dev/null --write-out '%{http_code}' "http://localhost:$1/") || true
  [ "$code" -ge 200 ] && [ "$code" -lt 502 ]
}

# Usage: start_build old|new PORT. Leaves the build's group in $server.
start_build() {
  local deadline=$((SECONDS + start_seconds))
  say "Starting the $1 build on port $2"
  spawn in_build "$1" start_app
  server=$group
  until answers "$2"; do
    is_running "$server" || refuse_build "$1" 'ended before it answered'
    [ "$SECONDS" -lt "$deadline" ] || refuse_build "$1" "did not answer on \$PORT ($2) within $start_seconds s"
    sleep 0.2
  done
  if $check_port_owner && ! holds_port "$server" "$2"; then
    refuse_build "$1" "does not hold port $2: another server answers there, or the app left its process group"
  fi
  run_in_build "$1" prepare_app
}

# The config without its load, and without what names or starts another server. Its URL keeps its path and query.
# The file lies beside the config, since a config's paths are relative to its folder.
write_gate_config() {
  if [ -n "$config" ]; then echo "import own from './$config';"; else echo 'const own = {};'; fi
  cat << JS
const { load, browsers, repeat, server, probes, baseline, stored, broker, machines, split, ...config } = own;
const { pathname, search, hash } = new URL(own.url || 'http://localhost');
const scenarios = Object.entries(own.scenarios ?? {}).map(([name, { load, ...scenario }]) => [name, scenario]);
// An audit that takes no argument does not get the build's URL.
const audits = Object.entries(own.audit ?? {}).filter(([, read]) => read.length > 0);
const disruptions = own.disruptions?.filter(({ command }) => !command);
const isOfOtherServer = (metric) => {
  const name = /[{,]\s*name\s*:\s*(.*?)\s*[,}]/.exec(metric)?.[1];
  if (/^\s*audit\./.test(metric)) return name ? (name === 'visits' && own.stored) || own.audit?.[name]?.length === 0 : audits.length === 0;
  if (/^\s*(recovery\b|disruption\.)/.test(metric))
    return name ? name === 'command' : own.disruptions?.length > 0 && disruptions.length === 0;
  return /[{,]\s*probe\s*:(?!\s*app\s*[,}])/.test(metric);
};
const thresholds = Object.entries(own.thresholds ?? {}).filter(([metric]) => !isOfOtherServer(metric));
export default {
  ...config,
  url: 'http://localhost:$new_port' + pathname + search + hash,
  against: 'http://localhost:$old_port' + pathname + search + hash,
  scenarios: own.scenarios && Object.fromEntries(scenarios),
  audit: Object.fromEntries(audits),
  thresholds: Object.fromEntries(thresholds),
  disruptions,
};
JS
}

exit_code=2
groups=
work=
gate_config=
trap finish EXIT
trap 'exit_code=129; exit' HUP
trap 'exit_code=130; exit' INT
trap 'exit_code=143; exit' TERM

case ${1:-} in '' | -*) refuse "Usage: $0 TARGET_BRANCH [arguments for busload run]" ;; esac
target=$1
shift
unset CDPATH
cd "$(dirname "$0")/.."
out='busload-runs/gate'
# An earlier run's results must not stand for this one.
rm -rf "$out"

for program in git node curl ps; do
  command -v "$program" > /dev/null || refuse "$program is not installed."
done
check_arguments ${1+"$@"}
check_app
check_databases
root=$(git rev-parse --show-toplevel) || refuse 'This folder is not in a git repository.'
busload=$(node -p 'require("path").join(require.resolve("busload/package.json"), "../bin/busload.js")' 2> /dev/null) ||
  refuse "busload is not installed in $PWD. Make it a dev dependency, and install the packages."
node "$busload" --version > /dev/null || refuse 'busload does not start. It needs Node 20.19 or later.'
config=
for extension in cjs mjs js cts mts ts; do
  [ ! -f "busload.config.$extension" ] || config=busload.config.$extension
done
[ -n "$config" ] || [ $# -gt 0 ] || refuse 'There is no busload config. Start the app, and run: npx busload init URL'

work=$(mktemp -d "${TMPDIR:-/tmp}/load-gate.XXXXXX")
old_commit=$(find_old_commit "$target")
new_tree=$(snapshot_checkout)
say "Comparing this checkout (new) with $target at ${old_commit:0:10} (old)"
copy_tree "$root" "$old_commit" "$work/old"
copy_tree "$root" "$new_tree" "$work/new"
for build in new old; do
  [ -d "$work/$build/$app" ] || refuse "The $build build has no folder \"$app\", so there is nothing to compare."
  say "Building the $build build"
  run_in_build "$build" build_app
done

read -r old_port new_port old_spare_port new_spare_port <<< "$(free_ports)"
[ -n "$old_spare_port" ] && [ -n "$new_spare_port" ] || refuse 'No free ports were found.'
start_build old "$old_port"
old_server=$server
start_build new "$new_port"
new_server=$server

gate_config=.load-gate-$$.config.ts
write_gate_config > "$gate_config"
spawn node "$busload" run --config "$gate_config" ${load[@]+"${load[@]}"} "${length[@]}" \
  --out "$out" --junit "$out/junit.xml" ${1+"$@"}
wait_for_group

if ! is_running "$new_server"; then
  show_log new
  say 'The new build ended during the run.'
  [ "$status" != 0 ] || status=3
fi
if ! is_running "$old_server"; then
  show_log old
  say 'The old build ended during the run, so there is no verdict.'
  status=3
fi
exit_code=$status
