# shellcheck shell=bash
# Finds breaking changes in the OpenAPI document and the file schemas.
go_program github.com/oasdiff/oasdiff@v1.39.0
