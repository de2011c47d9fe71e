# shellcheck shell=bash
debian iproute2
