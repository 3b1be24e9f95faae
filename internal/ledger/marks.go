package ledger

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

const (
	marksFolder = "marks"
	// markAge is how long a mark waits for the next run. Nothing else clears that of a stack that is never run again.
	markAge = 30 * 24 * time.Hour
)

// Mark sets or clears a mark, which unlike a note outlives its deployment. It is only a hint to look again, since the
// next run may be on another machine. So a failure to keep it is no error.
func (l *Ledger) Mark(key string, set bool) {
	switch path := l.markFile(key); {
	case path == "":
	case !set:
		_ = os.Remove(path)
	case os.MkdirAll(filepath.Dir(path), 0o700) == nil:
		_ = os.WriteFile(path, nil, 0o600)
	}
}

// IsMarked reports whether a mark is set.
func (l *Ledger) IsMarked(key string) bool {
	_, err := os.Stat(l.markFile(key))
	return err == nil
}

// ForCommand returns a key that only one run of the CLI shares: its preview and its update.
func ForCommand(key string) string { return Digest(command() + key) }

var command = sync.OnceValue(func() string {
	var began int64 // in a container, every command can have the same process ID
	if engine, err := process.NewProcess(int32(os.Getppid())); err == nil {
		began, _ = engine.CreateTime()
	}
	return fmt.Sprint(os.Getppid(), began)
})

func (l *Ledger) markFile(key string) string {
	if l.prefix == "" {
		return ""
	}
	dir, err := l.dir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, marksFolder, key)
}

func sweepMarks(dir string) {
	marks, _ := os.ReadDir(filepath.Join(dir, marksFolder))
	for _, mark := range marks {
		if info, err := mark.Info(); err == nil && time.Since(info.ModTime()) > markAge {
			_ = os.Remove(filepath.Join(dir, marksFolder, mark.Name()))
		}
	}
}
