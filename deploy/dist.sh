#!/usr/bin/env bash
# Fills dist/ with an archive for each platform, the Python wheel and their checksums. `make dist` runs it.
set -euo pipefail
shopt -s nullglob
cd "$(dirname "$0")/.."
umask 022

version=${1:?usage: dist.sh VERSION OS/ARCH...}
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir "$work/dist"
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
# Without cgo the program needs no cross-compiler, and no particular release of the C library.
export SOURCE_DATE_EPOCH CGO_ENABLED=0 GOWORK=off

for platform in "$@"; do
	os=${platform%/*} arch=${platform#*/}
	name=truefill-${version//\//-}-$os-$arch
	root=$work/$name
	echo "Building $name"
	mkdir -p "$root/completions"
	GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.version=$version" -o "$root/truefill" ./cmd/truefill
	bin/truefill completion bash >"$root/completions/truefill.bash"
	bin/truefill completion zsh >"$root/completions/_truefill"
	bin/truefill completion fish >"$root/completions/truefill.fish"

	# Paths are kept, so that the manual's links and commands work as in a clone.
	files=(README.md CHANGELOG.md LICEN[CS]E* docs proto/truefill clients/python/README.md clients/python/examples/*.py
		deploy/alerts.yml deploy/dashboard.json)
	[ "$os" != linux ] || files+=(deploy/systemd)
	cp -R --parents "${files[@]}" "$root"

	# The libraries in the program ask that their notices go with it.
	GOOS=$os GOARCH=$arch go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/truefill |
		sort -u | while read -r module dir; do
		for notice in "$dir"/{LICEN[CS]E,Licen[cs]e,COPYING,NOTICE}*; do
			[ ! -f "$notice" ] || { printf '\n==== %s: %s ====\n\n' "$module" "${notice##*/}" && cat "$notice"; }
		done
	done >"$root/THIRD-PARTY-NOTICES.txt"

	tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w,a+rX --mtime="@$SOURCE_DATE_EPOCH" \
		-czf "$work/dist/$name.tar.gz" "$name"
done

"${PYTHON:-python3}" -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$work/dist" ./clients/python
(cd "$work/dist" && sha256sum -- *.tar.gz *.whl >SHA256SUMS)
mv "$work/dist" dist
ls dist
