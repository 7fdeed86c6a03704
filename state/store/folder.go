package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrLocked means that a data folder has another owner.
var ErrLocked = errors.New("locked by another replank process")

// Folder is a data folder that this process alone may write to.
// The system frees the lock when the process ends, however it ends.
type Folder struct {
	Path string
	lock *flock.Flock
}

// Lock makes the folder if need be, and takes it.
func Lock(path string) (*Folder, error) {
	lock := flock.New(filepath.Join(path, "lock"))
	var taken bool
	err := os.MkdirAll(path, 0o700)
	if err == nil {
		taken, err = lock.TryLock()
	}
	if err != nil {
		return nil, fmt.Errorf("data folder %s cannot be used: %w; pass a writable folder as --data", path, err)
	}
	if !taken {
		return nil, fmt.Errorf("data folder %s is %w; stop that one, or pass another --data", path, ErrLocked)
	}
	return &Folder{Path: path, lock: lock}, nil
}

// Unlock gives the folder up.
func (f *Folder) Unlock() error { return f.lock.Unlock() }
