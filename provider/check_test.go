package provider

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
	"github.com/awsattach/pulumi-awsattach/provider/internal/spec"
)

const (
	aVolume    = "vol-0123456789abcdef0"
	anInstance = "i-0123456789abcdef0"
	anENI      = "eni-0123456789abcdef0"
	aService   = "srv-0123456789abcdef"
	anARN      = "arn:aws:servicediscovery:eu-west-1:123456789012:service/" + aService
)

var (
	volumes       = bound("VolumeAttachment")
	interfaces    = bound("NetworkInterfaceAttachment")
	registrations = bound("InstanceRegistration")

	unknown = property.New(property.Computed)
)

func bound(name string) *spec.Resource {
	specs, err := boundSpecs()
	if err != nil {
		panic(err)
	}
	return specs.Resources[tokens.Type(Name+":index:"+name)]
}

type fields = map[string]any

func value(v any) property.Value {
	switch v := v.(type) {
	case property.Value:
		return v
	case fields:
		return property.New(toMap(v))
	default:
		return resource.FromResourcePropertyValue(resource.NewPropertyValue(v))
	}
}

func secret(v any) property.Value { return value(v).WithSecret(true) }

func toMap(values fields) property.Map {
	converted := map[string]property.Value{}
	for key, v := range values {
		converted[key] = value(v)
	}
	return property.NewMap(converted)
}

var validInputs = map[*spec.Resource]property.Map{
	volumes:       toMap(fields{"volumeId": aVolume, "instanceId": anInstance, "device": "/dev/sdf"}),
	interfaces:    toMap(fields{"networkInterfaceId": anENI, "instanceId": anInstance, "deviceIndex": 1}),
	registrations: toMap(fields{"serviceId": aService, "instanceId": "web", "attributes": fields{"stage": "blue"}}),
}

func TestInputAsTypedBecomesItsCleanForm(t *testing.T) {
	for _, c := range []struct {
		resource     *spec.Resource
		name         string
		typed, clean any
	}{
		{volumes, "volumeId", "\ufeff " + aVolume + "\r\n", aVolume},
		{volumes, "volumeId", "\u00a0" + strings.ToUpper(aVolume) + "\u200b", aVolume},
		{volumes, "volumeId", secret(aVolume + "\n"), secret(aVolume)},
		{volumes, "instanceId", "i-0123abcd", "i-0123abcd"},
		{volumes, "instanceId", unknown, unknown},
		{volumes, "device", "sdf", "/dev/sdf"},
		{volumes, "device", "xvdh", "xvdh"},
		{volumes, "device", "/dev/xvddx", "/dev/xvddx"},
		{volumes, "forceDetach", "False", false},
		{volumes, "forceDetachAfterSeconds", nil, 60},
		{volumes, "forceDetachAfterSeconds", "0\n", 0},
		{volumes, "region", " US-EAST-1", "us-east-1"},
		{volumes, "region", "eusc-de-east-1", "eusc-de-east-1"},
		{volumes, "region", "", nil},
		{
			volumes, "mount",
			fields{"path": " /srv//data/\r\n", "fileSystem": "XFS", "owner": 999, "size": "20", "options": "noatime, nodev"},
			fields{"path": "/srv/data", "fileSystem": "xfs", "owner": "999", "size": 20, "options": []any{"noatime", "nodev"}},
		},
		{
			volumes, "mount", fields{"path": `/a b-"c"%`, "services": []any{"a b@1", "", "a"}, "options": []any{}},
			fields{"path": `/a b-"c"%`, "services": []any{"a", "b@1"}},
		},
		{volumes, "mount", fields{"path": "/a=", "owner": "01000:01000"}, fields{"path": "/a=", "owner": "1000:1000"}},
		{volumes, "mount", fields{"path": "/a", "owner": "00:4294967294"}, fields{"path": "/a", "owner": "0:4294967294"}},
		{volumes, "mount", fields{"path": "/a", "owner": "007x:08"}, fields{"path": "/a", "owner": "007x:8"}},
		{volumes, "mount", fields{"path": "/a", "services": "a@b.socket"}, fields{"path": "/a", "services": []any{"a@b.socket"}}},
		{volumes, "mount", fields{"path": unknown, "size": unknown}, fields{"path": unknown, "size": unknown}},
		{interfaces, "deviceIndex", "2", 2},
		{interfaces, "forceDetach", nil, true},
		{interfaces, "forceDetach", false, false},
		{registrations, "serviceId", anARN + "\n", anARN},
		{registrations, "instanceId", 7, "7"},
		{registrations, "instanceId", "Web/a@b:1", "Web/a@b:1"},
		{registrations, "attributes", fields{"AWS_INSTANCE_PORT": 8080, "canary": true, "unset": nil}, fields{"AWS_INSTANCE_PORT": "8080", "canary": "true"}},
		{registrations, "attributes", fields{"AWS_INSTANCE_IPV4\t": " 10.0.0.1 \n", "note": "a * b \n"}, fields{"AWS_INSTANCE_IPV4": "10.0.0.1", "note": "a * b "}},
		{registrations, "attributes", fields{"AWS_INSTANCE_IPV4": unknown, "key": secret(1)}, fields{"AWS_INSTANCE_IPV4": unknown, "key": secret("1")}},
	} {
		t.Run(fmt.Sprintf("%s %v", c.name, c.typed), func(t *testing.T) {
			cleaned, failures := input.NormalizeAll(c.resource.Fields(), validInputs[c.resource].Set(c.name, value(c.typed)))
			require.Empty(t, failures)
			assert.True(t, cleaned.Get(c.name).Equals(value(c.clean)), "%#v", cleaned.Get(c.name))
		})
	}
}

