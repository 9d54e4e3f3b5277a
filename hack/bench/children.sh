#!/bin/sh
# Runs the benchmarks of apis/children, with fluxcd/pkg/ssa among the peers. That needs kubectl
# and kustomize, so it is added to a copy of go.mod. BENCH and ROUNDS are as for make bench.
set -eu
: "${KUBEBUILDER_ASSETS:?give a folder with kube-apiserver and etcd}"
cd "$(dirname "$0")/.."
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cp go.mod go.sum "$tmp"
echo '{"Replace": {"bench/flux_test.go": "bench/testdata/flux_test.go"}}' >"$tmp/overlay.json"
go get -modfile "$tmp/go.mod" github.com/fluxcd/pkg/ssa@v0.75.0
go test -modfile "$tmp/go.mod" -overlay "$tmp/overlay.json" -vet off -c -o "$tmp/bench.test" ./bench
for _ in $(seq "${ROUNDS:-3}"); do
	"$tmp/bench.test" -test.run '^$' -test.bench "${BENCH:-Children}" -test.benchtime 300ms >>"$tmp/results" ||
		{ tail -n 30 "$tmp/results"; exit 1; }
done
go run ./internal/ratios <"$tmp/results"
