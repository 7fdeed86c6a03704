package live

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events"
	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/events/journal/embedded"
	"github.com/replank/replank/events/journal/journaltest"
	"github.com/replank/replank/events/outlet"
)

// manyEvents are enough bytes for a mirror to depend on flow control.
const manyEvents = 1000

// warn has a role record things that are public, with its own rights.
func (r *running) warn(lane events.Lane, n int) {
	for from := 0; from < n; from += 10 {
		var news []events.Event
		for i := from; i < min(n, from+10); i++ {
			news = append(news, &events.Warning{Reason: fmt.Sprint(lane, i), Message: strings.Repeat("x", 4000)})
		}
		_, err := journaltest.Add(deadline(r.t), r.journal(), lane, events.Stamp(morning, news...))
		must(r.t, err)
	}
}

func connect(t *testing.T, address journal.Address) *nats.Conn {
	conn, err := journal.Connect(address, quiet)
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func awaitEvents(t *testing.T, conn *nats.Conn, cluster string, n int) {
	t.Helper()
	enough := errors.New("enough")
	err := outlet.Read(deadline(t), conn, outlet.Query{Cluster: cluster, Follow: true}, func([]byte) error {
		if n--; n == 0 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) {
		t.Fatalf("%d events of %s did not come: %v", n, cluster, err)
	}
}

// wantLogOutOfReach tries what a subscriber's rights allow, on a log to which nobody else is adding.
func wantLogOutOfReach(t *testing.T, subscriber *nats.Conn, owner *running) {
	t.Helper()
	ctx, cluster := deadline(t), owner.journal().Cluster()
	js, err := jetstream.New(subscriber)
	must(t, err)
	for _, name := range []string{"REPLANK_" + cluster + "_LOG", "OBJ_REPLANK_" + cluster + "_SNAP"} {
		if _, err := js.CreateConsumer(ctx, name, jetstream.ConsumerConfig{}); !errors.Is(err, jetstream.ErrStreamNotFound) {
			t.Errorf("reading %s: got %v", name, err)
		}
	}
	ends := func() (ends [3]uint64) {
		for i, at := range []jetstream.JetStream{owner.journal().JetStream(), js} {
			stream, err := at.Stream(ctx, outlet.StreamName(cluster))
			must(t, err)
			ends[i] = stream.CachedInfo().State.LastSeq
		}
		ends[2] = uint64(owner.usage().Last)
		return ends
	}
	before := ends()
	overheard, err := subscriber.SubscribeSync("replank." + cluster + ".log.>")
	must(t, err)
	_, err = js.CreateConsumer(ctx, outlet.StreamName(cluster), jetstream.ConsumerConfig{Durable: "probe"})
	must(t, err)
	for _, subject := range []string{"replank." + cluster + ".log.ctl", "replank." + cluster + ".events.a.b.c"} {
		must(t, subscriber.Publish(subject, []byte("{}")))
		must(t, subscriber.PublishRequest("$JS.API.STREAM.INFO."+outlet.StreamName(cluster), subject, nil))
		must(t, subscriber.PublishRequest("$JS.API.CONSUMER.MSG.NEXT."+outlet.StreamName(cluster)+".probe", subject, []byte("1")))
	}
	// The answer to this request looks like one for a consumer that delivers into the log, and goes where the mirror's requests do.
	name := outlet.StreamName(cluster)
	request := fmt.Sprintf(`{"stream_name":%q,"config":{"name":"echo","deliver_subject":"replank.%s.log.ctl"}}`, name, cluster)
	must(t, subscriber.PublishRequest("$JS.API.CONSUMER.CREATE."+name+".echo", outlet.MirrorAPI+".CONSUMER.CREATE."+name, []byte(request)))
	owner.until("that request is answered", func() bool { _, err := js.PushConsumer(ctx, name, "echo"); return err == nil })
	ends() // a round trip, behind those requests
	owner.warn(events.LaneResult, 1)
	awaitEvents(t, subscriber, cluster, int(before[1])+1)
	if got, want := ends(), [3]uint64{before[0] + 1, before[1] + 1, before[2] + 1}; got != want {
		t.Errorf("the events, their mirror and the log end at %v, want %v", got, want)
	}
	if _, err := owner.journal().JetStream().PushConsumer(ctx, name, "echo"); !errors.Is(err, jetstream.ErrConsumerNotFound) {
		t.Errorf("the subscriber made a consumer in the log's account (%v)", err)
	}
	if n, _, _ := overheard.Pending(); n > 0 {
		t.Error("the subscriber overheard the log")
	}
}

func TestASubscriberToEmbeddedNATSHasOnlyTheEvents(t *testing.T) {
	options := Options{Roles: Roles{Projector}, Log: LogOptions{DataDir: t.TempDir(), Journal: journal.Options{Cluster: "prod"}}}
	subscribe := func() *nats.Conn {
		address, err := embedded.ReadSubscriber(options.Log.DataDir)
		must(t, err)
		return connect(t, address)
	}
	r := start(t, options)
	r.warn(events.LaneControl, manyEvents)
	awaitEvents(t, subscribe(), "prod", manyEvents)
	r.stop()

	r = start(t, options)
	wantLogOutOfReach(t, subscribe(), r)
	if r.said("level=WARN msg=\"nats") {
		t.Error("the server complains")
	}
}

func TestTheExampleAccountsServeEachRoleAndTwoClusters(t *testing.T) {
	config, err := os.ReadFile("../../docs/examples/nats.conf")
	must(t, err)
	for _, name := range []string{"ROLE", "MIRROR", "SUBSCRIBER"} {
		t.Setenv(name+"_PASSWORD", strings.ToLower(name))
	}
	url := journaltest.Serve(t, string(config))
	as := func(cluster, user string, roles ...Role) *running {
		options := on(url, roles...)
		// East's log is trimmed, and west's has no marker added while it is being watched.
		options.Log.Journal = journal.Options{Cluster: cluster, MaxBytes: map[string]int64{"east": 16 * journal.MinBytes}[cluster]}
		options.Log.NATS.User, options.Log.NATS.Password = user, "role"
		options.Subscribers.Mirror = journal.Address{User: "mirror", Password: "mirror"}
		return start(t, options)
	}
	subscriber := connect(t, journal.Address{URL: url, User: "subscriber", Password: "subscriber"})
	everywhere, err := subscriber.SubscribeSync("replank.*.events.*.warning.raised")
	must(t, err)
	ingest, projector, west := as("east", "east-ingest", Ingest), as("east", "east-projector", Projector), as("west", "west", Projector)
	for projector.usage().First <= 1 {
		ingest.news <- large("b")
	}
	// These start from a snapshot. The actuator's user runs no role, since that would need a cluster.
	decider, actuator := as("east", "east-decider", Decider), as("east", "east-actuator")
	decider.warn(events.LaneControl, 1)
	actuator.warn(events.LaneResult, manyEvents-1)
	west.warn(events.LaneControl, manyEvents)
	awaitEvents(t, subscriber, "east", manyEvents)
	awaitEvents(t, subscriber, "west", manyEvents)
	west.until("a plain subscription has both", func() bool { n, _, _ := everywhere.Pending(); return n == 2*manyEvents })
	for _, r := range []*running{ingest, projector, decider, actuator} {
		if r.awaitReady(); r.said("Violation") {
			t.Errorf("%s lacks a right", r.Log.NATS.User)
		}
	}
	must(t, decider.storage.conn.Publish("replank.east.log.result", nil))
	decider.until("it is refused another's lane", func() bool { return decider.said("Violation") })

	wantLogOutOfReach(t, subscriber, west)
}
