# shellcheck shell=bash
# SciPy, which the statistics of evals are compared with.
python_env scipy internal/eval/stats/testdata/requirements.txt
