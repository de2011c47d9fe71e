package edge

import (
	"encoding/json"
	"sync"
	"time"
)

// slowest is the longest exchange that sets a clock which is already sure of itself.
const slowest = 5 * time.Second

// Grace returns the silence after which a site that reports so often counts as cut off.
func Grace(every time.Duration) time.Duration { return max(3*every, 2*time.Second) }

// Machine is what a site's computer knows of time.
type Machine struct {
	// Boot names the span over which readings of Uptime can be compared.
	Boot   string
	Uptime func() time.Duration
	Wall   func() time.Time
}

// Clock is a site's time: the centre's, as last heard, plus the machine's uptime since.
// Setting the machine's clock does not move it. It is safe for concurrent use.
type Clock struct {
	machine Machine
	grace   time.Duration

	mu sync.Mutex
	at mark
}

// mark ties the centre's time to the machine's, and outlasts the process.
type mark struct {
	Time   time.Time     `json:"time"`
	Boot   string        `json:"boot"`
	Uptime time.Duration `json:"uptime"`
	Wall   time.Time     `json:"wall"`
	Heard  time.Time     `json:"heard,omitzero"`
	// Sure is false where time may have passed unmeasured since the centre was heard.
	Sure bool `json:"sure"`
}

// ClockOptions are what a Clock starts from.
type ClockOptions struct {
	Machine Machine
	Mark    string    // what Mark last returned, or ""
	Floor   time.Time // of the ledger's last record
	// Grace is how long a silence must be to count as being cut off.
	Grace time.Duration
	// TrustWall takes the machine's word for how long it was off.
	TrustWall bool
}

// NewClock goes on from a mark. After a reboot, or with no mark, it is not sure of the time.
func NewClock(o ClockOptions) *Clock {
	c := &Clock{machine: o.Machine, grace: o.Grace}
	var was mark
	if json.Unmarshal([]byte(o.Mark), &was) != nil {
		was = mark{}
	}
	uptime, wall := o.Machine.Uptime(), o.Machine.Wall()
	if was.Boot == o.Machine.Boot && was.Uptime <= uptime {
		c.at = was
		return c
	}
	c.at = mark{Time: was.Time, Boot: o.Machine.Boot, Uptime: uptime, Heard: was.Heard}
	if off := wall.Sub(was.Wall); o.TrustWall && was.Sure && off >= 0 {
		c.at.Time = was.Time.Add(off)
		c.at.Sure = !c.at.Time.Before(o.Floor)
	}
	if c.at.Time.Before(o.Floor) {
		c.at.Time = o.Floor
	}
	return c
}

// Now returns the site's time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now()
}

func (c *Clock) now() time.Time { return c.at.Time.Add(c.machine.Uptime() - c.at.Uptime) }

// Uptime returns a reading to give to Hear.
func (c *Clock) Uptime() time.Duration { return c.machine.Uptime() }

// Hear sets the clock by the centre's answer to a report that was sent at an uptime. The
// answer counts as given at that moment, so that a delay can only shorten a lease.
func (c *Clock) Hear(centre time.Time, sent time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.at.Sure || c.machine.Uptime()-sent <= slowest {
		c.at.Time, c.at.Uptime, c.at.Sure = centre, sent, true
	}
}

// Touch notes that the site is up to date with the centre.
func (c *Clock) Touch() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.at.Heard = c.now()
}

// Contact is where a site stands with the centre.
type Contact struct {
	Heard   time.Time
	Offline time.Duration // zero within the grace; the least that it can be if not Sure
	Sure    bool
}

// Contact says when the centre was last heard.
func (c *Clock) Contact() Contact {
	c.mu.Lock()
	defer c.mu.Unlock()
	contact := Contact{Heard: c.at.Heard, Sure: c.at.Sure}
	if silence := c.now().Sub(c.at.Heard); silence > c.grace || !c.at.Sure {
		contact.Offline = max(silence, c.grace).Truncate(time.Millisecond)
	}
	return contact
}

// Mark returns what NewClock needs to go on from here.
func (c *Clock) Mark() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.at
	m.Uptime, m.Wall = c.machine.Uptime(), c.machine.Wall().UTC()
	m.Time = c.at.Time.Add(m.Uptime - c.at.Uptime)
	text, _ := json.Marshal(m) // It fails only after the year 9999, and no mark is the safe one.
	return string(text)
}
