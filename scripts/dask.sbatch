#!/usr/bin/env bash
# One vocevt command on a Dask cluster with a worker for each task. With vocevt, dask and openssl on the PATH:
#
#     sbatch --ntasks=32 scripts/dask.sbatch run my.yaml
#
# Whoever can connect to a Dask cluster can run code as you. So this one speaks only TLS, with a key that is made for
# this job and that only you can read, and it serves no web pages. The working directory must be on a shared disk.
#SBATCH --job-name=vocevt-dask
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=1
#SBATCH --mem-per-cpu=2G
#SBATCH --time=2:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

private=$(mktemp -d "$PWD/.vocevt-dask-XXXXXX")
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$private"' EXIT
openssl req -x509 -newkey rsa:3072 -nodes -days 30 -subj /CN=vocevt \
    -keyout "$private/key.pem" -out "$private/cert.pem" 2>/dev/null
cat >"$private/dask.yaml" <<YAML
distributed:
  comm:
    require-encryption: true
    tls:
      ca-file: &cert "$private/cert.pem"
      scheduler: &identity {key: "$private/key.pem", cert: *cert}
      worker: *identity
      client: *identity
  scheduler: {http: {routes: []}}
  worker: {http: {routes: []}}
YAML
export DASK_CONFIG="$private/dask.yaml"

# Set VOCEVT_INTERFACE to the network that the nodes share, such as ib0, if it is not the default one.
network=(--protocol tls --no-dashboard --dashboard-address 127.0.0.1:0)
network+=(${VOCEVT_INTERFACE:+--interface "$VOCEVT_INTERFACE"})
log="slurm-$SLURM_JOB_ID-dask.log"
dask scheduler --port 0 --scheduler-file "$private/scheduler.json" "${network[@]}" >>"$log" 2>&1 &
scheduler=$!
until [ -s "$private/scheduler.json" ]; do
    kill -0 "$scheduler"
    sleep 0.5
done
# Dask counts the pages of mapped features as a worker's own memory, so SLURM alone enforces the limit.
srun dask worker --scheduler-file "$private/scheduler.json" --nthreads 1 --memory-limit 0 \
    --local-directory "$private" "${network[@]}" >>"$log" 2>&1 &

vocevt "$@" --scheduler "$(grep -o 'tls://[^"]*' "$private/scheduler.json" | head -n 1)"
