package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi-go-provider/infer"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/ebs"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

// VolumeMount is a volume attachment's mount input. input.Mount checks it.
type VolumeMount struct {
	Path          string   `pulumi:"path"`
	FileSystem    *string  `pulumi:"fileSystem,optional"`
	FormatOptions []string `pulumi:"formatOptions,optional"`
	Options       []string `pulumi:"options,optional"`
	Owner         *string  `pulumi:"owner,optional"`
	Services      []string `pulumi:"services,optional"`
	Size          *int     `pulumi:"size,optional"`
}

// Annotate describes the fields.
func (m *VolumeMount) Annotate(a infer.Annotator) {
	a.Describe(m, "How a volume is kept mounted in the guest.")
	a.Describe(&m.Path, "Where the volume is mounted, now and after every boot. It must not have files in it.")
	a.Describe(&m.FileSystem, "`ext4` or `xfs`: what to make on a blank volume. Left out, nothing is ever formatted.")
	a.Describe(&m.FormatOptions, "Further arguments for `mkfs`, such as `-i size=512`, for a file system that is made. "+
		"None of them can name another device.")
	a.Describe(&m.Options, "Mount options, such as `noatime`.")
	a.Describe(&m.Owner, "`user` or `user:group`, for the top folder of a file system that is made. Left out, root.")
	a.Describe(&m.Services, "The systemd units that use the volume. They are stopped before it leaves, with the sockets and timers that would wake them, "+
		"started when the last of their volumes arrives, and kept from starting on an instance that lacks it.")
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
		FormatOptions: m.FormatOptions, Secret: properties.Get("mount").HasSecrets(),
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

// mountSpellings returns the other forms in which a guest may quote a secret of a mount.
func mountSpellings(secret string) []string {
	if !strings.HasPrefix(secret, "/") {
		return guest.Mount{Services: []string{secret}}.Units()
	}
	spellings := []string{plan.Stem(secret), plan.Escape(secret), strings.ReplaceAll(secret, "%", "%%")}
	spellings = append(spellings, strings.ReplaceAll(plan.Stem(secret), `\`, `\\`))
	for folder := range strings.SplitSeq(secret, "/") {
		spellings = append(spellings, folder, plan.Stem(folder), plan.Escape(folder))
	}
	return spellings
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

// checkOneServer refuses a replacement that would start a service while the old volume goes on serving it.
func checkOneServer(old, next property.Map) error {
	was, now := mountOf(old), mountOf(next)
	if was == nil || now == nil || !was.SharesService(*now) || was.VolumeID == now.VolumeID || !failsOver(old, next) ||
		!valueOr(volumeOf(old).SkipDestroy, false) {
		return nil
	}
	return &report.Problem{
		Cause:  "skipDestroy would leave " + list(was.Services) + " running on " + was.VolumeID + ", beside the new one",
		Advice: "Set skipDestroy to false in an update of its own, or declare the new server as another resource.",
	}
}

// mountEffects tells a preview what may be formatted, and what an update in place does in the guest.
func mountEffects(ctx context.Context, in spec.Connection, old, next property.Map, inPlace bool) (effects []string) {
	say := func(format string, args ...any) { effects = append(effects, fmt.Sprintf(format, args...)) }
	was, now := mountOf(old), mountOf(next)
	if now != nil && now.FileSystem != "" && knownFileSystem(old, next) == "" {
		switch r, connected := in.(*region); {
		case !connected || now.VolumeID == "":
			say("if the volume is blank, and does not come from a snapshot, it is formatted as %s.", now.FileSystem)
		case !r.volumes.IsCopy(ctx, now.VolumeID):
			say("if %s is blank, it will be formatted as %s.", now.VolumeID, now.FileSystem)
		}
	}
	if problem := input.Text(old, "mountProblem"); problem != "" && inPlace && now != nil {
		say("this mends what the guest was last seen with, which may restart %s: %s.", list(now.Services), problem)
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
			say("this will start or restart %s, unless the volume is mounted there already, with these options.", list(now.Services))
		}
	case was.Path != now.Path:
		services := slices.Compact(slices.Sorted(slices.Values(slices.Concat(was.Services, now.Services))))
		say("%s will be unmounted for its new path, which stops %s.", was.Path, list(services))
	case plan.MayNeedRestart(was.Options, now.Options):
		say("%s will be remounted in place or, if that leaves an option without effect, mounted afresh, which restarts %s.",
			was.Path, list(now.Services))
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
		until = "and only then start it on " + cmp.Or(now.InstanceID, "the new instance") + ", once its volumes are mounted there"
	}
	return []string{fmt.Sprintf("this replacement will stop %s on instance %s, %s.",
		list(was.Mount.Services), was.InstanceID, until)}
}

func list(services []string) string { return cmp.Or(strings.Join(services, ", "), "no service") }
