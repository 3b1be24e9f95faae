package systemd

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
	"github.com/awsattach/pulumi-awsattach/tests/qemu"
)

const (
	primary = awssim.InstanceA
	standby = awssim.InstanceB

	mebibyte = 1 << 20
)

func TestMain(m *testing.M) {
	harness.HangTimeout = 10 * time.Minute // on a busy machine, an emulated guest takes minutes over a few mounts
	m.Run()
}

// TestDebian boots two guests for all of its tests, since a boot costs more than most of them.
func TestDebian(t *testing.T) {
	a, b := bootPair(t)
	// Amazon Linux and RHEL have these in place of Debian's dash and mawk.
	_, err := b.Sh("ln -sf bash /usr/bin/sh; ln -sf gawk /usr/bin/awk")
	require.NoError(t, err)
	t.Run("PostgreSQL", func(t *testing.T) { testPostgreSQL(t, newRig(t, a, b)) })
	t.Run("a standby is proved first", func(t *testing.T) { testStandbyIsProved(t, newRig(t, a, b)) })
	t.Run("what is tied to a disk follows it", func(t *testing.T) { testTies(t, newRig(t, a, b)) })
	t.Run("data leaves the root disk, and then the image", func(t *testing.T) { testRootDiskAndNewImage(t, newRig(t, a, b)) })
	t.Run("a crowded host", func(t *testing.T) { testCrowdedHost(t, newRig(t, a, b)) })
	t.Run("one guest", func(t *testing.T) {
		t.Parallel()
		a.test(t, "what may hold data is never formatted", testRefusalsToFormat)
		a.test(t, "a mount changes in place", testChangesInPlace)
		a.test(t, "a held disk stays, with its service", testHeldDiskStays)
		a.test(t, "a guest of an earlier release is taken over", testTakeOver)
		a.test(t, "an interface's command waits for the distribution", testInterfaceBeingConfigured)
		a.test(t, "the contract with the simulated guest", testContract)
	})
	t.Run("another guest", func(t *testing.T) {
		t.Parallel()
		b.test(t, "nothing mounts a released disk again", testNothingMountsItAgain)
		b.test(t, "a service that fails is tried again", testFailingService)
		b.test(t, "an administrator's set-up is kept", testAdministratorsSetUp)
		b.test(t, "a script is killed", testKilledScripts)
		b.test(t, "a file system with errors does not grow", testFileSystemWithErrors)
		b.test(t, "a reboot keeps what is mounted, and misses nothing", testReboot)
	})
}

type machine struct{ *qemu.Machine }

func bootPair(t testing.TB) (a, b *machine) {
	images := os.Getenv("AWSATTACH_TEST_DEBIAN")
	if images == "" {
		t.Skip("run `make test-systemd`")
	}
	a, b = &machine{}, &machine{}
	together(t, []*machine{a, b}, func(m *machine) (err error) {
		if m.Machine, err = qemu.Boot(qemu.Debian(images), t.TempDir()); err != nil {
			return err
		}
		t.Cleanup(func() {
			if m.Close(); t.Failed() {
				t.Logf("a guest's console:\n%s", regexp.MustCompile("@row .*\n").ReplaceAllString(m.Console(), ""))
			}
		})
		return nil
	})
	return a, b
}

func together(t testing.TB, machines []*machine, do func(*machine) error) {
	t.Helper()
	errs := make([]error, len(machines))
	var all sync.WaitGroup
	for i, m := range machines {
		all.Go(func() { errs[i] = do(m) })
	}
	all.Wait()
	for _, err := range errs {
		require.NoError(t, err)
	}
}

func (m *machine) test(t *testing.T, name string, test func(*testing.T, *rig)) {
	t.Run(name, func(t *testing.T) { test(t, newRig(t, m, nil)) })
}

// A rig is a stack and a cloud of its own, whose primary and standby are real guests.
type rig struct {
	*harness.Scene
	t                testing.TB
	primary, standby *machine
	images           string
	devices          int
}

func newRig(t testing.TB, first, second *machine) *rig {
	r := &rig{t: t, primary: first, standby: second, images: t.TempDir(), Scene: harness.New(t)}
	t.Cleanup(r.Sim.Close)
	for id, m := range map[string]*machine{primary: first, standby: second} {
		if m != nil {
			r.Cloud.SetGuest(id, qemu.Host{Machine: m.Machine, Images: r.images, Failed: func(err error) { t.Error(err) }})
			t.Cleanup(func() { r.reset(id, m) })
		}
	}
	return r
}

