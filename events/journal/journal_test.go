package journal

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

func wantMessage(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want a message with %q", err, part)
	}
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	ctx, j := deadline(t), startServers(t, 1).open(t, Options{})
	conn := j.js.Conn()
	_, err := Open(ctx, conn, Options{Cluster: "a.b"})
	wantMessage(t, err, `cluster name "a.b"`)
	_, err = Open(ctx, conn, Options{Cluster: "other"})
	wantMessage(t, err, "has no stream REPLANK_other_LOG")
	_, err = Open(ctx, conn, Options{Cluster: "huge", Create: true, MaxBytes: 1 << 50})
	wantMessage(t, err, "has no room")

	config := j.stream.CachedInfo().Config
	config.MaxAge = time.Hour
	_, err = j.js.UpdateStream(ctx, config)
	must(t, err)
	_, err = Open(ctx, conn, Options{})
	wantMessage(t, err, "no limit by age")

	plain, err := Connect(Address{URL: startServer(t, server.Options{Port: server.RANDOM_PORT}).ClientURL()}, quiet)
	must(t, err)
	defer plain.Close()
	_, err = Open(ctx, plain, Options{Create: true})
	wantMessage(t, err, "offers no JetStream")
}

func TestConnectKeepsSecretsOutOfItsErrors(t *testing.T) {
	guarded := startServer(t, server.Options{Port: server.RANDOM_PORT, Username: "me", Password: "right"})
	stopped := startServer(t, server.Options{Port: server.RANDOM_PORT})
	gone := stopped.Addr().String()
	stop(stopped)
	for url, want := range map[string]string{
		fmt.Sprint("nats://me:hunter2@", guarded.Addr()): "refused the credentials",
		"nats://me:hunter2@" + gone:                      "cannot reach NATS at nats://" + gone,
		"nats://me:hunter2@[":                            "not a URL",
	} {
		_, err := Connect(Address{URL: url}, quiet)
		if wantMessage(t, err, want); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the password is in %q", err)
		}
	}
}
