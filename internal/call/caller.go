package call

// Role is what a token may do.
type Role string

// The roles.
const (
	RoleAgent    Role = "agent"
	RoleApp      Role = "app"
	RoleExecutor Role = "executor"
	RolePerson   Role = "person"
	RoleAuditor  Role = "auditor"
	RoleAdmin    Role = "admin"
	RoleSite     Role = "site"
	RolePeer     Role = "peer"
)

// Roles lists every role that a token can be issued with.
var Roles = []Role{RoleAgent, RoleApp, RoleExecutor, RolePerson, RoleAuditor, RoleAdmin, RoleSite, RolePeer}

// Caller is who presented a token.
type Caller struct {
	Token     string `json:"token"` // the token's id, never its secret
	Role      Role   `json:"role"`
	Name      string `json:"name"`                // the agent's or the person's id
	Principal string `json:"principal,omitempty"` // the person that an agent acts for
	Run       string `json:"run,omitempty"`       // set on a run's token, which cannot leave it
	OwnRuns   bool   `json:"own_runs,omitempty"`
	IssuedBy  string `json:"issued_by,omitempty"` // the id of the token that issued this one
	// Auth is how a person signed in: oidc, link or slack. It is empty for an issued token.
	Auth string `json:"auth,omitempty"`
	// Roles are those that the identity provider gave at sign-in.
	Roles []string `json:"roles,omitempty"`
}
