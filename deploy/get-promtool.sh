#!/usr/bin/env bash
# Puts promtool in a folder: the one on the PATH or, on Debian and Ubuntu, the one in their package. It needs no root.
set -euo pipefail
mkdir -p "$1"
tools=$(cd "$1" && pwd)

if found=$(command -v promtool); then
	cp "$found" "$tools/promtool"
	exit
fi
command -v apt-get >/dev/null || { echo "promtool is required: install Prometheus, which includes it" >&2; exit 1; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial
apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
# Newer releases have split it from the server's package.
"${apt[@]}" download promtool 2>/dev/null || "${apt[@]}" download prometheus
dpkg-deb --fsys-tarfile ./*.deb | tar -x ./usr/bin/promtool
mv usr/bin/promtool "$tools/promtool"
