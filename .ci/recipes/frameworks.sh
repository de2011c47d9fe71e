# shellcheck shell=bash
# The agent frameworks that examples/frameworks has recipes for.
python_env frameworks examples/frameworks/requirements.txt
