import * as awsattach from "@awsattach/pulumi";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const instanceId = config.require("instanceId");

const disk = new awsattach.VolumeAttachment("data", {
    volumeId: config.require("volumeId"),
    instanceId,
    device: "/dev/sdf",
    // Formatted only if blank, mounted at every boot, and unmounted before a detach.
    mount: { path: "/data", fileSystem: "xfs" },
});
export const devicePath = disk.nvmeDevicePath;

const nic = new awsattach.NetworkInterfaceAttachment("service", {
    networkInterfaceId: config.require("networkInterfaceId"),
    instanceId,
    deviceIndex: 1,
}, { dependsOn: [disk] }); // If the disk cannot move, the address stays with it.
export const attachmentId = nic.attachmentId;

new awsattach.InstanceRegistration("api", {
    serviceId: config.require("serviceId"),
    instanceId,
    attributes: {
        AWS_INSTANCE_IPV4: config.require("address"),
        AWS_INSTANCE_PORT: config.require("port"),
    },
}, { dependsOn: [disk, nic] });
