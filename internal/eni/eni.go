// Package eni puts network interfaces on instances and takes them off.
package eni

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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
	ec2.DescribeNetworkInterfacesAPIClient
	AttachNetworkInterface(
		context.Context, *ec2.AttachNetworkInterfaceInput, ...func(*ec2.Options),
	) (*ec2.AttachNetworkInterfaceOutput, error)
	DetachNetworkInterface(
		context.Context, *ec2.DetachNetworkInterfaceInput, ...func(*ec2.Options),
	) (*ec2.DetachNetworkInterfaceOutput, error)
	ModifyNetworkInterfaceAttribute(
		context.Context, *ec2.ModifyNetworkInterfaceAttributeInput, ...func(*ec2.Options),
	) (*ec2.ModifyNetworkInterfaceAttributeOutput, error)
}

// A Join is the identity of an interface attachment.
type Join struct {
	InterfaceID, InstanceID string
	Card, Index             int
}

// ResourceID returns the ID of the join's resource.
func (j Join) ResourceID() string {
	return fmt.Sprintf("%s:%s:%d:%d", j.InterfaceID, j.InstanceID, j.Card, j.Index)
}

// An Attachment is a join as AWS has it.
type Attachment struct {
	Join
	ID, Status, MAC     string
	DeleteOnTermination bool
	Express, ExpressUDP bool
	QueueCount          *int
	// IsNew is set by an Attach that had to ask AWS for it.
	IsNew bool
}

// InGuest returns the attachment as a guest step knows it.
func (a *Attachment) InGuest() guest.Device {
	return guest.Device{InstanceID: a.InstanceID, ID: a.InterfaceID, MAC: a.MAC}
}

// Service serves the network interfaces of one region.
type Service struct {
	client       Client
	instances    *instances.Service
	guests       attachment.Guests
	turnstile    *attachment.Turnstile
	interfaces   *watch.Watcher[string, *types.NetworkInterface]
	recent       *watch.Recent[types.NetworkInterface]
	byAttachment *watch.Watcher[string, *types.NetworkInterface]
}

// New returns the Service for the client's region.
func New(client Client, guests attachment.Guests) *Service {
	s := &Service{client: client, instances: guests.Instances, guests: guests, turnstile: attachment.NewTurnstile()}
	s.interfaces = s.watcher("network-interface-id", func(i *types.NetworkInterface) *string {
		return i.NetworkInterfaceId
	})
	s.byAttachment = s.watcher("attachment.attachment-id", func(i *types.NetworkInterface) *string {
		return cmp.Or(i.Attachment, &types.NetworkInterfaceAttachment{}).AttachmentId
	})
	s.recent = watch.NewRecent(s.interfaces, func() *watch.Listing[*types.NetworkInterface] { return s.list() })
	return s
}

func (s *Service) watcher(
	filter string, key func(*types.NetworkInterface) *string,
) *watch.Watcher[string, *types.NetworkInterface] {
	fetch := func(ctx context.Context, ids []string) (map[string]*types.NetworkInterface, error) {
		all, err := s.list(instances.Filter(filter, ids...)).All(ctx)
		found := map[string]*types.NetworkInterface{}
		for _, described := range all {
			found[aws.ToString(key(described))] = described
		}
		return found, err
	}
	return watch.New(instances.MaxFilterValues, fetch).Remembering()
}

func (s *Service) list(filters ...types.Filter) *watch.Listing[*types.NetworkInterface] {
	pages := ec2.NewDescribeNetworkInterfacesPaginator(s.client,
		&ec2.DescribeNetworkInterfacesInput{Filters: filters, MaxResults: aws.Int32(instances.PageSize)})
	return watch.List("ec2:DescribeNetworkInterfaces", pages,
		func(page *ec2.DescribeNetworkInterfacesOutput, into map[string]*types.NetworkInterface) *string {
			for _, described := range page.NetworkInterfaces {
				into[aws.ToString(described.NetworkInterfaceId)] = &described
			}
			return page.NextToken
		})
}

