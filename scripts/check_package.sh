#!/bin/sh
# Installs each argument (a wheel, an sdist or a git URL) in a clean environment outside the
# checkout, and runs it there as a user would.
set -eu
python=$(pwd)/.venv/bin/python

for package in "$@"; do
    folder=$(mktemp -d)
    trap 'rm -rf "$folder"' EXIT
    "$python" -m venv "$folder/venv"
    "$folder/venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "$package"
    (
        cd "$folder"
        unset VIRTUAL_ENV PYTHONPATH
        venv/bin/crossbook demo --seconds 3 >demo.txt
        grep -qi simulated demo.txt
        printf 'action,order_id,side,price,quantity\nlimit,1,sell,101,5\nlimit,2,buy,102,3\n' >orders.csv
        venv/bin/crossbook match orders.csv | grep -q '^1,2,101,3'
        for name in orderbook.proto market_data.proto main.js openapi.yaml py.typed; do
            find venv -path '*/crossbook/*' -name "$name" | grep -q .
        done
    )
    rm -rf "$folder"
    echo "installed and ran $package"
done
