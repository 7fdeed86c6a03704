package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// A User is an identity that the API server knows.
type User string

const (
	// Admin is the test itself and the cluster's own programs.
	Admin User = "admin"
	// Audited may do anything, and [Cluster.Writes] lists what it changed.
	Audited User = "audited"
	// Unprivileged may do nothing until a test binds a role to it.
	Unprivileged User = "unprivileged"
)

// Kubeconfig is the path of a user's kubeconfig.
func (c *Cluster) Kubeconfig(u User) string { return c.path(string(u) + ".kubeconfig") }

func (c *Cluster) writeCredentials(port int) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	accountsKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	server := &api.Cluster{Server: fmt.Sprintf("https://127.0.0.1:%d", port), CertificateAuthorityData: certificate}

	var tokens []byte
	for user, group := range map[User]string{Admin: "system:masters", Audited: "system:masters", Unprivileged: "guests"} {
		token := rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%s,%s\n", token, user, user, group)
		if err := clientcmd.WriteToFile(api.Config{
			Clusters:       map[string]*api.Cluster{"test": server},
			AuthInfos:      map[string]*api.AuthInfo{"test": {Token: token}},
			Contexts:       map[string]*api.Context{"test": {Cluster: "test", AuthInfo: "test"}},
			CurrentContext: "test",
		}, c.Kubeconfig(user)); err != nil {
			return err
		}
	}
	return errors.Join(
		c.write("server.crt", certificate),
		c.write("server.key", key),
		c.write("accounts.key", accountsKey),
		c.write("tokens.csv", tokens),
	)
}
