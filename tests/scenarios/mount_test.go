package scenarios

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// These have what the engine and AWS add to a mount. tests/systemd has what happens in the guest.

const db = "db.service"

func mounting(volumeID, instanceID string, mount harness.Props) harness.Resource {
	device := map[bool]string{true: "/dev/sdf", false: "/dev/sdg"}[volumeID == awssim.VolumeA]
	return volume(volumeID, instanceID, device).With("mount", mount)
}

func dbDisk(path string) harness.Props {
	return harness.Props{"path": path, "fileSystem": "xfs", "services": []any{"db"}}
}

func TestAPreviewSaysWhatAMountWillFormatAndStop(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	systemd := simguest.Install(s.Cloud, awssim.InstanceA).Systemd()
	mount := dbDisk("/data")
	mount["options"] = []any{"noatime"}
	preview := func(instanceID string) *harness.Result {
		s.Declare(harness.Program{"data": mounting(awssim.VolumeA, instanceID, mount)})
		return s.Preview()
	}
	assert.Contains(t, preview(awssim.InstanceA).Output, "if "+awssim.VolumeA+" is blank, it will be formatted as xfs")
	assert.Empty(t, s.Cloud.Commands())
	s.Up()
	assert.Equal(t, []string{"format " + awssim.VolumeA + " xfs", "mount " + awssim.VolumeA + " /data", "start " + db},
		systemd.TakeLog())
	s.Preview("--refresh", "--expect-no-changes")

	failover := preview(awssim.InstanceB)
	assert.Contains(t, failover.Warnings(), "will stop db on instance "+awssim.InstanceA)
	assert.NotContains(t, failover.Output, "formatted")

	delete(mount, "options")
	assert.Equal(t, map[string]string{"mount.options": "delete"}, preview(awssim.InstanceA).Step("data").Diff)
	mount["path"] = "/moved"
	assert.Contains(t, preview(awssim.InstanceA).Output, "/data will be unmounted for its new path, which stops db")
}

func TestAMountWaitsForItsVolumeToGrow(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	guest := simguest.Install(s.Cloud, awssim.InstanceA)
	systemd := guest.Systemd()
	declare := func(size int) {
		mount := dbDisk("/data")
		mount["size"] = size
		s.Declare(harness.Program{
			"data": mounting(awssim.VolumeA, awssim.InstanceA, mount).With("commandAfterAttaching", "false"),
		})
		systemd.TakeLog()
		s.Sim.ResetCalls()
	}
	declare(8)
	s.Up()

	declare(20)
	s.Cloud.ResizeVolume(awssim.VolumeA, 20, time.Hour)
	up := s.StartUp()
	up.WaitForMessage("waiting for AWS to grow")
	assert.Empty(t, systemd.TakeLog())
	s.Cloud.ResizeVolume(awssim.VolumeA, 20, 0)
	assert.True(t, up.Wait().Succeeded())
	assert.Equal(t, []string{"grow " + awssim.VolumeA}, systemd.TakeLog())
	assert.Len(t, guest.Commands(), 1, "an update of mount runs no command")

	declare(10)
	s.Up()
	assert.Empty(t, s.Sim.Writes())

	declare(30)
	assert.Contains(t, s.UpFails().Errors(), "mount.size is 30 GiB, but "+awssim.VolumeA+" has 20")
}

func TestAMultiAttachVolumeIsNotMounted(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	shared := s.Cloud.AddVolume(awssim.VolumeSpec{MultiAttach: true})
	s.Declare(harness.Program{"data": mounting(shared, awssim.InstanceA, dbDisk("/data"))})
	assert.Contains(t, s.PreviewFails().Errors(), "has Multi-Attach")
	assert.Contains(t, s.UpFails().Errors(), "has Multi-Attach")
	assert.Empty(t, s.Sim.Writes())

	s.Cloud.AttachVolume(shared, awssim.InstanceA, "/dev/sdg")
	assert.Contains(t, s.UpFails().Errors(), "has Multi-Attach")
	assert.Empty(t, s.Sim.Writes())
}

func TestAMountStaysPendingUntilItHasSucceeded(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	systemd := simguest.Install(s.Cloud, awssim.InstanceA).Systemd()
	data := mounting(awssim.VolumeA, awssim.InstanceA, dbDisk("/data"))
	s.Cloud.StopInstance(awssim.InstanceA)
	s.Declare(harness.Program{"data": data})
	assert.Contains(t, s.Up().Warnings(), "the mount did not run")

	s.Cloud.StartInstance(awssim.InstanceA)
	systemd.OnService(func(context.Context, string, string) error { return errors.New("no licence") })
	assert.Contains(t, s.UpFails("--refresh").Errors(), "no licence")
	assert.Equal(t, "xfs", s.State().Resource("data").Outputs["fileSystemFound"])
	systemd.OnService(func(context.Context, string, string) error { return nil })
	s.Up("--refresh")
	assert.True(t, systemd.Runs(db))

	t.Log("and so does its removal")
	s.Cloud.StopInstance(awssim.InstanceA)
	s.Declare(harness.Program{"data": data.With("mount", nil)})
	s.Up()
	s.Cloud.StartInstance(awssim.InstanceA)
	systemd.TakeLog()
	s.Up()
	assert.Equal(t, []string{"forget " + awssim.VolumeA}, systemd.TakeLog())
	assert.Empty(t, s.Preview().Changes())
}

