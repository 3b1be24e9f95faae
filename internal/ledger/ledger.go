// Package ledger lets the plugin processes of one deployment leave notes for
// each other. The engine runs one process per provider instance, and a join that
// one of them declares may be up for deletion in another.
//
// Each process appends to a file of its own and keeps it locked. A note counts
// only while that lock is held and the engine that started its writer is alive,
// so none outlives its deployment, even when an engine's address comes round
// again. Releases that run side by side share these files.
package ledger

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/shirou/gopsutil/v4/process"
)

const (
	notesSuffix = ".notes"
	lockSuffix  = ".lock"
	// sweepAge keeps a sweep away from files whose writer has not locked them yet.
	sweepAge = time.Minute
)

// A Ledger holds notes by key. A later note replaces an earlier one of its process.
type Ledger struct {
	prefix string
	// dir returns the folder that holds the notes.
	dir func() (string, error)

	mu    sync.Mutex
	notes map[string]string
	name  string // of our files, without suffix; empty until the first note
	file  *os.File
	lock  *flock.Flock
	// followed holds how much of its file News has returned, for each other process that it has seen alive.
	followed map[string]int64
	server   *http.Server
}

type note struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Open returns the ledger of the deployment whose engine listens at the given address. It is kept in the first of the
// folders that can be written, which is the same for all processes. With no address, notes stay in this process.
func Open(engineAddress string, folders ...string) *Ledger {
	l := &Ledger{notes: map[string]string{}, followed: map[string]int64{}}
	l.dir = sync.OnceValues(func() (string, error) { return firstWritable(folders) })
	if engineAddress != "" {
		l.prefix = Digest(engineAddress) + "-"
	}
	return l
}

func firstWritable(folders []string) (dir string, err error) {
	for _, dir = range folders {
		if err = os.MkdirAll(dir, 0o700); err != nil {
			continue
		}
		var probe *os.File
		if probe, err = os.CreateTemp(dir, "probe"); err == nil {
			return dir, errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	}
	return "", fmt.Errorf("the provider needs a folder in which its processes tell each other what to keep attached, "+
		"and has none: %w. Make %s a folder that you own, or remove it", err, strings.Join(folders, " or "))
}

// Digest returns a stand-in for text that must not be written down.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// Put records a note, or with an empty value withdraws it. After an error, this process still sees
// it and others do not.
func (l *Ledger) Put(key, value string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil && l.notes[key] == value {
		return nil
	}
	apply(l.notes, note{key, value})
	if l.prefix == "" {
		return nil
	}
	if l.file == nil {
		if err := l.create(); err != nil {
			return err
		}
	}
	return json.NewEncoder(l.file).Encode(note{key, value})
}

func apply(notes map[string]string, n note) {
	if n.Value == "" {
		delete(notes, n.Key)
	} else {
		notes[n.Key] = n.Value
	}
}

func (l *Ledger) create() error {
	dir, err := l.dir()
	if err != nil {
		return err
	}
	l.sweep()
	sweepMarks(dir)
	name := filepath.Join(dir, l.prefix+strconv.Itoa(os.Getppid())+"-"+rand.Text())
	lock := flock.New(name + lockSuffix)
	if err := lock.Lock(); err != nil {
		return err
	}
	file, err := os.OpenFile(name+notesSuffix, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return errors.Join(err, lock.Close())
	}
	l.name, l.file, l.lock = name, file, lock
	return nil
}

// sweep removes what ended processes left. The engine kills plugins, so they cannot do it themselves.
func (l *Ledger) sweep() {
	names, _ := l.writers("")
	for _, name := range names {
		info, err := os.Stat(name + lockSuffix)
		if err != nil || time.Since(info.ModTime()) < sweepAge {
			continue
		}
		if held, err := locked(name); err == nil && !held {
			_ = os.Remove(name + notesSuffix)
			_ = os.Remove(name + lockSuffix)
		}
	}
}

// Notes returns the notes of every live process of the deployment whose keys have one of the prefixes.
func (l *Ledger) Notes(ctx context.Context, prefixes ...string) (map[string]string, error) {
	found := map[string]string{}
	take := func(notes map[string]string) {
		for key, value := range notes {
			if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
				found[key] = value
			}
		}
	}
	l.mu.Lock()
	take(l.notes)
	own := l.name
	l.mu.Unlock()
	if l.prefix == "" {
		return found, nil
	}

	names, err := l.writers(l.prefix)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == own }) {
		theirs := map[string]string{}
		alive, err := l.isAlive(ctx, name)
		if alive {
			_, err = read(name, 0, func(n note) { apply(theirs, n) })
		}
		if err != nil && !isNotOurs(err) {
			return nil, err
		}
		take(theirs)
	}
	return found, nil
}

