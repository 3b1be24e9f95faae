package ebs

import (
	"time"

	"github.com/awsattach/pulumi-awsattach/internal/refusal"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// DescribeInstances lists no instance store disks.
	deviceTaken = "No volume has that name, so an instance store disk probably does: set device to another, " +
		"or leave it out. After a forced detach, a name can also stay taken until the instance is stopped and started."
	stopFirst = "A volume with Marketplace codes attaches and detaches only while the instance is stopped: stop it, and run this again."
	checkIDs  = "Check volumeId, instanceId, the region and the credentials."
)

// These apply when reads show nothing in the way; what reads do show is judged by obstacles.
var attachRefusals = refusal.Table{
	{Code: "IncorrectInstanceState", Mentions: "marketplace", Advice: stopFirst},
	{Code: "OperationNotPermitted", Mentions: "marketplace", Advice: stopFirst},
	{Code: "IncorrectState", RetryFor: refusal.UntilDeadline},
	{Code: "IncorrectInstanceState", RetryFor: refusal.UntilDeadline},
	{
		Code: "OperationNotPermitted", Mentions: "modif", RetryFor: refusal.UntilDeadline,
		Advice: "A volume cannot be attached while it is being modified.",
	},
	{Code: "VolumeInUse", RetryFor: watch.Appear, Advice: "Detach the volume from its holder first."},
	{Code: "InvalidDevice.InUse", RetryFor: watch.Appear, Advice: deviceTaken},
	{Code: "InvalidParameterValue", Mentions: "in use", RetryFor: watch.Appear, Advice: deviceTaken},
	{
		Code: "InvalidParameterValue", RetryFor: 2 * time.Second,
		Advice: "Check device (/dev/sdf to /dev/sdp suit most instances) and ebsCardIndex.",
	},
	{Code: "InvalidVolume.NotFound", RetryFor: watch.Appear, Advice: checkIDs},
	{Code: "InvalidInstanceID.NotFound", RetryFor: watch.Appear, Advice: checkIDs},
	{Code: "InvalidInstanceAttributeValue", RetryFor: watch.Appear},
	{Code: "InvalidVolume.ZoneMismatch", Advice: "The volume and the instance must be in one availability zone."},
	{
		Code:   "AttachmentLimitExceeded",
		Advice: "Detach another volume or interface from the instance, or use a larger instance type.",
	},
	{
		Code:   "CardAttachmentLimitExceeded",
		Advice: "Set ebsCardIndex to another card, or detach a volume from this one.",
	},
	{Code: "CustomerKeyHasBeenRevoked", Advice: "Enable the volume's KMS key, and allow these credentials to use it."},
}

// Most of these mean "gone" or "not yet"; the next reads tell which.
var detachRefusals = refusal.Table{
	{Code: "IncorrectInstanceState", Mentions: "marketplace", Advice: stopFirst},
	{Code: "OperationNotPermitted", Mentions: "marketplace", Advice: stopFirst},
	{Code: "IncorrectState", RetryFor: refusal.UntilDeadline},
	{Code: "IncorrectInstanceState", RetryFor: refusal.UntilDeadline},
	{Code: "InvalidAttachment.NotFound", RetryFor: refusal.UntilDeadline},
	{Code: "InvalidVolume.NotFound", RetryFor: refusal.UntilDeadline},
	{Code: "InvalidInstanceID.NotFound", RetryFor: watch.Appear},
}
