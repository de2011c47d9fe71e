package doctor

import (
	"fmt"
	"time"
)

// Clocks that differ by slightSkew are worth a word. At badSkew, permits and
// deadlines, which last minutes, are visibly wrong.
const (
	slightSkew = 2 * time.Second
	badSkew    = 30 * time.Second
)

const syncClocks = "Turn on time synchronisation on each machine, as with `timedatectl set-ntp true`."

func (e *exam) checkLedgerTime(last time.Time) {
	ahead := time.Until(last)
	if ahead <= slightSkew {
		e.ok("clock", "It is not behind the ledger's last record.")
		return
	}
	e.add("clock", gravity(ahead),
		fmt.Sprintf("It is %s behind the ledger's last record. The ledger's time never goes back, so until the clock catches up no permit expires and no window ends.", ahead.Round(time.Second)),
		syncClocks+" If this clock is right, one that wrote the ledger was ahead.")
}

// compareClock takes another machine's time, which it read between from and to here.
func (e *exam) compareClock(whose string, theirs, from, to time.Time) {
	skew, side := theirs.Sub(to), "behind"
	if skew < 0 {
		skew, side = from.Sub(theirs), "ahead of"
	}
	if skew <= slightSkew {
		e.ok("clock", "It agrees with %s's.", whose)
		return
	}
	e.add("clock", gravity(skew), fmt.Sprintf("It is %s %s %s's.", skew.Round(time.Second), side, whose), syncClocks)
}

func gravity(skew time.Duration) Status {
	if skew >= badSkew {
		return Fail
	}
	return Warn
}
