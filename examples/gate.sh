#!/bin/sh
# Train a config, and pass only if the model is really better than the best simple baseline and, when a
# reference run is named, not significantly worse than that.
#
#     gate.sh CONFIG [REFERENCE_RUN]
#
# Prints the scores as Markdown. Exit status: 0 passed, 3 a gate failed, 1 or 2 something broke.
set -eu

run=$(forecast train "$1")
forecast evaluate "$run" --markdown --require "verdict == better" ${2:+--against "$2"}
