package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestEveryKindOfRegistrationGoesThroughItsLifecycle(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	service := func(spec awssim.ServiceSpec) string { return s.Cloud.AddService(spec) }
	cases := map[string]struct {
		service    string
		attributes map[string]string
	}{
		"serviceARN":      {s.Cloud.ServiceARN(awssim.DNSService), map[string]string{"AWS_INSTANCE_IPV4": "10.0.0.1"}},
		"sharedNamespace": {s.Cloud.ServiceARN(service(awssim.ServiceSpec{SharedFrom: otherAccount})), map[string]string{"role": "api"}},
		"ec2Instance":     {awssim.HTTPService, map[string]string{"AWS_EC2_INSTANCE_ID": awssim.InstanceA}},
		"noAttributes":    {awssim.HTTPService, map[string]string{}},
		"alias": {
			service(awssim.ServiceSpec{Records: []string{"A"}, RoutingPolicy: "WEIGHTED"}),
			map[string]string{"AWS_ALIAS_DNS_NAME": "web-1.us-east-1.elb.amazonaws.com"},
		},
		"cname": {service(awssim.ServiceSpec{Records: []string{"CNAME"}}), map[string]string{"AWS_INSTANCE_CNAME": "db.example.com"}},
		"srv": {
			service(awssim.ServiceSpec{Records: []string{"SRV"}}),
			map[string]string{"AWS_INSTANCE_IPV6": "2001:db8::1", "AWS_INSTANCE_PORT": "443"},
		},
	}
	program := harness.Program{}
	for name, c := range cases {
		program[name] = registration(c.service, name, c.attributes)
	}
	s.Declare(program)
	assert.Empty(t, s.Run("up").Warnings())
	for name, c := range cases {
		require.NotNil(t, s.Cloud.Registration(c.service, name), name)
		assert.Subset(t, s.Cloud.Registration(c.service, name), c.attributes, name)
	}
	assert.Contains(t, s.Cloud.Registration(awssim.HTTPService, "ec2Instance"), "AWS_INSTANCE_IPV4")
	assert.Empty(t, s.Refresh().Changes(), "the address that AWS adds is no drift")

	s.Cloud.Register(cases["sharedNamespace"].service, "sharedNamespace", map[string]string{"role": "other"})
	s.Cloud.Register(awssim.HTTPService, "ec2Instance", map[string]string{"AWS_EC2_INSTANCE_ID": awssim.InstanceB})
	s.Cloud.Deregister(cases["alias"].service, "alias")
	s.Sim.ResetCalls()
	s.Up("--refresh")
	assert.Len(t, s.Sim.Writes(), 3)
	for name, c := range cases {
		assert.Subset(t, s.Cloud.Registration(c.service, name), c.attributes, name)
	}

	s.Destroy()
	for name, c := range cases {
		assert.Nil(t, s.Cloud.Registration(c.service, name), name)
	}
}
