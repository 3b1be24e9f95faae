package main

import (
	"github.com/awsattach/pulumi-awsattach/sdk/go/awsattach"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi/config"
)

func program(ctx *pulumi.Context) error {
	cfg := config.New(ctx, "")
	instanceID := pulumi.String(cfg.Require("instanceId"))

	disk, err := awsattach.NewVolumeAttachment(ctx, "data", &awsattach.VolumeAttachmentArgs{
		VolumeId:   pulumi.String(cfg.Require("volumeId")),
		InstanceId: instanceID,
		Device:     pulumi.String("/dev/sdf"),
		// Formatted only if blank, mounted at every boot, and unmounted before a detach.
		Mount: awsattach.VolumeMountArgs{Path: pulumi.String("/data"), FileSystem: pulumi.String("xfs")},
	})
	if err != nil {
		return err
	}
	ctx.Export("devicePath", disk.NvmeDevicePath)

	nic, err := awsattach.NewNetworkInterfaceAttachment(ctx, "service", &awsattach.NetworkInterfaceAttachmentArgs{
		NetworkInterfaceId: pulumi.String(cfg.Require("networkInterfaceId")),
		InstanceId:         instanceID,
		DeviceIndex:        pulumi.Int(1),
	}, pulumi.DependsOn([]pulumi.Resource{disk})) // If the disk cannot move, the address stays with it.
	if err != nil {
		return err
	}
	ctx.Export("attachmentId", nic.AttachmentId)

	if _, err := awsattach.NewInstanceRegistration(ctx, "api", &awsattach.InstanceRegistrationArgs{
		ServiceId:  pulumi.String(cfg.Require("serviceId")),
		InstanceId: instanceID,
		Attributes: pulumi.StringMap{
			"AWS_INSTANCE_IPV4": pulumi.String(cfg.Require("address")),
			"AWS_INSTANCE_PORT": pulumi.String(cfg.Require("port")),
		},
	}, pulumi.DependsOn([]pulumi.Resource{disk, nic})); err != nil {
		return err
	}

	return nil
}
