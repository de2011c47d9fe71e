package outbound

import (
	"crypto/tls"

	"github.com/runtime-os/runtimeos/internal/config"
)

// TLS reads an upstream's TLS files, for a protocol other than HTTP.
func TLS(files config.ClientTLS) (*tls.Config, error) { return (&transport{files: files}).load() }
