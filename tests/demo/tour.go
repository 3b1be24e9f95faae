package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// A tour runs commands until one fails, and then does nothing more.
type tour struct {
	ctx     context.Context
	sandbox *harness.Sandbox
	cloud   *awssim.Region
	err     error
}

func (t *tour) run() {
	t.heading("1. Attach, format and mount a new volume, attach a network interface, and register the server")
	t.pulumi("up", "--yes", "--skip-preview")
	t.showCloud()

	t.heading("2. Drill a failover: every check, in AWS and in both guests, and no change")
	t.pulumi("config", "set", "instanceId", awssim.InstanceB)
	t.pulumi("config", "set", "address", "10.0.0.20")
	t.pulumiWith("AWSATTACH_DRILL=1", "preview")

	t.heading("3. Fail over to the standby: unmount, detach, attach, mount")
	t.pulumi("up", "--yes", "--skip-preview")
	t.showCloud()

	t.heading("4. That server dies: fence it, and fail back")
	t.cloud.SetAgent(awssim.InstanceB, awssim.AgentConnectionLost)
	t.pulumi("config", "set", "instanceId", awssim.InstanceA)
	t.pulumi("config", "set", "address", "10.0.0.10")
	t.pulumiWith("AWSATTACH_FENCE="+awssim.InstanceB, "up", "--yes", "--skip-preview")
	t.showCloud()

	t.heading("5. Import a volume that someone attached by hand")
	t.cloud.AttachVolume(awssim.VolumeB, awssim.InstanceA, "/dev/sdg")
	t.pulumi("import", harness.VolumeType, "logs", awssim.VolumeB, "--yes", "--protect=false")
	t.showCloud()

	t.heading("6. Remove it all")
	t.pulumi("destroy", "--yes", "--skip-preview")
	t.showCloud()
}

func (t *tour) heading(text string) {
	if t.err == nil {
		fmt.Printf("\n%s\n%s\n", text, strings.Repeat("=", len(text)))
	}
}

func (t *tour) pulumi(args ...string) { t.pulumiWith("", args...) }

// pulumiWith takes a variable, as NAME=VALUE, or "".
func (t *tour) pulumiWith(variable string, args ...string) {
	if t.err != nil {
		return
	}
	line := strings.TrimSpace(variable + " pulumi " + strings.Join(args, " "))
	fmt.Printf("\n$ %s\n", line)
	cmd := t.sandbox.Command(t.ctx, args...)
	cmd.Env = append(cmd.Env, strings.Fields(variable)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// The terminal has sent Ctrl-C to Pulumi too; let it stop its plugins.
	cmd.Cancel = nil
	if err := cmd.Run(); err != nil {
		t.err = fmt.Errorf("%s: %w", line, err)
	}
}

func (t *tour) showCloud() {
	if t.err != nil {
		return
	}
	var joins []string
	for _, a := range t.cloud.AllVolumeAttachments() {
		join := fmt.Sprintf("%s %s to %s as %s", a.VolumeID, a.State, a.InstanceID, a.Device)
		if t.cloud.Mounted(a.VolumeID, a.InstanceID) {
			join += ", and mounted"
		}
		joins = append(joins, join)
	}
	for _, a := range t.cloud.AllInterfaceAttachments() {
		joins = append(joins, fmt.Sprintf("%s %s to %s at index %d",
			a.InterfaceID, a.State, a.InstanceID, a.DeviceIndex))
	}
	registrations := t.cloud.Registrations(awssim.DNSService)
	for _, id := range slices.Sorted(maps.Keys(registrations)) {
		joins = append(joins, fmt.Sprintf("%s lists %s at %s:%s",
			awssim.DNSService, id, registrations[id]["AWS_INSTANCE_IPV4"], registrations[id]["AWS_INSTANCE_PORT"]))
	}
	if len(joins) == 0 {
		joins = []string{"nothing attached, nothing registered"}
	}
	fmt.Printf("\nThe simulated AWS now has:\n    %s\n", strings.Join(joins, "\n    "))
	if lost := t.cloud.UncleanDetaches(); len(lost) > 0 {
		t.err = fmt.Errorf("%s was detached while it was mounted", lost[0].VolumeID)
	}
}
