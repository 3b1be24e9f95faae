package ebs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/awsconn"
	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// What a mount needs to know from AWS.

const (
	resizePoll = time.Second
	// resizeAppears is how long reads may miss a resize that has just been asked for.
	resizeAppears = 5 * time.Second
)

func mountObstacles(settings Settings, volume *types.Volume) []*report.Obstacle {
	if !settings.Mounts || volume == nil || !aws.ToBool(volume.MultiAttachEnabled) {
		return nil
	}
	return []*report.Obstacle{{
		Severity: report.Hopeless,
		Cause: "volume " + aws.ToString(volume.VolumeId) +
			" has Multi-Attach, and ext4 or XFS is corrupted when two instances mount it",
		Advice: "Remove mount. A cluster file system can be mounted in commandAfterAttaching.",
	}}
}

// Origin reads what AWS says of where a volume's contents come from.
func (s *Service) Origin(ctx context.Context, volumeID string) (plan.Origin, error) {
	volume, err := watch.Find(watch.Appear, func(within time.Duration) (*types.Volume, error) {
		return s.volumes.Read(ctx, volumeID, within)
	})
	if volume == nil {
		return plan.Origin{}, cmp.Or(err, report.NotFound("volume "+volumeID, s.instances.Place).Err())
	}
	return plan.Origin{
		Snapshot: aws.ToString(volume.SnapshotId), Source: aws.ToString(volume.SourceVolumeId),
		AgeDays: time.Since(aws.ToTime(volume.CreateTime)).Hours() / 24,
	}, err
}

// IsCopy reports whether a volume is known to come from a snapshot or from another volume, and so is never formatted.
func (s *Service) IsCopy(ctx context.Context, volumeID string) bool {
	volume, _ := s.recent.Read(ctx, volumeID, true) // it serves only a preview's words
	return volume != nil && aws.ToString(volume.SnapshotId)+aws.ToString(volume.SourceVolumeId) != ""
}

// Instances reads where a volume is attached.
func (s *Service) Instances(ctx context.Context, volumeID string) (attachedTo []string, exists bool, _ error) {
	volume, err := watch.Find(watch.Settle, func(within time.Duration) (*types.Volume, error) {
		return s.volumes.Read(ctx, volumeID, within)
	})
	for _, live := range (Join{}).in(volume) {
		attachedTo = append(attachedTo, live.InstanceID)
	}
	return attachedTo, volume != nil, err
}

// AwaitSize returns once a volume has at least the given size and is past "modifying", when a guest can see that.
func (s *Service) AwaitSize(ctx context.Context, volumeID string, sizeGiB int) error {
	for began := time.Now(); ; {
		modifying, err := s.isModifying(ctx, volumeID)
		mayBeModifying := awsconn.IsDenied(err)
		if err != nil && !mayBeModifying {
			return err
		}
		volume, err := s.volumes.Read(ctx, volumeID, 0)
		switch {
		case err != nil:
			return err
		case volume == nil, modifying:
		case int(aws.ToInt32(volume.Size)) >= sizeGiB:
			return nil
		case !mayBeModifying && time.Since(began) > resizeAppears:
			return &report.Problem{
				Cause:  fmt.Sprintf("mount.size is %d GiB, but %s has %d", sizeGiB, volumeID, aws.ToInt32(volume.Size)),
				Advice: "It is mounted. Grow the volume itself first, and take mount.size from its size.",
			}
		}
		report.Waiting(ctx, fmt.Sprintf("waiting for AWS to grow %s to %d GiB", volumeID, sizeGiB),
			"Check `aws ec2 describe-volumes-modifications --volume-ids "+volumeID+"`.")
		if watch.Sleep(ctx, resizePoll) != nil {
			return report.Interrupted(ctx)
		}
	}
}

func (s *Service) isModifying(ctx context.Context, volumeID string) (bool, error) {
	// By ID, the call fails for a volume that was never modified.
	last, err := s.client.DescribeVolumesModifications(ctx, &ec2.DescribeVolumesModificationsInput{
		Filters: []types.Filter{instances.Filter("volume-id", volumeID)},
	})
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(last.VolumesModifications, func(m types.VolumeModification) bool {
		return m.ModificationState == types.VolumeModificationStateModifying
	}), nil
}
