import pulumi
import pulumi_awsattach as awsattach

config = pulumi.Config()
instance_id = config.require("instanceId")

disk = awsattach.VolumeAttachment(
    "data",
    volume_id=config.require("volumeId"),
    instance_id=instance_id,
    device="/dev/sdf",
    # Formatted only if blank, mounted at every boot, and unmounted before a detach.
    mount={"path": "/data", "file_system": "xfs"},
)
pulumi.export("devicePath", disk.nvme_device_path)

nic = awsattach.NetworkInterfaceAttachment(
    "service",
    network_interface_id=config.require("networkInterfaceId"),
    instance_id=instance_id,
    device_index=1,
    opts=pulumi.ResourceOptions(depends_on=[disk]),  # If the disk cannot move, the address stays with it.
)
pulumi.export("attachmentId", nic.attachment_id)

awsattach.InstanceRegistration(
    "api",
    service_id=config.require("serviceId"),
    instance_id=instance_id,
    attributes={
        "AWS_INSTANCE_IPV4": config.require("address"),
        "AWS_INSTANCE_PORT": config.require("port"),
    },
    opts=pulumi.ResourceOptions(depends_on=[disk, nic]),
)
