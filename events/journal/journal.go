// Package journal keeps a cluster's log in one JetStream stream.
//
// Every append is fenced on its lane and is stored once, even if its
// acknowledgement is lost. A reader gets each pack once and in order, or an
// error that says what happened to the log: it never reads across a hole.
package journal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events"
)

const (
	// DefaultCluster names the log when only one cluster uses a NATS.
	DefaultCluster = "default"
	// DefaultMaxBytes is the size limit of a new log, before compression.
	DefaultMaxBytes = 8 << 30
	// MinBytes is the least limit under which trimming always makes room for a pack.
	MinBytes = 8 * MaxPack

	epochKey = "replank.epoch"
	// requestTimeout bounds one request to NATS, and retryPause separates two attempts.
	requestTimeout = 5 * time.Second
	retryPause     = 250 * time.Millisecond
	// electionTimeout is twice what a NATS cluster may take to choose a leader.
	electionTimeout = 20 * time.Second
)

var lanes = []events.Lane{events.LaneCluster, events.LaneCloud, events.LaneControl, events.LaneResult}

var clusterName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$`)

// CheckCluster refuses a name that could not be one token of a subject and part of a stream's name.
func CheckCluster(name string) error {
	if !clusterName.MatchString(name) {
		return fmt.Errorf("cluster name %q: want up to 63 letters, digits, - and _", name)
	}
	return nil
}

// Options chooses a log.
type Options struct {
	// Cluster tells apart the logs on one NATS.
	Cluster string
	// Writer names this process in what it appends.
	Writer string
	// Create makes the log if there is none, and applies MaxBytes to one that exists.
	Create bool
	// KeepSize leaves the limit of a log that exists as it is, for a user who may not change it.
	KeepSize bool
	// MaxBytes is zero for the log's present limit, or else the default.
	MaxBytes int64
	// Replicas of a new log. The default is 3 on a NATS cluster and otherwise 1.
	Replicas int
	Logger   *slog.Logger
}

// Journal is one epoch of one cluster's log. It is safe for concurrent use.
type Journal struct {
	js      jetstream.JetStream
	stream  jetstream.Stream
	cluster string
	name    string
	prefix  string
	epoch   string
	writer  string
	logger  *slog.Logger
}

// Open finds or makes the log. The connection stays the caller's.
func Open(ctx context.Context, conn *nats.Conn, options Options) (*Journal, error) {
	cluster := cmp.Or(options.Cluster, DefaultCluster)
	if err := CheckCluster(cluster); err != nil {
		return nil, err
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(requestTimeout))
	if err != nil {
		return nil, err
	}
	j := &Journal{
		js:      js,
		cluster: cluster,
		name:    "REPLANK_" + cluster + "_LOG",
		prefix:  "replank." + cluster + ".log.",
		writer:  options.Writer,
		logger:  cmp.Or(options.Logger, slog.New(slog.DiscardHandler)),
	}
	if j.stream, err = AwaitStream(ctx, func() (jetstream.Stream, error) { return j.findOrCreate(ctx, options) }); err != nil {
		return nil, j.explainOpen(err)
	}
	config := j.stream.CachedInfo().Config
	if err := checkConfig(config); err != nil {
		return nil, fmt.Errorf("stream %s cannot hold the log: %w; change it back, or delete it to start a new log", j.name, err)
	}
	j.epoch = config.Metadata[epochKey]
	if options.Create && !options.KeepSize && options.MaxBytes != 0 && options.MaxBytes != config.MaxBytes {
		return j, j.resize(ctx, options.MaxBytes)
	}
	return j, nil
}

// Epoch identifies this log among all that have had its name.
func (j *Journal) Epoch() string { return j.epoch }

// Cluster is the name of the log's cluster.
func (j *Journal) Cluster() string { return j.cluster }

// JetStream is for the stores that go with the log.
func (j *Journal) JetStream() jetstream.JetStream { return j.js }

// Replicas is how many copies of the log NATS keeps.
func (j *Journal) Replicas() int { return j.stream.CachedInfo().Config.Replicas }

// Usage is how much a log holds.
type Usage struct {
	// First is above 1 once the log has been trimmed.
	First, Last events.Seq
	// Bytes and Limit are before compression.
	Bytes, Limit int64
}

// Full reports whether the next pack or so might be refused.
func (u Usage) Full() bool { return u.Limit > 0 && u.Bytes+MaxPack > u.Limit-u.Limit/16 }

// Usage measures the log.
func (j *Journal) Usage(ctx context.Context) (Usage, error) {
	info, err := j.info(ctx)
	if err != nil {
		return Usage{}, err
	}
	return Usage{
		First: events.Seq(info.State.FirstSeq), Last: events.Seq(info.State.LastSeq),
		Bytes: int64(info.State.Bytes), Limit: info.Config.MaxBytes,
	}, nil
}

func (j *Journal) subject(lane events.Lane) string { return j.prefix + string(lane) }

func (j *Journal) lane(subject string) events.Lane {
	return events.Lane(strings.TrimPrefix(subject, j.prefix))
}

// AwaitStream outlasts an election, during which NATS answers nothing or that it is unavailable.
// A rival's creation of the same stream has the same effect.
func AwaitStream(ctx context.Context, open func() (jetstream.Stream, error)) (jetstream.Stream, error) {
	for giveUp := time.Now().Add(electionTimeout); ; {
		stream, err := open()
		passing := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrReconnectBufExceeded) || errorCode(err) == codeUnavailable
		if !passing || time.Now().After(giveUp) || pause(ctx, retryPause) != nil {
			return stream, err
		}
	}
}

func (j *Journal) findOrCreate(ctx context.Context, options Options) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := j.js.Stream(ctx, j.name)
	if !options.Create || !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	config := jetstream.StreamConfig{
		Name:        j.name,
		Description: "Replank's log of facts, decisions and outcomes",
		Storage:     jetstream.FileStorage,
		Compression: jetstream.S2Compression,
		Replicas:    options.Replicas,
		MaxBytes:    cmp.Or(options.MaxBytes, DefaultMaxBytes),
		Discard:     jetstream.DiscardNew,
		DenyDelete:  true,
		Metadata:    map[string]string{epochKey: rand.Text()},
	}
	if config.Replicas == 0 && j.js.Conn().ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	for _, lane := range lanes {
		config.Subjects = append(config.Subjects, j.subject(lane))
	}
	stream, err = j.js.CreateStream(ctx, config)
	if errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
		return j.js.Stream(ctx, j.name) // another role started at the same moment
	}
	return stream, err
}

// checkConfig refuses settings under which the server would drop packs by itself.
func checkConfig(config jetstream.StreamConfig) error {
	switch {
	case config.Metadata[epochKey] == "":
		return errors.New("it has no " + epochKey + " in its metadata, so Replank did not make it")
	case config.Retention != jetstream.LimitsPolicy || config.Discard != jetstream.DiscardNew:
		return errors.New("it needs limits retention and must discard new messages, not old ones")
	case config.MaxAge != 0 || config.MaxMsgsPerSubject > 0:
		return errors.New("it must have no limit by age or by subject")
	}
	return nil
}

func (j *Journal) resize(ctx context.Context, maxBytes int64) error {
	info := j.stream.CachedInfo()
	// The server would meet a lower limit by dropping the oldest packs.
	if maxBytes < info.Config.MaxBytes && maxBytes < 2*int64(info.State.Bytes) {
		return fmt.Errorf("stream %s holds %d bytes; lower its limit to no less than twice that, not to %d", j.name, info.State.Bytes, maxBytes)
	}
	config := info.Config
	config.MaxBytes = maxBytes
	if _, err := j.js.UpdateStream(ctx, config); err != nil {
		return j.explainOpen(err)
	}
	return nil
}

func (j *Journal) explainOpen(err error) error {
	at := j.js.Conn().ConnectedAddr()
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return fmt.Errorf("NATS at %s has no stream %s; check --cluster, or start `replank run` first", at, j.name)
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrJetStreamNotEnabled),
		errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return fmt.Errorf("NATS at %s offers no JetStream; enable it for this account", at)
	case errorCode(err) == codeNoStorage:
		return fmt.Errorf("NATS at %s has no room for stream %s; lower --log-size or raise its max_file_store: %w", at, j.name, err)
	}
	return fmt.Errorf("open stream %s on NATS at %s: %w; check that JetStream has a leader and that this user may use its API", j.name, at, err)
}

// info returns the stream's present state, provided that it is still our epoch.
func (j *Journal) info(ctx context.Context) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := j.js.Stream(ctx, j.name) // Stream.Info is not safe for concurrent use
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, j.broken(ErrRecreated, "the stream is gone")
	}
	if err != nil {
		return nil, fmt.Errorf("ask NATS about stream %s: %w", j.name, err)
	}
	info := stream.CachedInfo()
	if epoch := info.Config.Metadata[epochKey]; epoch != j.epoch {
		return nil, j.broken(ErrRecreated, "its epoch is %s, and was %s", epoch, j.epoch)
	}
	return info, nil
}

// get reads one message, from the stream's leader.
func (j *Journal) get(ctx context.Context, seq events.Seq, options ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return j.stream.GetMsg(ctx, uint64(seq), options...)
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}
