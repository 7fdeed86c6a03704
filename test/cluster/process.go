package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// A Process is a long-running program that belongs to a cluster.
type Process struct {
	cmd      *exec.Cmd
	log      string
	stopping atomic.Bool
	exited   chan struct{}
	err      error // valid once exited is closed
}

// Spawn starts a program and appends its output to PROGRAM.log in the cluster's
// folder. [Cluster.Err] reports it if it exits on its own.
func (c *Cluster) Spawn(program string, args ...string) (*Process, error) {
	return c.spawn(c.Command(context.Background(), program, args...))
}

// SpawnWith is [Cluster.Spawn] with more environment variables, each as NAME=VALUE.
func (c *Cluster) SpawnWith(env []string, program string, args ...string) (*Process, error) {
	cmd := c.Command(context.Background(), program, args...)
	cmd.Env = append(cmd.Env, env...)
	return c.spawn(cmd)
}

func (c *Cluster) spawn(cmd *exec.Cmd) (*Process, error) {
	name := filepath.Base(cmd.Path)
	p := &Process{cmd: cmd, log: c.path(name + ".log"), exited: make(chan struct{})}
	out, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s (make e2e provides it): %w", name, err)
	}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()

	c.mu.Lock()
	defer c.mu.Unlock()
	c.processes = append(c.processes, p)
	return p, nil
}

// Kill sends SIGKILL and waits for the process to go.
func (p *Process) Kill() {
	p.stopping.Store(true)
	_ = p.cmd.Process.Kill() // fails only if it has gone already
	<-p.exited
}

// Terminate sends SIGTERM. It is an error unless the process exits with status
// 0 within the grace period.
func (p *Process) Terminate(grace time.Duration) error {
	p.stopping.Store(true)
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-p.exited:
		return p.err
	case <-time.After(grace):
		p.Kill()
		return fmt.Errorf("still running %s after SIGTERM", grace)
	}
}

func (p *Process) crash() error {
	select {
	case <-p.exited:
		if !p.stopping.Load() {
			return fmt.Errorf("%s ended (%s); %s ends with:\n%s", p.cmd.Args[0], p.cmd.ProcessState, p.log, tail(p.log, 10))
		}
	default:
	}
	return nil
}

func tail(path string, n int) string {
	content, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
