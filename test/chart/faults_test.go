//go:build e2e

package chart

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/replank/replank/events/journal"
	"github.com/replank/replank/test/cluster"
)

// active returns the replica that holds a role's Lease, once there is one. It does not ask the one that is out.
func (in *installation) active(role string, out *pod) (holder *pod) {
	in.eventually(func() error {
		for _, holder = range in.roles[role] {
			if holder == out {
				continue
			}
			metrics, _ := cluster.Get(in.t.Context(), holder.url+"/metrics") // one that does not answer is not active
			if strings.Contains(metrics, fmt.Sprintf("replank_role_active{role=%q} 1", role)) {
				return nil
			}
		}
		return errors.New("no " + role + " is active")
	})
	return holder
}

// without takes the active replica of each role out, until the standbys have carried the rollout on.
func (in *installation) without(roles []string, takeOut, bringBack func(*pod)) {
	var out []*pod
	for _, role := range roles {
		out = append(out, in.active(role, nil))
	}
	for _, p := range out {
		takeOut(p)
	}
	for i, role := range roles {
		in.active(role, out[i])
	}
	in.awaitProgress()
	for _, p := range out {
		bringBack(p)
	}
}

func (in *installation) killRoles(roles ...string) {
	in.without(roles, func(p *pod) { p.Kill() }, in.restart)
}

// stopRoles wakes each process with whatever it was about to do, and believing that it holds its Lease.
func (in *installation) stopRoles(roles ...string) {
	in.without(roles, func(p *pod) { must(in.t, p.Pause()) }, func(p *pod) { must(in.t, p.Resume()) })
}

func (in *installation) natsAddress(secret string) journal.Address {
	user := in.secret(secret)
	return journal.Address{
		URL: "tls://" + strings.Join(in.nats.clients, ",tls://"), User: string(user["user"]), Password: string(user["password"]),
		CA: filepath.Join(in.Dir, in.nats.servers[0].name, "tls", "ca.crt"),
	}
}

// checkMirror returns nil once a projector has made the last of the streams.
func (in *installation) checkMirror() error {
	_, err := in.stream("replank-nats-subscriber", "REPLANK_default_EVENTS")
	return err
}

func (in *installation) stream(secret, name string) (*jetstream.StreamInfo, error) {
	conn, err := journal.Connect(in.natsAddress(secret), slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(in.t.Context(), name)
	if err != nil {
		return nil, err
	}
	return stream.CachedInfo(), nil
}

func (in *installation) natsLeader() (leader *pod) {
	in.eventually(func() error {
		log, err := in.stream("replank-nats", "REPLANK_default_LOG")
		if err != nil {
			return err
		}
		for _, leader = range in.nats.servers {
			if leader.name == log.Cluster.Leader {
				return nil
			}
		}
		return errors.New("the log has no leader")
	})
	return leader
}

func (in *installation) killNATSLeader() {
	leader := in.natsLeader()
	leader.Kill()
	in.awaitProgress()
	in.restart(leader)
	in.awaitPage("/healthz", leader)
}

func (in *installation) stopNATSLeader() {
	leader := in.natsLeader()
	must(in.t, leader.Pause())
	in.awaitProgress()
	must(in.t, leader.Resume())
}

func (in *installation) restartAPIServer() {
	in.api.Kill()
	var err error
	in.api.Process, err = in.Respawn(in.api.Process)
	must(in.t, err)
	in.eventually(func() error { return in.api.Ready(in.t.Context()) })
	in.awaitProgress()
}
