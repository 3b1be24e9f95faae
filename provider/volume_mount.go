package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/ebs"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// VolumeMount is a volume attachment's mount input. input.Mount checks it.
type VolumeMount struct {
	Path       string   `pulumi:"path"`
	FileSystem *string  `pulumi:"fileSystem,optional"`
	Options    []string `pulumi:"options,optional"`
	Owner      *string  `pulumi:"owner,optional"`
	Services   []string `pulumi:"services,optional"`
	Size       *int     `pulumi:"size,optional"`
}

// Annotate describes the fields.
func (m *VolumeMount) Annotate(a infer.Annotator) {
	a.Describe(m, "How a volume is kept mounted in the guest.")
	a.Describe(&m.Path, "Where the volume is mounted, now and after every boot. It must not have files in it.")
	a.Describe(&m.FileSystem, "`ext4` or `xfs`: what to make on a blank volume. Left out, nothing is ever formatted.")
	a.Describe(&m.Options, "Mount options, such as `noatime`.")
	a.Describe(&m.Owner, "`user` or `user:group`, for the top folder of a file system that is made. Left out, root.")
	a.Describe(&m.Services, "The systemd units that use the volume. They are stopped before it leaves, started when "+
		"the last of their volumes arrives, and kept from starting on an instance that lacks it.")
	a.Describe(&m.Size, "The volume's size in GiB. When it grows, so do the partition and the file system.")
}

// mountOf returns the mount of a volume attachment's properties, or nil. What is unknown in it is empty.
func mountOf(properties property.Map) *guest.Mount {
	if !properties.Get("mount").IsMap() {
		return nil
	}
	m, _ := input.Decode[VolumeMount](properties.Get("mount").AsMap()) // Check has seen to the types
	return &guest.Mount{
		VolumeID: input.Text(properties, "volumeId"), Path: m.Path, Options: m.Options, Services: m.Services,
		FileSystem: valueOr(m.FileSystem, ""), Owner: valueOr(m.Owner, ""), SizeGiB: valueOr(m.Size, 0),
	}
}

// mountToTakeDown is also set for a mount that the program drops in the very update that replaces the attachment.
func mountToTakeDown(state property.Map) *guest.Mount {
	if m := mountOf(state); m != nil || state.Get("fileSystemFound").IsNull() {
		return m
	}
	return &guest.Mount{}
}

// changes reports whether the guest has anything to do for an update from another mount. Either may be nil.
func (m *VolumeMount) changes(old *VolumeMount) bool {
	if m == nil || old == nil {
		return m != old
	}
	return m.Path != old.Path || !slices.Equal(m.Options, old.Options) || !slices.Equal(m.Services, old.Services) ||
		valueOr(m.FileSystem, "") != valueOr(old.FileSystem, "") || valueOr(m.Size, 0) > valueOr(old.Size, 0)
}

// prepareMount adds to a mount, if there is one, what the program and AWS know. It returns the volume's
// fileSystemFound, which a step that is left to another resource may set after this one has returned.
func (op *operation) prepareMount(m *guest.Mount, foundBefore *string) *atomic.Pointer[string] {
	var found atomic.Pointer[string]
	found.Store(foundBefore)
	if m == nil {
		return &found
	}
	m.Follows = input.Text(op.Replaced, "volumeId")
	m.Others = func() (others []guest.Mount) {
		for _, neighbour := range op.Neighbours() {
			if other := mountOf(neighbour); other != nil {
				others = append(others, *other)
			}
		}
		return others
	}
	m.History = func(ctx context.Context) (guest.History, error) {
		history, err := op.volumes.History(ctx, m.VolumeID)
		history.HadFileSystem = found.Load() != nil
		return history, err
	}
	m.Found = func(fileSystem string) { found.Store(&fileSystem) }
	m.AwaitSize = func(ctx context.Context) error { return op.volumes.AwaitSize(ctx, m.VolumeID, m.SizeGiB) }
	return &found
}

// knownFileSystem returns what an earlier state has found on the volume that the inputs name, if anything.
func knownFileSystem(old, next property.Map) string {
	if input.Text(old, "volumeId") != input.Text(next, "volumeId") {
		return ""
	}
	return input.Text(old, "fileSystemFound")
}

// checkFileSystem refuses a replacement whose mount is known to fail.
func checkFileSystem(old, next property.Map) error {
	m, found := mountOf(next), knownFileSystem(old, next)
	if m == nil || m.FileSystem == "" || found == "" || found == m.FileSystem {
		return nil
	}
	return &report.Problem{
		Cause:  fmt.Sprintf("%s holds %s, not %s", m.VolumeID, found, m.FileSystem),
		Advice: "Set mount.fileSystem to what the volume holds, or leave it out.",
	}
}

// mountEffects tells a preview what may be formatted, and what an update in place does in the guest.
func mountEffects(old, next property.Map, inPlace bool) (effects []string) {
	say := func(format string, args ...any) { effects = append(effects, fmt.Sprintf(format, args...)) }
	was, now := mountOf(old), mountOf(next)
	if now != nil && now.FileSystem != "" && knownFileSystem(old, next) == "" {
		say("if %s is blank, it will be formatted as %s.", cmp.Or(now.VolumeID, "the volume"), now.FileSystem)
	}
	if err := checkFileSystem(old, next); err != nil {
		say("this will fail: %v", err)
	}
	switch {
	case next.Get("mount").IsComputed():
		say("mount is not known yet: it may format a blank volume, and restart services.")
	case now == nil && was != nil && inPlace:
		say("%s stays mounted until the next boot, and no service is kept from starting without it.", was.Path)
	case now == nil, was != nil && !inPlace:
	case was == nil:
		if len(now.Services) > 0 {
			say("this will start or restart %s, unless the volume is mounted there already.", list(now.Services))
		}
	case was.Path != now.Path:
		services := slices.Compact(slices.Sorted(slices.Values(slices.Concat(was.Services, now.Services))))
		say("%s will be unmounted for its new path, which stops %s.", was.Path, list(services))
	case !slices.Equal(was.Options, now.Options):
		say("%s will be remounted in place, which stops no service.", was.Path)
	case !slices.Equal(was.Services, now.Services):
		say("%s stays mounted, and no service is stopped.", was.Path)
	}
	if inPlace && was != nil && now != nil && now.SizeGiB > was.SizeGiB {
		say("the file system will be grown to fill the volume, while it stays mounted.")
	}
	return effects
}

// serviceCosts names the services that a replacement stops.
func serviceCosts(was, now VolumeAttachmentProperties, policy ebs.Policy) []string {
	if was.Mount == nil || len(was.Mount.Services) == 0 || !policy.Unmounts() {
		return nil
	}
	until := "and start it nowhere"
	if now.Mount != nil {
		until = "until its volumes are mounted on " + cmp.Or(now.InstanceID, "the new instance")
	}
	return []string{fmt.Sprintf("this replacement will stop %s on instance %s, %s.",
		list(was.Mount.Services), was.InstanceID, until)}
}

func list(services []string) string { return cmp.Or(strings.Join(services, ", "), "no service") }
