package identity

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/runtime-os/runtimeos/internal/lifecycle"
)

// The Runtime is the authorisation server of its own /mcp.
const (
	// AuthorizePath is the consent page, which the console draws.
	AuthorizePath = "/oauth/authorize"
	registerPath  = "/oauth/register"
	tokenPath     = "/oauth/token" //nolint:gosec // A path.
	revokePath    = "/oauth/revoke"
	resourcePath  = "/.well-known/oauth-protected-resource"

	maxOAuthBody = 32 << 10
)

var (
	grantTypes = []string{"authorization_code", "refresh_token"}
	// resourcePaths are the ways in which clients name this Runtime as a resource.
	resourcePaths = []string{"/mcp", "/mcp/", "", "/"}
)

// oauthError is a refusal in OAuth's words.
type oauthError struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *oauthError) Error() string { return e.Description }

func (id *Identity) mountOAuth(mux *http.ServeMux) {
	for route, serve := range map[string]func(*http.Request) (any, error){
		"GET " + resourcePath:                         id.resourceMetadata,
		"GET " + resourcePath + "/mcp":                id.resourceMetadata,
		"GET " + resourcePath + "/mcp/{$}":            id.resourceMetadata,
		"GET /.well-known/oauth-authorization-server": id.serverMetadata,
		"POST " + registerPath:                        id.register,
		"POST " + tokenPath:                           id.token,
		"POST " + revokePath:                          id.revoke,
	} {
		_, path, _ := strings.Cut(route, " ")
		mux.Handle(route, guarded(id.forClient(serve)))
		mux.HandleFunc("OPTIONS "+path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Mcp-Protocol-Version")
			w.WriteHeader(http.StatusNoContent)
		})
	}
}

// forClient serves JSON to a program. It reads no cookie, so any site may call it.
func (id *Identity) forClient(serve func(*http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxOAuthBody)
		status := http.StatusOK
		reply, err := serve(r)
		if refusal, ok := errors.AsType[*oauthError](err); ok {
			reply, status = refusal, http.StatusBadRequest
		} else if isRefusal(err, lifecycle.CodeUnauthorized) {
			reply, status = oauthError{"invalid_grant", id.explain(r, err).Detail}, http.StatusBadRequest
		} else if err != nil {
			reply, status = oauthError{"temporarily_unavailable", id.explain(r, err).Detail}, http.StatusServiceUnavailable
		} else if r.URL.Path == registerPath {
			status = http.StatusCreated
		}
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(reply)
	})
}

func (id *Identity) resourceMetadata(r *http.Request) (any, error) {
	return map[string]any{
		"resource":                 id.Site(r) + strings.TrimPrefix(r.URL.Path, resourcePath),
		"resource_name":            "Runtime OS",
		"authorization_servers":    []string{id.Site(r)},
		"bearer_methods_supported": []string{"header"},
	}, nil
}

func (id *Identity) serverMetadata(r *http.Request) (any, error) {
	site := id.Site(r)
	return map[string]any{
		"issuer":                                         site,
		"authorization_endpoint":                         site + AuthorizePath,
		"token_endpoint":                                 site + tokenPath,
		"registration_endpoint":                          site + registerPath,
		"revocation_endpoint":                            site + revokePath,
		"response_types_supported":                       []string{"code"},
		"response_modes_supported":                       []string{"query"},
		"grant_types_supported":                          grantTypes,
		"code_challenge_methods_supported":               []string{"S256"},
		"token_endpoint_auth_methods_supported":          []string{"none"},
		"revocation_endpoint_auth_methods_supported":     []string{"none"},
		"authorization_response_iss_parameter_supported": true,
	}, nil
}

// isOurs reports whether every resource indicator names this Runtime. Older clients send none.
func (id *Identity) isOurs(resources []string) bool {
	return !slices.ContainsFunc(resources, func(resource string) bool {
		u, err := url.Parse(resource)
		if err != nil || u.User != nil || u.Fragment != "" || u.Scheme != id.base.Scheme || portOf(u) != portOf(id.base) && !isLoopback(id.base) {
			return true
		}
		// On loopback the Runtime has several names, and a tunnel gives it another port.
		sameHost := strings.EqualFold(u.Hostname(), id.base.Hostname()) || isLoopback(u) && isLoopback(id.base)
		return !sameHost || !slices.Contains(resourcePaths, strings.TrimPrefix(u.Path, id.base.Path))
	})
}

func portOf(u *url.URL) string {
	if port := u.Port(); port != "" {
		return port
	}
	return map[string]string{"http": "80", "https": "443"}[u.Scheme]
}

// repeated returns the name of a parameter that is given twice, which two readers could take differently.
func repeated(values url.Values) (string, bool) {
	for _, name := range []string{"client_id", "redirect_uri", "response_type", "state", "code_challenge", "code_challenge_method", "grant_type", "code", "code_verifier", "refresh_token"} {
		if len(values[name]) > 1 {
			return name, true
		}
	}
	return "", false
}
