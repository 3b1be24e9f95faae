package scenarios

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource/sig"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// The other providers' plugins are not installed, so a run fails if the engine asks one of them to delete.

// A former is a resource in a stack's state, as another provider recorded it. The
// shapes are those of @pulumi/aws 6.83.4 and 7.42.0, and @pulumi/aws-native 1.79.0.
type former struct {
	token, id       string
	inputs, outputs harness.Props
	// successor is the declaration that names the same join.
	successor harness.Resource
}

type formerStack map[string]former

func union(all ...harness.Props) harness.Props {
	merged := harness.Props{}
	for _, props := range all {
		maps.Copy(merged, props)
	}
	return merged
}

// bridged is a resource of pulumi-aws v6.
func bridged(token, id string, inputs, computed harness.Props, successor harness.Resource) former {
	return former{
		token: token, id: id, successor: successor,
		inputs:  union(inputs, harness.Props{"__defaults": []any{}}),
		outputs: union(inputs, computed, harness.Props{"id": id, "__meta": `{"schema_version":"0"}`}),
	}
}

func (f former) with(props harness.Props) former {
	f.inputs, f.outputs = union(f.inputs, props), union(f.outputs, props)
	return f
}

func (f former) declaredAs(successor harness.Resource) former {
	f.successor = successor
	return f
}

// v7 records the region, and the network card.
func (f former) v7() former {
	f = f.with(harness.Props{"region": harness.Region})
	f.outputs["__pulumi_raw_state_delta"] = harness.Props{"obj": harness.Props{}}
	if f.successor.Type == harness.InterfaceType {
		f.outputs["networkCardIndex"] = 0
	}
	return f
}

func native(token, id string, inputs, computed harness.Props, successor harness.Resource) former {
	return former{
		token: token, id: id, successor: successor, inputs: inputs,
		outputs: union(inputs, computed, harness.Props{"__inputs": recordedSecret(inputs)}),
	}
}

func recordedSecret(value any) harness.Props {
	text, _ := json.Marshal(value) // Tests pass only what JSON can hold.
	return harness.Props{sig.Key: sig.Secret, "plaintext": string(text)}
}

// The next six make a join in the cloud, on an instance of its own, and return its former state.

func awsVolume(cloud *awssim.Region) former {
	id, instance := addVolume(cloud), addInstance(cloud)
	cloud.AttachVolume(id, instance, "/dev/sdf")
	return bridged("aws:ec2/volumeAttachment:VolumeAttachment", "vai-1234567890",
		harness.Props{"deviceName": "/dev/sdf", "volumeId": id, "instanceId": instance},
		harness.Props{"forceDetach": nil, "skipDestroy": nil, "stopInstanceBeforeDetaching": nil},
		volume(id, instance, "/dev/sdf"))
}

func awsInterface(cloud *awssim.Region) former {
	id, instance := addInterface(cloud), addInstance(cloud)
	attachment := cloud.AttachInterface(id, instance, 1)
	return bridged("aws:ec2/networkInterfaceAttachment:NetworkInterfaceAttachment", attachment,
		harness.Props{"networkInterfaceId": id, "instanceId": instance, "deviceIndex": 1},
		harness.Props{"attachmentId": attachment, "status": "attached"},
		networkInterface(id, instance, 1))
}

func awsRegistration(cloud *awssim.Region) former {
	instance, attributes := addInstance(cloud), harness.Props{"AWS_INSTANCE_IPV4": "10.0.0.1"}
	cloud.Register(awssim.DNSService, instance, map[string]string{"AWS_INSTANCE_IPV4": "10.0.0.1"})
	return bridged("aws:servicediscovery/instance:Instance", instance,
		harness.Props{"serviceId": awssim.DNSService, "instanceId": instance, "attributes": attributes}, nil,
		registration(awssim.DNSService, instance, attributes))
}

