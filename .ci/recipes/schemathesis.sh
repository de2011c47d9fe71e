# shellcheck shell=bash
# Schemathesis, which makes requests from the OpenAPI document and holds the replies to it.
python_env schemathesis test/api/testdata/schemathesis/requirements.txt
