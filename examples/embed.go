// Package examples holds the example policies that the binary carries.
package examples

import _ "embed"

// RefundDesk is the refund desk's policy.yaml.
//
//go:embed refund-desk/policy.yaml
var RefundDesk string
