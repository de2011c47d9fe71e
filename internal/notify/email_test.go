package notify_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net"
	"net/http"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/config"
	"github.com/runtime-os/runtimeos/internal/lifecycle"
	"github.com/runtime-os/runtimeos/internal/notify"
	"github.com/runtime-os/runtimeos/internal/notify/email"
	"github.com/runtime-os/runtimeos/internal/runtimetest"
	"github.com/runtime-os/runtimeos/internal/view"
)

type letter struct {
	to, subject, text, html string
	header                  mail.Header
}

// relay is a real SMTP server, which requires a sign-in.
type relay struct {
	t       *testing.T
	config  config.Email
	letters chan letter
	refuse  sync.Map // the code that each address is refused with
}

func newRelay(t *testing.T) *relay {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r := &relay{t: t, letters: make(chan letter, 100), config: config.Email{
		Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port, Username: "desk", Password: "smtp-secret",
		From: mail.Address{Name: "Runtime OS", Address: "approvals@example.com"},
	}}
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &session{relay: r}, nil }))
	server.AllowInsecureAuth = true
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return r
}

// expect returns one letter for each address, in their order.
func (r *relay) expect(to ...string) []letter {
	r.t.Helper()
	letters := make([]letter, len(to))
	for range to {
		l := next(r.t, r.letters)
		i := slices.Index(to, l.to)
		if i < 0 || letters[i].to != "" {
			r.t.Fatalf("want letters to %v, got %q to %s", to, l.subject, l.to)
		}
		letters[i] = l
	}
	return letters
}

type session struct {
	*relay
	signedIn bool
	to       []string
}

func (s *session) Reset()                 { s.to = nil }
func (*session) Logout() error            { return nil }
func (*session) AuthMechanisms() []string { return []string{sasl.Plain} }

func (s *session) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		if s.signedIn = user == "desk" && password == "smtp-secret"; !s.signedIn {
			return smtp.ErrAuthFailed
		}
		return nil
	}), nil
}

func (s *session) Mail(string, *smtp.MailOptions) error {
	if !s.signedIn {
		return smtp.ErrAuthRequired
	}
	return nil
}

func (s *session) Rcpt(to string, _ *smtp.RcptOptions) error {
	if code, ok := s.refuse.Load(to); ok {
		return &smtp.SMTPError{Code: code.(int), Message: "not this one"}
	}
	s.to = append(s.to, to)
	return nil
}

func (s *session) Data(r io.Reader) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return err
	}
	m := must(mail.ReadMessage(bytes.NewReader(data)))
	_, parameters, _ := mime.ParseMediaType(m.Header.Get("Content-Type"))
	parts := multipart.NewReader(m.Body, parameters["boundary"])
	part := func() string { return strings.ReplaceAll(string(must(io.ReadAll(must(parts.NextPart())))), "\r", "") }
	subject := must(new(mime.WordDecoder).DecodeHeader(m.Header.Get("Subject")))
	s.letters <- letter{to: strings.Join(s.to, ","), subject: subject, text: part(), html: part(), header: m.Header}
	return nil
}

func TestEmailReachesThoseItConcerns(t *testing.T) {
	w, r := newWorld(t), newRelay(t)
	rt := w.Server().Runtime()
	who := must(rt.Authenticate(t.Context(), w.Person(manager).Token))
	must(rt.NameDeputy(t.Context(), who, lifecycle.DeputyRequest{Deputy: owner, Until: w.Now().Add(time.Hour)}))
	w.notify(email.New(r.config))

	d := w.refund("A-1")
	asked := r.expect(manager, owner)
	if l := asked[0]; l.subject != "Approval needed: Refund A-1 (640 USD)" || !strings.HasPrefix(l.text, "Refund A-1\n640 USD\n- Over 500, and the score is 0.8765.\n") {
		t.Errorf("got %q:\n%s", l.subject, l.text)
	}
	w.Person(manager).Reject(d.ID)
	ended := r.expect(owner)[0]
	if contains(t, ended.text, "Rejected by "+manager); ended.header.Get("In-Reply-To") != asked[1].header.Get("Message-ID") {
		t.Errorf("the end is not in the Ask's thread: %v", ended.header)
	}

	w.Advance(2 * time.Hour)
	w.refund("A-2")
	r.expect(manager)
	w.Advance(5 * time.Hour)
	contains(t, r.expect(finance, chief)[0].subject, "Escalated: Refund A-2")
	w.halt()
	contains(t, r.expect(owner, "oncall@example.com")[0].text, "It is looping.")
}

