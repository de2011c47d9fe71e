package witness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/runtime-os/runtimeos/internal/call"
	"github.com/runtime-os/runtimeos/internal/ledger"
)

const (
	answerWithin = 15 * time.Second
	maxAnswer    = 64 << 10
)

// errForked means that the witness has cosigned records that this ledger does not hold.
var errForked = errors.New("the store was restored from a backup or rewritten, or another store uses these keys; " +
	"find out which, and only then use a witness that has not seen this ledger")

// conflict is the size at which the witness last saw the ledger, where that is not the one sent.
type conflict int64

func (c conflict) Error() string {
	return fmt.Sprintf("it keeps being sent other checkpoints of this ledger, lately one of %d records", int64(c))
}

// addCheckpoint asks for a cosignature, and returns the signature lines of the answer.
func addCheckpoint(ctx context.Context, web *http.Client, base string, old int64, proof []ledger.Hash, checkpoint []byte) ([]byte, error) {
	body := fmt.Appendf(nil, "old %d\n", old)
	for _, h := range proof {
		body = fmt.Appendln(body, h)
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, base+"/add-checkpoint", bytes.NewReader(fmt.Appendf(body, "\n%s", checkpoint)))
	if err != nil {
		return nil, unreachable(err)
	}
	resp, err := web.Do(req)
	if err != nil {
		return nil, unreachable(err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return nil, unreachable(err)
	}
	text := strings.TrimSpace(string(answer))
	switch resp.StatusCode {
	case http.StatusOK:
		return answer, nil
	case http.StatusConflict:
		if size, err := strconv.ParseInt(text, 10, 64); err == nil && size >= 0 && size != old {
			return nil, conflict(size)
		}
		fallthrough // The same size, and so another root.
	case http.StatusUnprocessableEntity:
		return nil, fmt.Errorf("it refuses, since the first %d records are not those that it cosigned: %w", old, errForked)
	case http.StatusForbidden, http.StatusNotFound:
		return nil, fmt.Errorf("it answered %d, so it does not know this ledger's present key; check its url, and give its operator what `runtimeos ledger key` prints", resp.StatusCode)
	}
	return nil, fmt.Errorf("it answered %d: %q", resp.StatusCode, call.Shorten(text, 200))
}

// unreachable leaves out the address, which may hold a credential.
func unreachable(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("it cannot be reached: %w", err)
}
