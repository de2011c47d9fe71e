package outbound

import (
	"net/http"
	"slices"
)

// HeaderPermit carries a redeemed permit, which a service can check against the Runtime's keys.
const HeaderPermit = "Runtimeos-Permit"

// 409 is not among these, since it may tell of an equal request that was carried out.
var refusals = []int{307, 308, 400, 401, 402, 403, 404, 405, 406, 407, 410, 411, 412, 413, 414, 415, 416, 417, 421, 422, 423, 426, 428, 429, 431, 451}

// Refused reports whether an HTTP status says that a request was not carried out.
func Refused(status int) bool { return slices.Contains(refusals, status) }

// TurnedDown reports whether a status is a server's own word that the request was at fault.
// Proxies send 408 and 499 when they give up on a request that they have passed on.
func TurnedDown(status int) bool {
	return status/100 == 4 && status != http.StatusRequestTimeout && status != 499
}
