//go:build !linux

package cluster

import (
	"errors"
	"syscall"
)

// Isolate fails, because only Linux has network namespaces.
func Isolate() error { return requireIsolation() }

func requireIsolation() error {
	return errors.New("the test cluster needs a network namespace; run it on Linux")
}

func dieWithParent() *syscall.SysProcAttr { return nil }
