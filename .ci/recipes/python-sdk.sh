# shellcheck shell=bash
# The agent frameworks that the Python SDK has adapters for, with pytest, mypy and ruff.
python_env python-sdk sdk/python/requirements-dev.txt
