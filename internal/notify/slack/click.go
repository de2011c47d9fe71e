package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/notify"
	"github.com/runtime-os/runtimeos/internal/sleep"
)

// Route is the pattern of the app's Request URL.
const Route = "POST /slack/interactions"

const (
	maxPayload = 1 << 20
	// clickTime bounds the work of one click, and so the session that it votes with.
	clickTime = time.Minute
	replyTime = 10 * time.Second
)

// click is what is read of a block_actions payload. Its response_url is not:
// nothing is ever sent to an address that a request supplies.
type click struct {
	Type    string
	User    struct{ ID string }
	Channel struct{ ID string }
	Actions []struct {
		ID    string `json:"action_id"`
		Value string
	}
}

// ServeHTTP takes a click that Slack signed in the last five minutes. Slack wants
// its answer within three seconds, so the vote is cast afterwards.
func (c *Channel) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxPayload))
	if err != nil {
		http.Error(w, "The request is too large, or was cut off.", http.StatusRequestEntityTooLarge)
		return
	}
	if !c.signed(r.Header, body) {
		http.Error(w, "The request has no fresh signature by Slack. Check notify.slack.signing_secret, and this server's clock.", http.StatusUnauthorized)
		return
	}
	var k click
	form, err := url.ParseQuery(string(body))
	if err != nil || json.Unmarshal([]byte(form.Get("payload")), &k) != nil {
		http.Error(w, "The request must be a form whose payload is JSON.", http.StatusBadRequest)
		return
	}
	// Slack also reports clicks on links, which need only the answer.
	if k.Type == "block_actions" && len(k.Actions) == 1 && (k.Actions[0].ID == approveAction || k.Actions[0].ID == rejectAction) {
		ctx := context.WithoutCancel(r.Context())
		c.clicks.Go(func() { c.handle(ctx, k) })
	}
}

// Wait returns when the clicks that were answered have been handled, or ctx ends.
// Call it once no more requests can arrive.
func (c *Channel) Wait(ctx context.Context) {
	done := make(chan struct{})
	go func() {
		c.clicks.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

func (c *Channel) signed(header http.Header, body []byte) bool {
	verifier, err := slack.NewSecretsVerifier(header, c.options.Config.SigningSecret)
	if err == nil {
		_, err = verifier.Write(body)
	}
	return err == nil && verifier.Ensure() == nil
}

// handle votes, and tells the clicker alone if that fails. A vote that counts shows in the message.
func (c *Channel) handle(ctx context.Context, k click) {
	voting, cancel := context.WithTimeout(ctx, clickTime)
	defer cancel()
	err := c.vote(voting, k)
	if err == nil {
		return
	}
	text := "Your vote could not be taken. Try again, or vote in the console."
	if refusal, ok := errors.AsType[*lifecycle.Refusal](err); ok {
		text = "Your vote was not counted: " + refusal.Message
	} else {
		c.options.Log.Warn("a vote from Slack could not be taken", "error", err)
	}
	replying, cancel := context.WithTimeout(ctx, replyTime)
	defer cancel()
	err = patiently(replying, func() error {
		_, err := c.api.PostEphemeralContext(replying, k.Channel.ID, k.User.ID, inert(notify.Clip(text, maxSection))...)
		return err
	})
	if err != nil {
		c.options.Log.Warn("someone could not be told in Slack that their vote did not count", "error", err)
	}
}

func refuse(why string) error {
	return &lifecycle.Refusal{Code: lifecycle.CodeForbidden, Message: why}
}

func (c *Channel) vote(ctx context.Context, k click) error {
	decision, shown, _ := strings.Cut(k.Actions[0].Value, " ")
	if shown == "" {
		return refuse("this button does not say what you were shown. Vote in the console.")
	}
	person, err := c.person(ctx, k.User.ID)
	if err != nil {
		return err
	}
	rt := c.options.Runtime
	session, err := rt.SignIn(ctx, lifecycle.Identity{Role: call.RolePerson, Name: person, Auth: "slack", TTL: clickTime})
	if err != nil {
		return err
	}
	who, err := rt.Authenticate(ctx, session.Token)
	if err != nil {
		return err
	}
	_, err = rt.Vote(ctx, who, decision, lifecycle.Ballot{Approve: k.Actions[0].ID == approveAction, Shown: shown})
	return err
}

// person returns who a Slack user is: the address of a full member of the app's own workspace.
func (c *Channel) person(ctx context.Context, id string) (string, error) {
	team, err := c.workspace(ctx)
	if err != nil {
		return "", fmt.Errorf("auth.test: %w", err)
	}
	var user *slack.User
	err = patiently(ctx, func() (err error) {
		user, err = c.api.GetUserInfoContext(ctx, id)
		return err
	})
	switch {
	case err != nil:
		return "", fmt.Errorf("users.info: %w", err)
	case user.TeamID != team || user.IsStranger:
		return "", refuse("your account belongs to another workspace. Vote in the console.")
	case user.IsBot || user.IsAppUser || user.Deleted || user.IsRestricted || user.IsUltraRestricted:
		return "", refuse("only full members of the workspace can vote here. Vote in the console.")
	case user.Profile.Email == "":
		return "", refuse("Slack did not give your e-mail address. An admin must give the app the scope users:read.email.")
	}
	address, people := user.Profile.Email, c.options.Policy().People
	if people[address] != nil {
		return address, nil
	}
	// Letter case is ignored only in ASCII, where no other letter folds to look like one.
	for id := range people {
		if len(id) == len(address) && strings.EqualFold(id, address) {
			return id, nil
		}
	}
	return address, nil
}

func (c *Channel) workspace(ctx context.Context) (string, error) {
	if team := c.team.Load(); team != nil {
		return *team, nil
	}
	var self *slack.AuthTestResponse
	err := patiently(ctx, func() (err error) {
		self, err = c.api.AuthTestContext(ctx)
		return err
	})
	if err != nil {
		return "", err
	}
	c.team.Store(&self.TeamID)
	return self.TeamID, nil
}

// patiently repeats a call that Slack rate-limits, for as long as ctx allows.
func patiently(ctx context.Context, try func() error) error {
	for {
		err := classify(try())
		throttled, ok := errors.AsType[notify.Throttled](err)
		if !ok {
			return err
		}
		if !sleep.For(ctx, max(throttled.Wait, time.Second)) {
			return err
		}
	}
}
