package view

// Peer is a decision in another organisation's ledger, as that Runtime proved it.
type Peer struct {
	Origin   string `json:"origin" doc:"The name of its ledger."`
	Decision string `json:"decision,omitempty" doc:"Absent if it fetched a fact, or if the call never reached it."`
	Verdict  string `json:"verdict,omitempty" enum:"act,ask,stop"`
	Status   Status `json:"status,omitempty" enum:"pending,permitted,used,stopped,rejected,expired,cancelled"`
}
