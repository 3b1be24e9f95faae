name: awsattach-yaml
description: A server's data disk, second network interface and Cloud Map entry
runtime: yaml

config:
  instanceId: { type: string }
  volumeId: { type: string }
  networkInterfaceId: { type: string }
  serviceId: { type: string }
  address: { type: string }
  port: { type: integer }

resources:

  data:
    type: awsattach:index:VolumeAttachment
    properties:
      volumeId: ${volumeId}
      instanceId: ${instanceId}
      device: /dev/sdf
      # Formatted only if blank, mounted at every boot, and unmounted before a detach.
      mount: { path: /data, fileSystem: xfs }

  service:
    type: awsattach:index:NetworkInterfaceAttachment
    properties:
      networkInterfaceId: ${networkInterfaceId}
      instanceId: ${instanceId}
      deviceIndex: 1
    options:
      dependsOn: ["${data}"] # If the disk cannot move, the address stays with it.

  api:
    type: awsattach:index:InstanceRegistration
    properties:
      serviceId: ${serviceId}
      instanceId: ${instanceId}
      attributes:
        AWS_INSTANCE_IPV4: ${address}
        AWS_INSTANCE_PORT: ${port}
    options:
      dependsOn: ["${data}", "${service}"]
