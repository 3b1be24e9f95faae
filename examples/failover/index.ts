// PostgreSQL on Debian, with its data and its write-ahead log on a volume each.
// Change instanceId to fail over, or the two volume IDs to restore. See docs/failover.md.
import * as awsattach from "@awsattach/pulumi";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const instanceId = config.require("instanceId");

const attach = (name: string, volumeId: string, device: string, path: string) =>
    new awsattach.VolumeAttachment(name, {
        volumeId,
        instanceId,
        device,
        mount: { path, fileSystem: "xfs", owner: "postgres", services: ["postgresql@15-main"] },
    });
const disks = [
    attach("data", config.require("dataVolumeId"), "/dev/sdf", "/var/lib/postgresql"),
    attach("wal", config.require("walVolumeId"), "/dev/sdg", "/srv/wal"),
];

const address = new awsattach.NetworkInterfaceAttachment("address", {
    networkInterfaceId: config.require("networkInterfaceId"),
    instanceId,
    deviceIndex: 1,
}, { dependsOn: disks });

new awsattach.InstanceRegistration("primary", {
    serviceId: config.require("serviceId"),
    instanceId,
    attributes: { AWS_INSTANCE_IPV4: config.require("address"), AWS_INSTANCE_PORT: "5432" },
}, { dependsOn: [...disks, address] });
