#!/usr/bin/env bash
# Generates code-generator's clients for Flagger into the folder $1, as the
# package hack/test/clients. $NILSAFE is the command.
set -euo pipefail
cd "$(dirname "$0")"
out=$1
pkg=github.com/nilsafe/nilsafe/hack/test/clients
api=github.com/nilsafe/nilsafe/apis/flagger/v1beta1

go tool applyconfiguration-gen --output-dir "$out/applyconfiguration" --output-pkg $pkg/applyconfiguration $api
"$NILSAFE" applyconfig "$out/applyconfiguration"
go tool client-gen --output-dir "$out" --output-pkg $pkg --clientset-name clientset --fake-clientset=false \
	--apply-configuration-package $pkg/applyconfiguration --input-base "${api%/*/*}" --input flagger/v1beta1
go tool lister-gen --output-dir "$out/listers" --output-pkg $pkg/listers $api
go tool informer-gen --output-dir "$out/informers" --output-pkg $pkg/informers --single-directory \
	--versioned-clientset-package $pkg/clientset --listers-package $pkg/listers $api
