# shellcheck shell=bash
# The official OpenAI and Anthropic SDKs.
python_env models test/models/testdata/requirements.txt