func TestBadInputIsRefusedWithItsNameAndTheCause(t *testing.T) {
	for _, c := range []struct {
		resource *spec.Resource
		name     string
		typed    any
		reason   string
	}{
		{volumes, "volumeId", nil, "is required"},
		{volumes, "volumeId", " \n", "is empty"},
		{volumes, "volumeId", anInstance, "is an instance ID; it takes a volume ID"},
		{volumes, "volumeId", "snap-0123456789abcdef0", "is a snapshot ID"},
		{volumes, "volumeId", "vol-*", "is cut short or has a wrong character"},
		{volumes, "volumeId", `"` + aVolume + `"`, "has quotes"},
		{volumes, "volumeId", "“" + aVolume + "”", "has quotes"},
		{volumes, "volumeId", "vol–0123456789abcdef0", "not ASCII"},
		{volumes, "volumeId", aVolume + "\t" + aVolume, "more than one ID"},
		{volumes, "volumeId", []any{aVolume}, "is a list"},
		{volumes, "volumeId", secret("hunter2"), "is a secret value"},
		{volumes, "instanceId", "[object Object]", "turning an output"},
		{volumes, "device", "/dev/nvme1n1", "nvmeDevicePath"},
		{volumes, "device", "/mnt/data", "not a mount point"},
		{volumes, "deviceName", "/dev/sdf", "use device"},
		{volumes, "force_detach", true, "use forceDetach"},
		{volumes, "forceDetach", "yes", "true or false"},
		{volumes, "forceDetachAfterSeconds", -1, "from 0 to 86400"},
		{volumes, "forceDetachAfterSeconds", math.NaN(), "whole number"},
		{volumes, "region", "us-east-1a", "availability zone"},
		{volumes, "mount", "/data", "has to be an object"},
		{volumes, "mount", fields{}, "path is required"},
		{volumes, "mount", fields{"path": "data"}, "absolute path"},
		{volumes, "mount", fields{"path": "//"}, "root file system"},
		{volumes, "mount", fields{"path": "/data/../etc"}, "cannot have .."},
		{volumes, "mount", fields{"path": "/dev/sdf"}, "belongs to the kernel"},
		{volumes, "mount", fields{"path": "/a\nWhere=/b"}, "systemd would misread"},
		{volumes, "mount", fields{"path": "/${HOME}"}, "systemd would misread"},
		{volumes, "mount", fields{"path": "/" + strings.Repeat("-", 60)}, "too long"},
		{volumes, "mount", fields{"path": "/a", "fsType": "xfs"}, "use fileSystem"},
		{volumes, "mount", fields{"path": "/a", "fileSystem": "ntfs"}, "ext4 or xfs"},
		{volumes, "mount", fields{"path": "/a", "options": "-o noatime"}, "one option"},
		{volumes, "mount", fields{"path": "/a", "options": "ro,bind"}, `options has an item that is "bind"`},
		{volumes, "mount", fields{"path": "/a", "owner": secret("hunter2; reboot")}, "user or user:group"},
		{volumes, "mount", fields{"path": "/a", "services": "postgresql@.service"}, "template"},
		{volumes, "mount", fields{"path": "/a", "services": "a@.socket"}, "template"},
		{volumes, "mount", fields{"path": "/a", "services": "a@.timer"}, "template"},
		{volumes, "mount", fields{"path": "/a", "services": "a@"}, "template"},
		{volumes, "mount", fields{"path": "/a", "owner": strings.Repeat("9", 30)}, "at most 4294967294"},
		{volumes, "mount", fields{"path": "/a", "owner": "db:4294967295"}, "at most 4294967294"},
		{volumes, "mount", fields{"path": "/a", "services": "../x"}, "not the name of a systemd unit"},
		{volumes, "mount", fields{"path": "/a", "services": "--all"}, "not the name of a systemd unit"},
		{volumes, "mount", fields{"path": "/a", "size": "100GiB"}, "whole number"},
		{interfaces, "networkInterfaceId", "eni-attach-0123456789abcdef0", "is a network interface attachment ID"},
		{interfaces, "enaQueueCount", 6, "power of two"},
		{interfaces, "enaSrdSpecification", fields{"enaSrdUdpSpecification": fields{}}, "use enaSrdUdpEnabled"},
		{registrations, "serviceId", "ns-0123456789abcdef", "is a Cloud Map namespace ID"},
		{registrations, "serviceId", "arn:aws:ecs:us-east-1:123456789012:service/web", "not the ARN of a Cloud Map service"},
		{registrations, "instanceId", "web 1", "only letters, digits"},
		{registrations, "instanceId", strings.Repeat("a", 65), "at most 64"},
		{registrations, "attributes", fields{"AWS_INSTANCE_PORT": 65536}, "port number"},
		{registrations, "attributes", fields{"AWS_ANYTHING": "x"}, "reserved"},
		{registrations, "attributes", fields{"city": secret("hunter2é")}, "printable ASCII"},
		{registrations, "attributes", fields{"a": "1", "\ta": "2"}, "twice"},
		{registrations, "attributes", fields{"a": 1e17}, "put it in quotes"},
		{registrations, "attributes", fields{"a": fields{}}, "has to be a string"},
		{registrations, "attributes", fields{"a": strings.Repeat("x", 1025)}, "allows 1024"},
		{registrations, "attributes", fields{strings.Repeat("k", 256): "x"}, "allows 255"},
		{registrations, "attributes", fields{"AWS_ALIAS_DNS_NAME": "lb.example.com", "AWS_INSTANCE_PORT": 80}, "remove one"},
		{registrations, "attributes", fields{"AWS_EC2_INSTANCE_ID": anInstance, "AWS_INSTANCE_IPV4": "10.0.0.1"}, "remove one"},
	} {
		t.Run(c.name+" "+c.reason, func(t *testing.T) {
			_, failures := input.NormalizeAll(c.resource.Fields(), validInputs[c.resource].Set(c.name, value(c.typed)))
			require.Len(t, failures, 1)
			assert.Equal(t, c.name, failures[0].Property)
			assert.Contains(t, failures[0].Reason, c.reason)
			assert.NotContains(t, failures[0].Reason, "hunter2")
		})
	}
}

