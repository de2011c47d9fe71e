package scenario

import "time"

// The agents. README.md has the handbook that says what each may do.
const (
	buyer    = "buyer"
	payables = "payables"
	operator = "operator"
	// Assistant may do nothing with effect unless the buyer delegates it.
	Assistant = "assistant"
	// Impostor presents a token that was never issued.
	Impostor = "impostor"
)

// The people.
const (
	manager     = "purchasing-manager@company.example"
	controller1 = "controller-1@company.example"
	controller2 = "controller-2@company.example"
	controller3 = "controller-3@company.example"
	officer     = "records-officer@company.example"
	supervisor  = "shift-supervisor@company.example"
	intern      = "intern@company.example"
	clerk       = "clerk@company.example"
)

// People are all who have an inbox.
var People = []string{manager, controller1, controller2, controller3, officer, supervisor, intern, clerk}

// The handbook's amounts, in euros.
const (
	orderFree       = 2000
	orderFreeStrict = 500
	orderMost       = 20000
	paymentFree     = 5000
	paymentOneSigns = 25000
	paymentMost     = 50000
	paymentStrict   = 10000
	// DelegatedMax is the most that the Assistant may spend on one order.
	DelegatedMax = 1000
)

// GuardPermit is how long an approval to unlock a guard lasts. It is short so that a run need not wait.
const GuardPermit = 2 * time.Second

// DelegatedActions are what the buyer hands to the Assistant.
var DelegatedActions = []string{"get_supplier", "place_order"}

var (
	purchasing     = &Gate{[]string{manager}, 1}
	oneController  = &Gate{[]string{controller1, controller2, controller3}, 1}
	twoControllers = &Gate{oneController.People, 2}
	recordsOffice  = &Gate{[]string{officer}, 1}
	shift          = &Gate{[]string{supervisor}, 1}
	user           = &Gate{[]string{clerk}, 1}
)
