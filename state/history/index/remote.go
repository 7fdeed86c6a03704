package index

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/replank/replank/events"
	"github.com/replank/replank/state/history"
)

const (
	// pageEntries and requestKeys keep messages well under the 1 MiB that NATS allows by default.
	pageEntries = 1000
	requestKeys = 2000
	// requestTimeout bounds one page, and lagWait the wait for an index that is behind the log.
	requestTimeout = 10 * time.Second
	lagWait        = time.Second
	lagPoll        = 20 * time.Millisecond
)

func subject(cluster string) string { return "replank." + cluster + ".history" }

type request struct {
	Keys []history.Key `json:"keys"`
	// Seq and Order are those of the first entry wanted.
	Seq   events.Seq `json:"seq"`
	Order int        `json:"order"`
}

type reply struct {
	Head    head            `json:"head"`
	Entries []history.Entry `json:"entries"`
	More    bool            `json:"more,omitzero"`
	Error   string          `json:"error,omitempty"`
}

func (s *Store) serve(ctx context.Context, conn *nats.Conn, cluster string) error {
	requests, err := conn.QueueSubscribeSync(subject(cluster), "history")
	if err != nil {
		return err
	}
	defer func() { _ = requests.Unsubscribe() }() // it fails only if the connection is closed
	for {
		message, err := requests.NextMsgWithContext(ctx)
		if err != nil {
			return err
		}
		// NATS does not check reply subjects, and an answer must not land in the log.
		if strings.HasPrefix(message.Reply, nats.InboxPrefix) {
			_ = message.Respond(s.answer(ctx, message.Data, int(conn.MaxPayload()))) // the asker times out
		}
	}
}

func (s *Store) answer(ctx context.Context, question []byte, maxBytes int) []byte {
	var q request
	r := reply{Head: *s.head.Load()}
	err := json.Unmarshal(question, &q)
	if err == nil {
		r.Entries, err = s.find(ctx, q.Keys, placeOf(q.Seq, q.Order), pageEntries)
	}
	if r.More = len(r.Entries) == pageEntries; err != nil {
		r.Error = err.Error()
	}
	for {
		text, _ := json.Marshal(r, stored) // it holds only what has been decoded
		if len(text) <= maxBytes || len(r.Entries) <= 1 {
			return text
		}
		r.Entries, r.More = r.Entries[:len(r.Entries)/2], true
	}
}

// Remote is the index that a Keeper holds.
type Remote struct {
	conn    *nats.Conn
	cluster string
}

// Dial fails unless a Keeper answers whose index reaches a pack of a log.
func Dial(ctx context.Context, conn *nats.Conn, cluster, epoch string, last events.Seq) (*Remote, error) {
	remote := &Remote{conn, cluster}
	for giveUp := time.Now().Add(lagWait); ; time.Sleep(lagPoll) {
		r, err := remote.ask(ctx, request{})
		switch {
		case err != nil:
			return nil, err
		case r.Head.Version == history.Version && r.Head.Epoch == epoch && r.Head.Seq >= last:
			return remote, nil
		case time.Now().After(giveUp):
			return nil, fmt.Errorf("the projector's history index is of version %d and at pack %d; want version %d and pack %d", r.Head.Version, r.Head.Seq, history.Version, last)
		}
	}
}

// Find returns the entries that have any of the keys.
func (x *Remote) Find(ctx context.Context, keys []history.Key) ([]history.Entry, error) {
	var found []history.Entry
	for some := range slices.Chunk(keys, requestKeys) {
		for q := (request{Keys: some}); ; {
			r, err := x.ask(ctx, q)
			if err != nil {
				return nil, err
			}
			if found = append(found, r.Entries...); !r.More || len(r.Entries) == 0 {
				break
			}
			last := found[len(found)-1]
			q.Seq, q.Order = last.Seq, last.Order+1
		}
	}
	return history.Ordered(found), nil
}

func (x *Remote) ask(ctx context.Context, q request) (r reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	question, err := json.Marshal(q, stored)
	if err != nil {
		return r, err
	}
	message, err := x.conn.RequestWithContext(ctx, subject(x.cluster), question)
	if errors.Is(err, nats.ErrNoResponders) {
		return r, errors.New("no projector keeps a history index")
	}
	if err == nil {
		err = json.Unmarshal(message.Data, &r)
	}
	if err == nil && r.Error != "" {
		err = errors.New(r.Error)
	}
	if err != nil {
		return r, fmt.Errorf("ask the projector's history index: %w", err)
	}
	return r, nil
}