func nativeVolume(cloud *awssim.Region) former {
	f := awsVolume(cloud)
	return native("aws-native:ec2:VolumeAttachment", f.text("volumeId")+"|"+f.text("instanceId"),
		f.successor.Properties, nil, f.successor)
}

func nativeInterface(cloud *awssim.Region) former {
	f := awsInterface(cloud)
	cloud.SetInterfaceDeleteOnTermination(f.text("networkInterfaceId"), true)
	return native("aws-native:ec2:NetworkInterfaceAttachment", f.id,
		f.successor.With("deviceIndex", "1").Properties,
		harness.Props{"attachmentId": f.id, "deleteOnTermination": true, "enaSrdSpecification": harness.Props{
			"enaSrdEnabled": false, "enaSrdUdpSpecification": harness.Props{"enaSrdUdpEnabled": false},
		}}, f.successor)
}

func nativeRegistration(cloud *awssim.Region) former {
	f := awsRegistration(cloud)
	return native("aws-native:servicediscovery:Instance", awssim.DNSService+"|"+f.id,
		f.successor.With("attributes", nil).With("instanceAttributes", f.inputs["attributes"]).Properties,
		nil, f.successor)
}

func (f former) text(property string) string { return f.inputs[property].(string) }

func everyFormerShape(cloud *awssim.Region) formerStack {
	return formerStack{
		"volume6": awsVolume(cloud), "volume7": awsVolume(cloud).v7(), "volumeNative": nativeVolume(cloud),
		"nic6": awsInterface(cloud), "nic7": awsInterface(cloud).v7(), "nicNative": nativeInterface(cloud),
		"web6": awsRegistration(cloud), "web7": awsRegistration(cloud).v7(), "webNative": nativeRegistration(cloud),
	}
}

func (stack formerStack) program(aliased bool) harness.Program {
	program := harness.Program{}
	for name, f := range stack {
		program[name] = f.successor
		if aliased {
			program[name] = f.successor.Option("aliases", []any{harness.Props{"type": f.token}})
		}
	}
	return program
}

// load makes the stack the scene's state, and declares its successors with their aliases.
func (stack formerStack) load(t *testing.T, s *harness.Scene) {
	t.Helper()
	root := s.URN("pulumi:pulumi:Stack", "test-dev")
	resources := []harness.Props{{"urn": root, "type": "pulumi:pulumi:Stack"}}
	providers := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(stack)) {
		f := stack[name]
		pkg, _, _ := strings.Cut(f.token, ":")
		if providers[pkg] == "" {
			const id = "5f3c1d52-7b0e-4a8e-9d47-0c6a2f1e8b90"
			token, config := "pulumi:providers:"+pkg, harness.Props{"region": harness.Region, "version": "7.42.0"}
			urn := s.URN(token, "default_7_42_0")
			providers[pkg] = urn + "::" + id
			resources = append(resources, harness.Props{
				"urn": urn, "type": token, "custom": true, "id": id, "inputs": config, "outputs": config,
			})
		}
		resources = append(resources, harness.Props{
			"urn": s.URN(f.token, name), "type": f.token, "custom": true, "id": f.id,
			"parent": root, "provider": providers[pkg], "inputs": f.inputs, "outputs": f.outputs,
		})
	}
	settings, err := os.ReadFile(filepath.Join(s.Dir, "Pulumi."+harness.StackName+".yaml"))
	require.NoError(t, err)
	var secrets struct {
		URL string `yaml:"secretsprovider" json:"url"`
		Key string `yaml:"encryptedkey" json:"encryptedkey"`
	}
	require.NoError(t, yaml.Unmarshal(settings, &secrets))
	export, err := json.Marshal(harness.Props{"version": 3, "deployment": harness.Props{
		"resources":         resources,
		"secrets_providers": harness.Props{"type": "cloud", "state": secrets},
	}})
	require.NoError(t, err)
	s.ImportState(string(export))
	s.Declare(stack.program(true))
	s.Sim.ResetCalls()
}
