# shellcheck shell=bash
# A real model server, and a small model for it.
conda llama 'llama.cpp=9222=cpu*'
python_env llama test/models/testdata/llama-requirements.txt
# shellcheck disable=SC2154 # .ci/install sets cache.
once llama-model "$(cksum <test/models/testdata/convert.py)" env HF_HUB_DISABLE_TELEMETRY=1 \
	"$cache/python/llama/bin/python" test/models/testdata/convert.py "$cache/smollm2.gguf"
