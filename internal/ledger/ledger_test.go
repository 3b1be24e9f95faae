package ledger

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const engine = "127.0.0.1:40000"

func open(t *testing.T, dir, address string) *Ledger {
	l := Open(address, dir)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l
}

func notes(t *testing.T, l *Ledger) map[string]string {
	found, err := l.Notes(t.Context(), "a")
	require.NoError(t, err)
	return found
}

// leave writes the files of a plugin that the given engine process started, as a release writes them.
func leave(t *testing.T, dir string, enginePID int) string {
	name := filepath.Join(dir, Digest(engine)+"-"+strconv.Itoa(enginePID)+"-OTHER")
	require.NoError(t, os.WriteFile(name+".lock", nil, 0o600))
	require.NoError(t, os.WriteFile(name+".notes", []byte(`{"key":"a","value":"1"}`+"\n"+`{"key":"half`), 0o600))
	return name
}

func hold(t *testing.T, name string) {
	lock := flock.New(name + ".lock")
	require.NoError(t, lock.Lock())
	t.Cleanup(func() { assert.NoError(t, lock.Close()) })
}

func TestTheLatestNoteReachesOnlyItsOwnDeployment(t *testing.T) {
	dir := t.TempDir()
	writer := open(t, dir, engine)
	require.NoError(t, writer.Put("a", "1"))
	require.NoError(t, writer.Put("a", "2"))
	require.NoError(t, writer.Put("another, withdrawn", "3"))
	require.NoError(t, writer.Put("another, withdrawn", ""))
	require.NoError(t, writer.Put("not asked for", "4"))

	assert.Equal(t, map[string]string{"a": "2"}, notes(t, open(t, dir, engine)))
	assert.Empty(t, notes(t, open(t, dir, "127.0.0.1:40001")))
	assert.Empty(t, notes(t, open(t, dir, "")))
}

func TestNotesCountOnlyWhileTheirWriterLives(t *testing.T) {
	dir := t.TempDir()
	name := leave(t, dir, os.Getpid())
	assert.Empty(t, notes(t, open(t, dir, engine)))
	hold(t, name)
	assert.Equal(t, map[string]string{"a": "1"}, notes(t, open(t, dir, engine)))
}

func TestNotesOfAPluginThatOutlivedItsEngineDoNotCount(t *testing.T) {
	ended := exec.Command(os.Args[0], "-test.run=^$")
	require.NoError(t, ended.Run())
	dir := t.TempDir()
	hold(t, leave(t, dir, ended.Process.Pid))
	assert.Empty(t, notes(t, open(t, dir, engine)))
}

func TestOldFilesAreSweptUnlessTheirWriterLives(t *testing.T) {
	dir := t.TempDir()
	dead, alive := leave(t, dir, 1), leave(t, dir, 2)
	hold(t, alive)
	for _, name := range []string{dead, alive} {
		require.NoError(t, os.Chtimes(name+".lock", time.Time{}, time.Now().Add(-time.Hour)))
	}
	require.NoError(t, open(t, dir, engine).Put("b", "1"))
	assert.NoFileExists(t, dead+".notes")
	assert.FileExists(t, alive+".notes")
}

func TestNewsHasEachNoteOfAnotherProcessOnce(t *testing.T) {
	dir := t.TempDir()
	writer, reader := open(t, dir, engine), open(t, dir, engine)
	require.NoError(t, reader.Put("a", "own"))
	for _, value := range []string{"1", "2"} {
		require.NoError(t, writer.Put("a", value))
		news, ended := reader.News("a")
		assert.Equal(t, []string{value}, slices.Collect(maps.Values(news)))
		assert.Empty(t, ended)
		news, _ = reader.News("a")
		assert.Empty(t, news)
	}
}

func TestNewsTellsOnceOfAWriterThatHasEnded(t *testing.T) {
	dir := t.TempDir()
	leave(t, dir, os.Getpid()) // of an earlier deployment at this address
	killed, closed, reader := Open(engine, dir), open(t, dir, engine), open(t, dir, engine)
	require.NoError(t, killed.Put("a", "1"))
	require.NoError(t, closed.Put("a", "1"))
	_, ended := reader.News("a")
	require.Empty(t, ended)

	require.NoError(t, killed.Put("a", "last"))
	require.NoError(t, errors.Join(killed.file.Close(), killed.lock.Close(), closed.Close()))
	news, ended := reader.News("a")
	assert.Equal(t, map[string]string{filepath.Base(killed.name) + " a": "last"}, news)
	assert.ElementsMatch(t, []string{filepath.Base(killed.name), filepath.Base(closed.name)}, ended)
	_, ended = reader.News("a")
	assert.Empty(t, ended)
}

func TestAQuestionFailsIfItsProcessEndsBeforeTheAnswer(t *testing.T) {
	dir := t.TempDir()
	asked := open(t, dir, engine)
	require.NoError(t, Serve(asked, func(string) error { return asked.Close() }))
	var failures []error
	for _, err := range Ask[any](t.Context(), open(t, dir, engine), "") {
		failures = append(failures, err)
	}
	require.Len(t, failures, 1)
	assert.ErrorIs(t, failures[0], ErrEnded)
}

func TestAMarkIsSweptAMonthAfterItWasLastSet(t *testing.T) {
	l := open(t, t.TempDir(), engine)
	for key, days := range map[string]int{"old": 31, "recent": 29, "renewed": 31} {
		l.Mark(key, true)
		require.NoError(t, os.Chtimes(l.markFile(key), time.Time{}, time.Now().AddDate(0, 0, -days)))
	}
	l.Mark("renewed", true)
	require.NoError(t, l.Put("a", "1"))
	assert.False(t, l.IsMarked("old"))
	assert.True(t, l.IsMarked("recent"))
	assert.True(t, l.IsMarked("renewed"))
}

func TestAMarkOutlivesItsDeployment(t *testing.T) {
	dir := t.TempDir()
	open(t, dir, engine).Mark("a", true)
	later := open(t, dir, "127.0.0.1:40001")
	assert.True(t, later.IsMarked("a"))
	later.Mark("a", false)
	assert.False(t, later.IsMarked("a"))
}

func TestANoteThatCannotBeSharedStillCountsAtHome(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	l := open(t, filepath.Join(file, "ledger"), engine)
	require.ErrorContains(t, l.Put("a", "1"), "a folder that you own")
	assert.Equal(t, map[string]string{"a": "1"}, notes(t, l))
}
