package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// A log cannot show that its ingest has died, since an idle cluster adds nothing
// to it either. So ingest answers a request, which is stored nowhere and involves no one's clock.

const vouchTimeout = 2 * time.Second

// ErrNoIngest means that the facts in the log may be out of date, whatever it says of them.
var ErrNoIngest = errors.New("no ingest is keeping the facts up to date")

func (j *Journal) vouchSubject() string { return "replank." + j.cluster + ".ingest." + j.epoch }

// Vouch answers Vouched with what current says, until stop is called.
func (j *Journal) Vouch(current func() bool) (stop func(), err error) {
	requests, err := j.js.Conn().Subscribe(j.vouchSubject(), func(request *nats.Msg) {
		// NATS does not check reply subjects, and an answer must not land in the log.
		if strings.HasPrefix(request.Reply, nats.InboxPrefix) {
			_ = request.Respond([]byte(strconv.FormatBool(current()))) // the asker times out
		}
	})
	if err != nil {
		return nil, err
	}
	return func() { _ = requests.Unsubscribe() }, nil // it fails only if the connection is closed
}

// Vouched returns ErrNoIngest unless an ingest of this epoch answers now.
func (j *Journal) Vouched(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, vouchTimeout)
	defer cancel()
	answer, err := j.js.Conn().RequestWithContext(ctx, j.vouchSubject(), nil)
	switch {
	case errors.Is(err, nats.ErrNoResponders), err == nil && string(answer.Data) != "true":
		return ErrNoIngest
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w: none answered in %s", ErrNoIngest, vouchTimeout)
	}
	return err
}
