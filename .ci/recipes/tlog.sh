# shellcheck shell=bash
# Programs that we did not write, which must accept the ledger: a checker of tiles, and a witness.
go_program github.com/transparency-dev/tessera/cmd/fsck@v1.0.4
go_program filippo.io/torchwood/cmd/litewitness@v0.6.1
go_program filippo.io/torchwood/cmd/witnessctl@v0.6.1