// News returns the notes with a prefix that other processes have written since the last call, each under a key that
// starts with its writer's name. What cannot be read now is returned later. Ended names, once, each writer that an
// earlier call saw alive and that has ended since.
func (l *Ledger) News(prefix string) (news map[string]string, ended []string) {
	if l.prefix == "" {
		return nil, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	names, _ := l.writers(l.prefix)
	for _, name := range names {
		if _, known := l.followed[name]; !known && name != l.name {
			if alive, _ := l.isAlive(context.Background(), name); alive {
				l.followed[name] = 0
			}
		}
	}
	news = map[string]string{}
	for name, offset := range l.followed {
		// The lock is probed first, so that the last notes of a writer that has ended are not missed.
		held, lockErr := locked(name)
		if info, err := os.Stat(name + notesSuffix); err == nil && info.Size() > offset {
			l.followed[name], _ = read(name, offset, func(n note) {
				if strings.HasPrefix(n.Key, prefix) {
					news[filepath.Base(name)+" "+n.Key] = n.Value
				}
			})
		}
		if !held && (lockErr == nil || errors.Is(lockErr, fs.ErrNotExist)) {
			ended = append(ended, filepath.Base(name))
			delete(l.followed, name)
		}
	}
	return news, ended
}

// isAlive reports whether a writer and its engine both run. A plugin outlives a killed engine by a few seconds.
func (l *Ledger) isAlive(ctx context.Context, name string) (bool, error) {
	if held, err := locked(name); !held {
		return false, err
	}
	engine, _, _ := strings.Cut(strings.TrimPrefix(filepath.Base(name), l.prefix), "-")
	if pid, err := strconv.ParseInt(engine, 10, 32); err == nil && pid > 0 {
		if alive, err := process.PidExistsWithContext(ctx, int32(pid)); err == nil {
			return alive, nil
		}
	}
	return true, nil
}

// read passes on a writer's notes from an offset, and returns the offset of the next.
func read(name string, offset int64, take func(note)) (int64, error) {
	file, err := os.Open(name + notesSuffix)
	if err != nil {
		return offset, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64-offset))
	// A line without its end is still being written.
	content = content[:bytes.LastIndexByte(content, '\n')+1]
	for line := range bytes.Lines(content) {
		if n := (note{}); json.Unmarshal(line, &n) == nil {
			take(n)
		}
	}
	return offset + int64(len(content)), err
}

func (l *Ledger) writers(prefix string) ([]string, error) {
	dir, err := l.dir()
	if err != nil {
		return nil, nil //nolint:nilerr // no other process could write a note either
	}
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), lockSuffix); ok && strings.HasPrefix(name, prefix) {
			names = append(names, filepath.Join(dir, name))
		}
	}
	return names, err
}

// isNotOurs reports whether an error shows that no process of this deployment wrote there. They all run as one user.
func isNotOurs(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
}

// locked probes with a shared lock, so that two readers never take each other for the writer.
func locked(name string) (bool, error) {
	probe := flock.New(name+lockSuffix, flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	return err == nil && !free, cmp.Or(err, probe.Close())
}

// Close withdraws this process's notes.
func (l *Ledger) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.notes)
	if l.server != nil {
		_ = l.server.Close() // only its listener can fail to close
	}
	if l.file == nil {
		return nil
	}
	file := l.file
	l.file = nil
	return errors.Join(file.Close(), l.lock.Close(), os.Remove(l.name+notesSuffix), os.Remove(l.name+lockSuffix))
}
