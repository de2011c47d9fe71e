package event

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Sender is a system that signs its events as Standard Webhooks specifies.
type Sender struct {
	Key   []byte
	Types []string // names or globs
}

// Verify checks a request's signature, and returns the id and the time that it covers.
func (s Sender) Verify(header http.Header, body []byte) (id string, sent time.Time, err error) {
	verifier, err := standardwebhooks.NewWebhookRaw(s.Key)
	if err == nil {
		err = verifier.Verify(body, header)
	}
	switch {
	case err == nil:
		seconds, err := strconv.ParseInt(header.Get(standardwebhooks.HeaderWebhookTimestamp), 10, 64)
		return header.Get(standardwebhooks.HeaderWebhookID), time.Unix(seconds, 0), err
	case errors.Is(err, standardwebhooks.ErrRequiredHeaders), errors.Is(err, standardwebhooks.ErrInvalidHeaders):
		err = errors.New("it needs the headers webhook-id, webhook-timestamp (in Unix seconds) and webhook-signature")
	case errors.Is(err, standardwebhooks.ErrMessageTooOld), errors.Is(err, standardwebhooks.ErrMessageTooNew):
		err = errors.New("its webhook-timestamp is more than five minutes from the Runtime's time; sign each attempt afresh, and check both clocks")
	default:
		err = errors.New("no signature matches; check the secret, and that nothing changes the body on its way")
	}
	return "", time.Time{}, err
}