func TestATitleCannotAddAHeaderOrMarkup(t *testing.T) {
	w, r := newWorld(t), newRelay(t)
	w.notify(email.New(r.config))
	w.refund("x\r\nBcc: thief@example.com\r\n\r\n<script>\u202e" + strings.Repeat("long ", 100))
	l := r.expect(manager)[0]
	if l.header.Get("Bcc") != "" || !strings.HasSuffix(l.subject, "(640 USD)") {
		t.Errorf("got %v", l.header)
	}
	lacks(t, l.html, "<script>", "\u202e")
	lacks(t, l.subject+l.text, "\nBcc", "\u202e")
}

func TestA7NoLinkInANoticeVotes(t *testing.T) {
	w, r := newWorld(t), newRelay(t)
	w.notify(email.New(r.config))
	d := w.refund("A-1")
	l := r.expect(manager)[0]
	links := regexp.MustCompile(`https?://[^\s"<]+`).FindAllString(l.text+l.html, -1)
	if want := w.URL + "/decisions/" + d.ID; !slices.Equal(links, []string{want, want}) {
		t.Fatalf("got the links %v", links)
	}
	for _, method := range []string{http.MethodGet, http.MethodHead} {
		response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), method, links[0], nil)))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
	}
	if d = w.Admin.Decision(d.ID); d.Status != view.Pending || len(d.Gates[0].Votes) > 0 {
		t.Errorf("got %+v", d)
	}
}

func TestOneMailboxHoldsUpNoOther(t *testing.T) {
	w, r := newWorld(t), newRelay(t)
	r.refuse.Store(finance, 451)
	r.refuse.Store(manager, 550)
	w.notify(email.New(r.config))
	w.refund("A-1")
	w.agent.Propose("close", `{}`)
	r.expect(chief)
	r.refuse.Delete(finance)
	r.expect(finance)
	w.settle()
	contains(t, w.logged(), "will not be retried", fmt.Sprintf("mailbox=%.4x@example.com", sha256.Sum256([]byte(manager))))
	lacks(t, w.logged(), "smtp-secret")
}

func TestEmailGroupsABacklog(t *testing.T) {
	w, r := newWorld(t), newRelay(t)
	for i := range notify.Listed + 2 {
		w.refund(fmt.Sprint(i))
	}
	w.notify(email.New(r.config))
	l := r.expect(manager)[0]
	contains(t, l.subject, "22 calls wait for approval")
	contains(t, l.text, "Refund 19 (640 USD)", "And 2 more.")
	contains(t, l.html, "Refund 19 (640 USD)", "And 2 more.")
}

func TestEmailAsksOnlyThoseWhoCouldApprove(t *testing.T) {
	w, r := newWorld(t,
		"manager@example.com: {roles: [manager]}", "manager@example.com: {roles: [manager], amount_limit: {max: 600}}",
		"night-desk: {roles: [manager]}", "night@example.com: {roles: [manager], amount_limit: {max: 700}}",
		"{roles: [owner]}", "{roles: [manager]}",
	), newRelay(t)
	w.agent = w.Issue(runtimetest.Object{"role": "agent", "name": "support", "principal": owner})
	w.notify(email.New(r.config))
	w.refund("A-1")
	r.expect("night@example.com")
	if w.settle(); len(r.letters) > 0 {
		t.Fatalf("%s was asked too", (<-r.letters).to)
	}
	w.agent.Propose("refund", `{"order": "A-2", "amount": 900}`)
	r.expect(manager, "night@example.com", owner)
}

func TestEmailSaysThatACallWasEdited(t *testing.T) {
	w, r := newWorld(t, "night-desk", "night@example.com"), newRelay(t)
	w.notify(email.New(r.config))
	d := w.refund("A-1")
	r.expect(manager, "night@example.com")
	rt, args := w.Server().Runtime(), must(call.ParseArgs([]byte(`{"order": "A-1", "amount": 600}`)))
	who := must(rt.Authenticate(t.Context(), w.Person(manager).Token))
	must(rt.Vote(t.Context(), who, d.ID, lifecycle.Ballot{Approve: true, Args: &args}))
	l := r.expect("night@example.com")[0]
	contains(t, l.subject, "Edited: Refund A-1")
	contains(t, l.text, "Edited by "+manager, w.URL+"/decisions/"+w.Admin.Decision(d.ID).ReplacedBy)
}