func TestAMountIsNotGivenUpForAPlaceWhereItCannotWork(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	systemd := simguest.Install(s.Cloud, awssim.InstanceA).Systemd()
	data := mounting(awssim.VolumeA, awssim.InstanceA, dbDisk("/data"))
	s.Declare(harness.Program{"data": data})
	s.Up()
	systemd.TakeLog()

	moved := data.With("instanceId", awssim.InstanceB)
	s.Declare(harness.Program{"data": moved.With("mount", harness.Props{"path": "/data", "fileSystem": "ext4"})})
	assert.Contains(t, s.UpFails().Errors(), "holds xfs, not ext4")
	s.Cloud.StopInstance(awssim.InstanceB)
	s.Declare(harness.Program{"data": moved})
	assert.Contains(t, s.UpFails().Errors(), "is stopped, so the mount could not run there")
	assert.Empty(t, systemd.TakeLog())

	t.Log("a mount that the same update drops is still taken down")
	s.Declare(harness.Program{"data": moved.With("mount", nil)})
	s.Up()
	assert.Equal(t, []string{"stop " + db}, systemd.TakeLog())
}

func TestMountsInsideEachOtherMoveInOrder(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	first := simguest.Install(s.Cloud, awssim.InstanceA).Systemd()
	second := simguest.Install(s.Cloud, awssim.InstanceB).Systemd()
	s.Cloud.SetFileSystem(awssim.VolumeA, "xfs")
	s.Cloud.SetFileSystem(awssim.VolumeB, "xfs")
	s.Cloud.SetLatency(awssim.VolumeA, time.Second)
	s.Cloud.SetLatency(awssim.VolumeB, 300*time.Millisecond)
	for _, instanceID := range []string{awssim.InstanceA, awssim.InstanceB} {
		s.Declare(harness.Program{
			"outer": mounting(awssim.VolumeA, instanceID, dbDisk("/data")),
			"inner": mounting(awssim.VolumeB, instanceID, dbDisk("/data/wal")),
		})
		s.Up()
	}
	arrival := []string{"mount " + awssim.VolumeA + " /data", "mount " + awssim.VolumeB + " /data/wal", "start " + db}
	assert.Equal(t, append(arrival, "stop "+db), first.TakeLog())
	assert.Equal(t, arrival, second.TakeLog())
	assert.Empty(t, s.Cloud.UncleanDetaches())
}

func TestAServiceWaitsForADiskThatPulumiDeclaresLate(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	standby := simguest.Install(s.Cloud, awssim.InstanceB).Systemd()
	for _, instanceID := range []string{awssim.InstanceA, awssim.InstanceB} {
		s.Declare(harness.Program{
			"data": mounting(awssim.VolumeA, instanceID, dbDisk("/data")),
			"wal":  mounting(awssim.VolumeB, instanceID, dbDisk("/wal")).Option("dependsOn", []any{"${data}"}),
		})
		s.Up()
	}
	assert.Equal(t, []string{"mount " + awssim.VolumeA + " /data", "mount " + awssim.VolumeB + " /wal", "start " + db},
		standby.TakeLog())
}

func TestAServiceRunsAgainOnlyIfItsHeldDiskStays(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	guest := simguest.Install(s.Cloud, awssim.InstanceA)
	data := mounting(awssim.VolumeA, awssim.InstanceA, dbDisk("/data"))
	s.Declare(harness.Program{"data": data})
	s.Up()
	guest.Systemd().TakeLog()
	guest.Hold(awssim.VolumeA, "process vim (PID 7) has /data/notes open")

	moved := data.With("instanceId", awssim.InstanceB)
	s.Declare(harness.Program{"data": moved})
	assert.Contains(t, s.UpFails().Errors(), "process vim")
	assert.Equal(t, []string{"stop " + db, "start " + db}, guest.Systemd().TakeLog())

	s.Declare(harness.Program{"data": moved.With("forceDetach", true)})
	s.Up()
	assert.Equal(t, []string{"stop " + db}, guest.Systemd().TakeLog())
}

func TestAnImportedAttachmentGetsItsMount(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	systemd := simguest.Install(s.Cloud, awssim.InstanceA).Systemd()
	s.Cloud.AttachVolume(awssim.VolumeA, awssim.InstanceA, "/dev/sdf")
	data := mounting(awssim.VolumeA, awssim.InstanceA, dbDisk("/data"))
	s.Declare(harness.Program{"data": data.Option("import", awssim.VolumeA)})
	s.Up()
	assert.True(t, systemd.Runs(db))
}

func TestASecretInAMountStaysSecret(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	simguest.Install(s.Cloud, awssim.InstanceA).Systemd().SetAbsent("hush-hush.service", true)
	s.Declare(harness.Program{"data": mounting(awssim.VolumeA, awssim.InstanceA, harness.Props{
		"path": "/data", "services": []any{"db", harness.Secret("hush-hush")},
	})})
	for _, text := range []string{s.Preview("--diff").Output, s.UpFails().Output, s.Refresh().Output, s.State().Text} {
		assert.NotContains(t, text, "hush")
	}
}