// Find returns the attachment with the given identity or, if that names no
// instance, the interface's only one. It returns nil only once reads have agreed on that.
func (s *Service) Find(ctx context.Context, join Join, recorded string) (*Attachment, error) {
	return watch.Find(attachment.AbsenceProof(recorded), func(within time.Duration) (*Attachment, error) {
		described, err := s.interfaces.Read(ctx, join.InterfaceID, within)
		if live := onInstance(described); live != nil && (join.InstanceID == "" || live.Join == join) {
			return live, err
		}
		return nil, err
	})
}

// FindByID is Find for an attachment ID.
func (s *Service) FindByID(ctx context.Context, attachmentID string) (*Attachment, error) {
	return watch.Find(watch.Settle, func(within time.Duration) (*Attachment, error) {
		described, err := s.byAttachment.Read(ctx, attachmentID, within)
		return onInstance(described), err
	})
}

// List returns the attachments of an interface, an instance, both or, with
// neither, the whole region, ordered by instance and slot.
func (s *Service) List(ctx context.Context, interfaceID, instanceID string) ([]Attachment, error) {
	var filters []types.Filter
	if interfaceID != "" {
		filters = append(filters, instances.Filter("network-interface-id", interfaceID))
	}
	if instanceID != "" {
		filters = append(filters, instances.Filter("attachment.instance-id", instanceID))
	}
	interfaces, err := s.list(filters...).All(ctx)
	var all []Attachment
	for _, described := range interfaces {
		if live := onInstance(described); live != nil {
			all = append(all, *live)
		}
	}
	slices.SortFunc(all, func(a, b Attachment) int {
		return cmp.Or(cmp.Compare(a.InstanceID, b.InstanceID), a.Card-b.Card, a.Index-b.Index,
			cmp.Compare(a.InterfaceID, b.InterfaceID))
	})
	return all, err
}

// onInstance is attachmentOf without the attachments that AWS manages.
func onInstance(described *types.NetworkInterface) *Attachment {
	if live := attachmentOf(described); live != nil && live.InstanceID != "" {
		return live
	}
	return nil
}

func attachmentOf(described *types.NetworkInterface) *Attachment {
	if described == nil || described.Attachment == nil ||
		described.Attachment.Status == types.AttachmentStatusDetached {
		return nil
	}
	entry := described.Attachment
	live := &Attachment{
		Join: Join{
			InterfaceID: aws.ToString(described.NetworkInterfaceId),
			InstanceID:  aws.ToString(entry.InstanceId),
			Card:        int(aws.ToInt32(entry.NetworkCardIndex)),
			Index:       int(aws.ToInt32(entry.DeviceIndex)),
		},
		ID:                  aws.ToString(entry.AttachmentId),
		Status:              string(entry.Status),
		MAC:                 aws.ToString(described.MacAddress),
		DeleteOnTermination: aws.ToBool(entry.DeleteOnTermination),
	}
	if express := entry.EnaSrdSpecification; express != nil {
		live.Express = aws.ToBool(express.EnaSrdEnabled)
		live.ExpressUDP = express.EnaSrdUdpSpecification != nil &&
			aws.ToBool(express.EnaSrdUdpSpecification.EnaSrdUdpEnabled)
	}
	if entry.EnaQueueCount != nil {
		live.QueueCount = new(int(*entry.EnaQueueCount))
	}
	return live
}

func (j Join) subject() string {
	return "interface " + j.InterfaceID + " on instance " + j.InstanceID
}

// observer reads one join, and keeps what it last saw.
type observer struct {
	*Service
	join      Join
	described *types.NetworkInterface
	live      *Attachment // the last one seen, even if later reads lack it
	// expected is the ID of the attachment that we made. Any other comes from a stale read.
	expected string
}

func (o *observer) observe(ctx context.Context, within time.Duration) (attachment.Sighting, error) {
	described, err := o.interfaces.Read(ctx, o.join.InterfaceID, within)
	if err != nil {
		return attachment.Sighting{}, err
	}
	o.described = described
	live := attachmentOf(described)
	if live == nil || live.Join != o.join || (o.expected != "" && live.ID != o.expected) {
		return attachment.Sighting{}, nil
	}
	o.live = live
	return attachment.Sighting{State: live.Status, Generation: live.ID}, nil
}
