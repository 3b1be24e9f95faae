package kernel

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// writeAndDestroy writes 100 files with no sync, and destroys the attachment.
func writeAndDestroy(t *testing.T, r *rig, options harness.Props) (volume, *harness.Result) {
	v := r.formattedVolume("ext4")
	data := attachment(v)
	maps.Copy(data.Properties, options)
	r.Declare(harness.Program{"data": data})
	r.Run("up")
	// ext4's own timer would otherwise save some files on a slow machine.
	r.on(t, v, "mount -o commit=600 $disk /mnt/data; write_files /mnt/data")
	result := r.Run("destroy")
	assert.Empty(t, r.Cloud.VolumeAttachments(v.id))
	assert.Empty(t, r.Sim.Calls("StopInstances"))
	return v, result
}

func testUnmountKeepsWrites(t *testing.T, r *rig) {
	v, result := writeAndDestroy(t, r, nil)
	v.assertIntact(t)
	assert.Empty(t, result.Warnings())
}

func testPlainDetachLosesWrites(t *testing.T, r *rig) {
	v, _ := writeAndDestroy(t, r, harness.Props{"unmountBeforeDetaching": false})
	clean, kept := v.inspect(t)
	t.Logf("%d of 100 files kept; clean: %t", kept, clean)
	assert.False(t, clean)
	assert.Less(t, kept, 100)
	assert.Empty(t, r.Cloud.Commands())
}

func testEveryMountGoes(t *testing.T, r *rig) {
	// The other volume arrives first, so a guess from the name /dev/sdf would hit it.
	other, v := r.formattedVolume("ext4"), r.partitionedVolume()
	r.attach(other, "/dev/sdg")
	r.on(t, other, "mkdir /mnt/other; mount $disk /mnt/other; hold 'exec 3>/mnt/other/open'")
	defer r.primary.sh(t, "let_go")
	before := r.primary.mounts(t)

	r.Declare(harness.Program{"data": attachment(v)})
	r.Up()
	r.on(t, v, manyMounts+`
		mkdir /mnt/other/ours /mnt/data/again
		mount -o bind /mnt/data /mnt/other/ours
		mount -o bind '/mnt/my logs' /mnt/data/again
		write_files /mnt/data
		write_files '/mnt/my logs'`)
	r.Destroy()

	assert.Equal(t, before, r.primary.mounts(t))
	v.partition(t, 1).assertIntact(t)
	v.partition(t, 2).assertIntact(t)
}

func testFailover(t *testing.T, r *rig) {
	// The writer appends each line to the volume, and then to a copy in memory.
	const start = `set -e
mount -o commit=600 "$DEVICE" /mnt/data
cat /mnt/data/log >/tmp/found || true
rm -f /tmp/stop /tmp/written
(
	exec 3>>/mnt/data/log
	until [ -e /tmp/stop ]; do
		line=$(cat /proc/sys/kernel/random/uuid)
		echo "$line" >&3
		echo "$line" >>/tmp/written
		sleep 0.2
	done
	echo last | tee -a /tmp/written >&3
	exec 3>&-
	rm /tmp/stop
) &`
	const stop = "touch /tmp/stop; while [ -e /tmp/stop ]; do sleep 0.1; done"
	data := attachment(r.formattedVolume("ext4")).With("commandAfterAttaching", start).With("commandBeforeDetaching", stop)
	r.Declare(harness.Program{"data": data})
	r.Up()
	r.primary.sh(t, "await test -s /tmp/written")

	r.Declare(harness.Program{"data": data.With("instanceId", standby)})
	assert.Equal(t, map[string]string{"data": "replace"}, r.Run("up").Changes())

	written := r.primary.sh(t, "cat /tmp/written")
	assert.Regexp(t, `(?s)^.{36}\n.*last$`, written)
	assert.Equal(t, written, r.standby.sh(t, "cat /tmp/found"))
	t.Logf("the standby found all %d lines", strings.Count(written, "\n")+1)
	r.standby.sh(t, "await test -s /tmp/written")
	assert.Empty(t, r.Sim.Calls("StopInstances"))
	r.Destroy()
}

func testCommandsRunAsWritten(t *testing.T, r *rig) {
	const secret = "correct-horse"
	const command = `printf '%s\n' "it's \"quoted\"" "$(echo sub)" '{{ x }} {{ssm:/key}}' é "$VOLUME_ID" >/tmp/said
cat >>/tmp/said <<'END'
$HOME \n ` + "`id`" + `
END
test -b "$DEVICE" && echo ` + secret + " | tee -a /tmp/said\n"
	v := r.formattedVolume("ext4")
	data := attachment(v).With("commandAfterAttaching", harness.Secret(command+"exit 7"))
	r.Declare(harness.Program{"data": data})
	failed := r.UpFails()
	assert.Contains(t, failed.Errors(), "exit status 7")
	log := "/run/awsattach/" + v.id + "-after-attaching.log"
	assert.Contains(t, failed.Errors(), log)
	assert.Equal(t, secret, r.primary.sh(t, "cat "+log))

	r.Declare(harness.Program{"data": data.With("commandAfterAttaching", harness.Secret(command))})
	mended := r.Up("--diff")
	assert.Equal(t, "it's \"quoted\"\nsub\n{{ x }} {{ssm:/key}}\né\n"+v.id+"\n$HOME \\n `id`\n"+secret,
		r.primary.sh(t, "cat /tmp/said"))
	assert.Equal(t, awssim.Attached, r.Cloud.VolumeAttachment(v.id, primary).State)

	history, err := json.Marshal(r.Cloud.Commands())
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprint(failed.Output, mended.Output, r.Run("stack", "export").Output, string(history)), secret)
}
