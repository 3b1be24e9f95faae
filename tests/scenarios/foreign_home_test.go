//go:build unix

package scenarios

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// lockOutOfLedger leaves the ledger's folder as a run under sudo does: with the given access for the user, and no more.
func (s *scenario) lockOutOfLedger(access fs.FileMode) {
	s.Helper()
	if os.Getuid() == 0 {
		s.runAsNobody()
	}
	require.NoError(s, os.Mkdir(ledgerFolder(s.scene), 0o700))
	require.NoError(s, os.Chmod(ledgerFolder(s.scene), access<<6|access<<3|access))
}

// runAsNobody gives the sandbox to a user whom permissions bind, which they do not root.
func (s *scenario) runAsNobody() {
	s.Helper()
	const nobody = 65534
	require.NoError(s, filepath.WalkDir(filepath.Dir(filepath.Dir(s.scene.Dir)), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, nobody, nobody)
	}))
	s.scene.Prepare = func(cmd *exec.Cmd) {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	if err := s.scene.Program(s.Context(), "test", "-x", s.scene.CLI).Run(); err != nil {
		s.Skip("no other user can reach this checkout: ", err)
	}
}

func TestALedgerFolderOfAnotherUserStopsNothing(t *testing.T) {
	t.Parallel()
	for name, access := range map[string]fs.FileMode{"unreadable": 0, "read-only": 0o5} {
		t.Run(name, func(t *testing.T) {
			s := alone(t)
			s.lockOutOfLedger(access)
			s.attaches(allOn(instanceA))
			moved := s.underProvider(renamed(allOn(instanceA)), nil)
			s.assertKept(s.up(moved), moved)
			s.assertConverged(s.destroy(), nil)
		})
	}
}
