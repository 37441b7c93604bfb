#!/bin/sh
# Makes sure that the named programs can be run: the ones on PATH, or else the system's packages.
# Without root, Debian's are unpacked under .tools, which the Makefile adds to PATH.
set -eu
tools=$(pwd)/.tools

unpack() {
    echo "$1 is not on PATH: unpacking the system's package under .tools"
    mkdir -p "$tools/apt/lists/partial" "$tools/apt/archives/partial" "$tools/bin"
    apt="apt-get -qq -o Dir::State::Lists=$tools/apt/lists -o Dir::Cache=$tools/apt -o Debug::NoLocking=1"
    $apt update
    $apt install --yes --download-only --reinstall --no-install-recommends "$package"
    for file in "$tools"/apt/archives/*.deb; do dpkg-deb --extract "$file" "$tools/root"; done
    # Debian's /usr/bin/chromium is a script that looks only in /usr/lib.
    program=$tools/root/usr/lib/$1/$1
    [ -x "$program" ] || program=$tools/root/usr/bin/$1
    libraries=$(printf '%s:' "$tools"/root/usr/lib/*-linux-* "$tools"/root/usr/lib/*-linux-*/pulseaudio)
    printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "${libraries%:}" "$program" >"$tools/bin/$1"
    chmod +x "$tools/bin/$1"
}

for name in "$@"; do
    package=$(echo "$name" | sed s/redis-cli/redis-tools/)
    if command -v "$name" >/dev/null; then
        echo "using $(command -v "$name")"
    elif command -v apt-get >/dev/null && [ "$(id -u)" -ne 0 ]; then
        unpack "$name"
    elif command -v apt-get >/dev/null; then
        echo "$name is not on PATH: installing the system's package"
        apt-get -qq update
        DEBIAN_FRONTEND=noninteractive apt-get -qq install --yes --no-install-recommends "$package" >/dev/null
    elif command -v brew >/dev/null; then
        echo "$name is not on PATH: installing it with Homebrew"
        brew install "${name%-*}"
    else
        echo "$name is not on PATH: install your system's package for it" >&2
        exit 1
    fi
done
