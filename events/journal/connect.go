package journal

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"
	"k8s.io/apimachinery/pkg/util/version"
)

// oldestServer has every known fix to fenced appends on replicated streams.
var oldestServer = version.MustParseGeneric("2.14.4")

// Address says how to reach a NATS server. Its JSON is that of a context of the nats CLI.
type Address struct {
	// URL may list several servers, with commas.
	URL      string `json:"url"`
	User     string `json:"user,omitempty"`
	Password string `json:"password,omitempty"`
	// Creds, CA, Cert and Key are paths of files.
	Creds string `json:"creds,omitempty"`
	CA    string `json:"ca,omitempty"`
	Cert  string `json:"cert,omitempty"`
	Key   string `json:"key,omitempty"`
}

// Connect fails at once if no server answers. Afterwards it reconnects for ever.
func Connect(address Address, logger *slog.Logger, more ...nats.Option) (*nats.Conn, error) {
	shown, err := withoutSecrets(address.URL)
	if err != nil {
		return nil, err
	}
	options := append(connectionOptions(logger), nats.UserInfo(address.User, address.Password))
	if address.Creds != "" {
		options = append(options, nats.UserCredentials(address.Creds))
	}
	if address.CA != "" {
		options = append(options, nats.RootCAs(address.CA))
	}
	if address.Cert != "" || address.Key != "" {
		options = append(options, nats.ClientCert(address.Cert, address.Key))
	}
	conn, err := nats.Connect(address.URL, append(options, more...)...)
	if errors.Is(err, nats.ErrAuthorization) {
		return nil, fmt.Errorf("NATS at %s refused the credentials; set NATS_USER and NATS_PASSWORD, or pass --nats-creds", shown)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach NATS at %s: %w; check the address, the TLS files, and that the server is running", shown, err)
	}
	if have, err := version.ParseGeneric(conn.ConnectedServerVersion()); err == nil && have.LessThan(oldestServer) {
		conn.Close()
		return nil, fmt.Errorf("NATS at %s is version %s; upgrade it to %s or later, which fenced appends need", shown, have, oldestServer)
	}
	return conn, nil
}

func connectionOptions(logger *slog.Logger) []nats.Option {
	return []nats.Option{
		nats.Name("replank"),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(retryPause),
		nats.IgnoreAuthErrorAbort(),
		// A buffered append could arrive long after its writer gave up.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(requestTimeout),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				logger.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) { logger.Info("reconnected to NATS", "server", conn.ConnectedAddr()) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			logger.Warn("NATS reported an error", "error", err)
		}),
	}
}

// withoutSecrets returns the hosts of a list of URLs, which may hold passwords or tokens.
func withoutSecrets(urls string) (string, error) {
	var hosts []string
	for one := range strings.SplitSeq(urls, ",") {
		if one = strings.TrimSpace(one); !strings.Contains(one, "://") {
			one = "nats://" + one
		}
		parsed, err := url.Parse(one)
		if err != nil || parsed.Host == "" {
			return "", errors.New("the NATS address is not a URL such as nats://HOST:4222")
		}
		hosts = append(hosts, parsed.Scheme+"://"+parsed.Host)
	}
	return strings.Join(hosts, ","), nil
}