// reset leaves a guest with no disk, and nothing of ours or of the test's, for the next test.
func (r *rig) reset(instanceID string, m *machine) {
	r.sh(m, `
		systemctl stop 'test-*' 'postgresql*'
		findmnt -ln -o TARGET | grep -E '^/(srv|var/lib/postgresql)' | grep -v ^/srv/many/ | sort -r |
			while read -r path; do umount -l "$path"; done
		grep -rlZ -e awsattach -e /srv /etc/systemd/system | xargs -0 rm -f
		rm -rf /etc/systemd/system/test-* /etc/systemd/system/postgresql@* /srv/* /run/awsattach
		sed -i '2,$d' /etc/fstab
		systemctl daemon-reload
		systemctl reset-failed`)
	for _, attachment := range r.Cloud.AllVolumeAttachments() {
		if attachment.InstanceID == instanceID {
			r.Cloud.DetachVolume(attachment.VolumeID, instanceID)
		}
	}
}

// sh runs a script that must succeed, and returns its output. The script can use the functions in tools.sh.
func (r *rig) sh(m *machine, script string) string {
	r.t.Helper()
	output, err := m.Sh(script)
	require.NoError(r.t, err)
	return output
}

// on runs a script on the primary.
func (r *rig) on(script string) string {
	r.t.Helper()
	return r.sh(r.primary, script)
}

// addService gives the primary a unit, test-NAME, that runs a shell command, and may have more lines.
func (r *rig) addService(name, command, more string) {
	r.t.Helper()
	r.on(fmt.Sprintf("cat >/etc/systemd/system/test-%s.service <<'END'\n[Service]\nExecStart=/bin/sh -ec '%s'\n%s\nEND",
		name, command, more))
}

// ourFiles lists the files in a guest's /etc that are marked as the provider's.
func (r *rig) ourFiles(m *machine) string {
	r.t.Helper()
	return r.sh(m, "cd /etc/systemd/system; grep -rl awsattach . | sort")
}

// A volume is a simulated volume with its bytes in an image file.
type volume struct{ id, image, device string }

// newVolume makes a volume of zeros, and runs a script on the host with its image in $1.
func (r *rig) newVolume(spec awssim.VolumeSpec, mebibytes int64, script string) volume {
	r.t.Helper()
	v := volume{id: r.Cloud.AddVolume(spec), device: fmt.Sprintf("/dev/sd%c", 'f'+r.devices)}
	r.devices++
	v.image = filepath.Join(r.images, v.id)
	require.NoError(r.t, os.WriteFile(v.image, nil, 0o600))
	require.NoError(r.t, os.Truncate(v.image, mebibytes*mebibyte))
	r.onHost(v, script)
	return v
}

func (r *rig) blankVolume(mebibytes int64) volume {
	return r.newVolume(awssim.VolumeSpec{}, mebibytes, "")
}

func (r *rig) ext4Volume() volume { return r.newVolume(awssim.VolumeSpec{}, 32, `mkfs.ext4 -q "$1"`) }

func (r *rig) onHost(v volume, script string) string {
	r.t.Helper()
	output, err := exec.Command("/bin/sh", "-ec", script, "sh", v.image).CombinedOutput()
	require.NoError(r.t, err, "%s", output)
	return string(output)
}

func (r *rig) digest(v volume) string {
	r.t.Helper()
	image, err := os.Open(v.image)
	require.NoError(r.t, err)
	defer image.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, image)
	require.NoError(r.t, err)
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// attachment declares a volume on the primary, with no option set.
func attachment(v volume) harness.Resource {
	return harness.Volume(harness.Props{"volumeId": v.id, "instanceId": primary, "device": v.device})
}

func mounted(v volume, mount harness.Props) harness.Resource {
	return attachment(v).With("mount", mount)
}

func (r *rig) isAttached(v volume, instanceID string) bool {
	return r.Cloud.VolumeAttachment(v.id, instanceID).State == awssim.Attached
}

// errorOf returns what a run reported of one resource.
func errorOf(result *harness.Result, name string) (text string) {
	for _, diagnostic := range result.Diagnostics {
		if diagnostic.Name == name && diagnostic.Severity == "error" {
			text += diagnostic.Message
		}
	}
	return text
}
