#!/bin/sh
# Puts libpfm4's event tables where tests/catalogue.rs looks for them. Debian builds the library with
# only its own architecture's tables, so they come from the source package. Needs apt but not root.
set -eu

tables="${XDG_CACHE_HOME:-$HOME/.cache}/pmutop/libpfm4"
[ ! -d "$tables" ] || exit 0
mkdir -p "${tables%/*}"
work=$(mktemp -d "$tables.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"

# A private apt state, with this machine's archive as a source of source packages.
mkdir -p lists/partial events
# shellcheck disable=SC2016 # apt expands these.
apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Identifier: Packages' 'Origin: Debian' |
    sort -u >sources.list
if [ ! -s sources.list ]; then
    echo "apt knows no Debian archive: run apt-get update, or copy libpfm4's lib/events to $tables" >&2
    exit 1
fi
set -- -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=- \
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work"
apt-get "$@" update
apt-get "$@" source --download-only libpfm4
tar -xf libpfm4_*.orig.tar.gz -C events --strip-components=3 --wildcards '*/lib/events/arm_*' '*/lib/events/mips_*'
mv events "$tables"
