# shellcheck shell=bash
debian bubblewrap
