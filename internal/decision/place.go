package decision

import (
	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/policy"
)

// Place is what leases say of where a call is decided. It is zero where there are no sites.
type Place struct {
	// Site and Lease are empty at the centre.
	Site  string `json:"site,omitempty"`
	Lease string `json:"lease,omitempty"`
	// Barred says why the call is another's to decide.
	Barred string `json:"barred,omitempty"`
}

// SetPlace says where the call is decided. It belongs before Finish.
func (d *Draft) SetPlace(p Place) { d.place = p }

func (d *Draft) placed() Place {
	if d.past != nil {
		return d.past.Place
	}
	return d.place
}

func (j *judgement) checkPlace() {
	if place := j.d.placed(); place.Barred != "" {
		j.stop(CodeBoundary, "", say("%s", place.Barred))
		j.close(Check{Kind: KindBoundary, Name: "sites"})
	}
}

// left returns what this Runtime may spend of a limit's maximum.
func (u Usage) left(most call.Decimal) call.Decimal {
	if u.Aside == nil {
		return most
	}
	if left := most.Sub(*u.Aside); left.Sign() > 0 {
		return left
	}
	return call.Decimal{}
}

func (j *judgement) sayOver(l *policy.Limit, most call.Decimal, u Usage) Text {
	id, window := quote(l.ID), during(l.Window)
	switch {
	case u.Aside == nil:
		return say("This call would go over the limit %s of %s %s.", id, j.allowance(l, most), window)
	case j.d.placed().Site != "":
		return say("This call would go over this site's share of the limit %s, which is %s %s.", id, j.allowance(l, u.left(most)), window)
	}
	return say("This call would go over the limit %s of %s %s, less what is set aside for sites.", id, j.allowance(l, most), window)
}
