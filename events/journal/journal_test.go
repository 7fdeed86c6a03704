package journal

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"k8s.io/client-go/util/cert"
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

func TestConnectWithMutualTLS(t *testing.T) {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	must(t, err)
	pair, err := tls.X509KeyPair(chain, key)
	must(t, err)
	file := filepath.Join(t.TempDir(), "all.pem")
	must(t, os.WriteFile(file, append(chain, key...), 0o600))
	s := startServer(t, server.Options{Port: server.RANDOM_PORT, TLSTimeout: 30, TLSConfig: &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert,
	}})
	_, err = Connect(Address{URL: s.ClientURL()}, quiet)
	wantMessage(t, err, "certificate")
	conn, err := Connect(Address{URL: s.ClientURL(), CA: file, Cert: file, Key: file}, quiet)
	must(t, err)
	conn.Close()
}
