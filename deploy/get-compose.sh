#!/usr/bin/env bash
# Puts Docker Compose in a folder: the one that Docker has, or else conda-forge's. It needs no root and no engine.
set -euo pipefail
mkdir -p "$1"
compose=$(cd "$1" && pwd)/docker-compose

if docker compose version >/dev/null 2>&1; then
	printf '#!/bin/sh\nexec docker compose "$@"\n' >"$compose"
	chmod +x "$compose"
	exit
fi
command -v micromamba >/dev/null || { echo "Docker Compose is required: install Docker's compose plugin, or micromamba to fetch it" >&2; exit 1; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
micromamba create --quiet --yes --prefix "$work/compose" --override-channels --channel conda-forge docker-compose
cp -L "$work/compose/bin/docker-compose" "$compose"