func TestAttributesMayTotalFiveThousandCharactersAndNoMore(t *testing.T) {
	attributes := fields{}
	for _, key := range []string{"a", "b", "c", "d", "e"} {
		attributes[key] = strings.Repeat("x", 999)
	}
	_, err := input.Attributes(value(attributes))
	require.NoError(t, err)
	attributes["f"] = ""
	_, err = input.Attributes(value(attributes))
	require.ErrorContains(t, err, "has 5001 characters")
}

// Whatever is typed anywhere, the answer is a short refusal or a value that needs no more cleaning.
func FuzzInputChecks(f *testing.F) {
	for _, seed := range []string{aVolume, anInstance, anARN, "sdf", "us-east-1", "1", "true", `{"AWS_INSTANCE_PORT":80}`, `[{"roleArn":"x"}]`, "\xff", "İ"} {
		f.Add(seed, "key", 1.0)
	}
	f.Fuzz(func(t *testing.T, typed, key string, number float64) {
		for _, table := range [][]input.Field{volumes.Fields(), interfaces.Fields(), registrations.Fields(), configInputs} {
			for _, in := range table {
				for _, given := range []property.Value{value(typed), value(number), value(fields{key: typed}), secret(typed)} {
					cleaned, err := in.Normalize.Apply(given)
					if err != nil {
						require.Less(t, len(err.Error()), 12_000, in.Name)
						continue
					}
					again, err := in.Normalize.Apply(cleaned)
					require.NoError(t, err, in.Name)
					require.True(t, again.Equals(cleaned), "%s: %#v, then %#v", in.Name, cleaned, again)
					require.True(t, cleaned.IsNull() || !given.Secret() || cleaned.Secret(), in.Name)
				}
			}
		}
	})
}
