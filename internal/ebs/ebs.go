// Package ebs puts EBS volumes on instances and takes them off.
package ebs

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/attachment"
	"github.com/awsattach/pulumi-awsattach/internal/guest"
	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

// Client is the part of EC2 that this package calls.
type Client interface {
	ec2.DescribeVolumesAPIClient
	ec2.DescribeVolumesModificationsAPIClient
	AttachVolume(context.Context, *ec2.AttachVolumeInput, ...func(*ec2.Options)) (*ec2.AttachVolumeOutput, error)
	DetachVolume(context.Context, *ec2.DetachVolumeInput, ...func(*ec2.Options)) (*ec2.DetachVolumeOutput, error)
	ModifyInstanceAttribute(
		context.Context, *ec2.ModifyInstanceAttributeInput, ...func(*ec2.Options),
	) (*ec2.ModifyInstanceAttributeOutput, error)
}

// A Join is the identity of a volume attachment.
type Join struct {
	VolumeID, InstanceID string
	Device               string // "" matches any device
	Card                 *int   // nil matches any card
}

// An Attachment is a join as AWS has it.
type Attachment struct {
	Join
	State               string
	DeleteOnTermination bool
	// IsNew is set by an Attach that had to ask AWS for it.
	IsNew bool
}

// ResourceID returns the ID of the join's resource.
func (j Join) ResourceID() string { return j.Device + ":" + j.VolumeID + ":" + j.InstanceID }

// InGuest returns the join as a guest step knows it.
func (j Join) InGuest() guest.Device {
	return guest.Device{InstanceID: j.InstanceID, ID: j.VolumeID, Name: j.Device}
}

// Service serves the volumes of one region.
type Service struct {
	client    Client
	instances *instances.Service
	guests    attachment.Guests
	turnstile *attachment.Turnstile
	// allowedDetaches has the joins whose dry run has passed.
	allowedDetaches sync.Map
	volumes         *watch.Watcher[string, *types.Volume]
	recent          *watch.Recent[types.Volume]
	names           pickedNames
}

// New returns the Service for the client's region.
func New(client Client, guests attachment.Guests) *Service {
	s := &Service{client: client, instances: guests.Instances, guests: guests, turnstile: attachment.NewTurnstile()}
	s.volumes = watch.New(instances.MaxFilterValues, s.fetch).Remembering()
	s.recent = watch.NewRecent(s.volumes, func() *watch.Listing[*types.Volume] { return s.list() })
	return s
}

func (s *Service) fetch(ctx context.Context, ids []string) (map[string]*types.Volume, error) {
	return s.list(instances.Filter("volume-id", ids...)).All(ctx)
}

func (s *Service) list(filters ...types.Filter) *watch.Listing[*types.Volume] {
	pages := ec2.NewDescribeVolumesPaginator(s.client,
		&ec2.DescribeVolumesInput{Filters: filters, MaxResults: aws.Int32(instances.PageSize)})
	return watch.List("ec2:DescribeVolumes", pages,
		func(page *ec2.DescribeVolumesOutput, into map[string]*types.Volume) *string {
			for _, volume := range page.Volumes {
				into[aws.ToString(volume.VolumeId)] = &volume
			}
			return page.NextToken
		})
}

// Find returns the attachments of a volume that match join, in which an empty
// instance or device matches any. It returns none only once reads have agreed on that.
func (s *Service) Find(ctx context.Context, join Join, recorded string) ([]Attachment, error) {
	found, err := watch.Find(attachment.AbsenceProof(recorded), func(within time.Duration) (*[]Attachment, error) {
		volume, err := s.volumes.Read(ctx, join.VolumeID, within)
		if matches := join.in(volume); len(matches) > 0 {
			return &matches, err
		}
		return nil, err
	})
	if found == nil {
		return nil, err
	}
	return *found, err
}

// List returns the attachments of a volume, an instance, both or, with neither,
// the whole region, ordered by instance and device.
func (s *Service) List(ctx context.Context, volumeID, instanceID string) ([]Attachment, error) {
	var filters []types.Filter
	if volumeID != "" {
		filters = append(filters, instances.Filter("volume-id", volumeID))
	}
	if instanceID != "" {
		filters = append(filters, instances.Filter("attachment.instance-id", instanceID))
	}
	volumes, err := s.list(filters...).All(ctx)
	var all []Attachment
	for _, volume := range volumes {
		all = append(all, Join{InstanceID: instanceID}.in(volume)...)
	}
	slices.SortFunc(all, func(a, b Attachment) int {
		return cmp.Or(cmp.Compare(a.InstanceID, b.InstanceID), cmp.Compare(a.Device, b.Device),
			cmp.Compare(a.VolumeID, b.VolumeID))
	})
	return all, err
}

// in returns the volume's attachments that match j. Those that AWS manages have no instance, and never match.
func (j Join) in(volume *types.Volume) []Attachment {
	return slices.DeleteFunc(attachments(volume), func(a Attachment) bool {
		return a.InstanceID == "" || !j.matches(a.Join)
	})
}

func (j Join) matches(live Join) bool {
	return (j.InstanceID == "" || j.InstanceID == live.InstanceID) &&
		(j.Device == "" || DeviceName(j.Device) == DeviceName(live.Device)) &&
		(j.Card == nil || live.Card == nil || *j.Card == *live.Card)
}

func (j Join) subject() string {
	return "volume " + j.VolumeID + " on instance " + j.InstanceID
}

func attachments(volume *types.Volume) []Attachment {
	if volume == nil {
		return nil
	}
	var found []Attachment
	for _, entry := range volume.Attachments {
		if entry.State == types.VolumeAttachmentStateDetached {
			continue
		}
		live := Attachment{
			Join: Join{
				VolumeID: aws.ToString(volume.VolumeId), InstanceID: aws.ToString(entry.InstanceId),
				Device: aws.ToString(entry.Device),
			},
			State:               string(entry.State),
			DeleteOnTermination: aws.ToBool(entry.DeleteOnTermination),
		}
		if entry.EbsCardIndex != nil {
			live.Card = new(int(*entry.EbsCardIndex))
		}
		found = append(found, live)
	}
	return found
}

// DeviceName returns a device without its optional /dev/ prefix.
func DeviceName(device string) string { return strings.TrimPrefix(device, "/dev/") }

// NVMePath returns the path under which Linux shows a volume on a Nitro instance.
func NVMePath(volumeID string) string {
	return "/dev/disk/by-id/nvme-Amazon_Elastic_Block_Store_" + strings.Replace(volumeID, "-", "", 1)
}

// observer reads one join, and keeps what it last saw.
type observer struct {
	*Service
	join   Join
	volume *types.Volume
	live   *Attachment // the last one seen, even if later reads lack it
}

func (o *observer) observe(ctx context.Context, within time.Duration) (attachment.Sighting, error) {
	volume, err := o.volumes.Read(ctx, o.join.VolumeID, within)
	if err != nil {
		return attachment.Sighting{}, err
	}
	o.volume = volume
	matches := o.join.in(volume)
	if len(matches) == 0 {
		return attachment.Sighting{}, nil
	}
	o.live = &matches[0]
	return attachment.Sighting{State: o.live.State}, nil
}
