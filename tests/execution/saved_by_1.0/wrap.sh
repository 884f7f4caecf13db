#!/bin/sh
"${0%/*}"/bin/solver.x > "$1"
