package awssim_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	sd "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/schemas"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"
	"github.com/aws/smithy-go/transport/http/protocol/awsjson"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

type attributes = map[string]string

const api = awssim.HTTPService

// inBothProtocols runs a test with a Cloud Map client for each encoding.
func inBothProtocols(t *testing.T, name string, test func(*world, *sd.Client)) {
	for _, protocol := range []string{"cbor", "json"} {
		simulate(t, name+"/"+protocol, func(w *world) {
			test(w, sd.NewFromConfig(w.config, func(o *sd.Options) {
				if protocol == "json" {
					o.Protocol = awsjson.New11(schemas.Route53AutoNaming_v20170314)
				}
			}))
			require.Equal(w, protocol, w.sim.Calls()[0].Protocol)
		})
	}
}

func registration(service string, values attributes) *sd.RegisterInstanceInput {
	return &sd.RegisterInstanceInput{ServiceId: &service, InstanceId: new("web/1"), Attributes: values}
}

func TestRegistrations(t *testing.T) {
	get := &sd.GetInstanceInput{ServiceId: new(api), InstanceId: new("web/1")}
	leave := &sd.DeregisterInstanceInput{ServiceId: new(api), InstanceId: new("web/1")}

	inBothProtocols(t, "an operation runs, then replaces the attributes", func(w *world, c *sd.Client) {
		w.Register(api, "web/1", attributes{"old": "1"})
		id := ok(c.RegisterInstance(w.ctx, registration(api, attributes{"a.b": "2", "empty": ""}))).OperationId
		var op *types.Operation
		for _, want := range []string{"SUBMITTED", "PENDING", "SUCCESS"} {
			op = ok(c.GetOperation(w.ctx, &sd.GetOperationInput{OperationId: id})).Operation
			require.EqualValues(w, want, op.Status)
			time.Sleep(latency / 2)
		}
		require.Equal(w, latency, op.UpdateDate.Sub(*op.CreateDate))
		require.Equal(w, attributes{"SERVICE": api, "INSTANCE": "web/1"}, op.Targets)
		require.Equal(w, attributes{"a.b": "2", "empty": ""}, ok(c.GetInstance(w.ctx, get)).Instance.Attributes)

		ok(c.DeregisterInstance(w.ctx, leave))
		time.Sleep(latency)
		require.Equal(w, "InstanceNotFound", code(c.GetInstance(w.ctx, get)))
		require.Equal(w, "InstanceNotFound", code(c.DeregisterInstance(w.ctx, leave)))
		w.DeleteService(api)
		require.Equal(w, "ServiceNotFound", code(c.GetInstance(w.ctx, get)))
	})

	inBothProtocols(t, "a duplicate names the operation in flight", func(w *world, c *sd.Client) {
		inFlight := w.BeginRegister(api, "web/1", nil)
		_, err := c.DeregisterInstance(w.ctx, leave)
		var duplicate *types.DuplicateRequest
		require.ErrorAs(w, err, &duplicate)
		require.Equal(w, inFlight, *duplicate.DuplicateOperationId)
		require.NotEmpty(w, duplicate.ErrorMessage())
	})

	inBothProtocols(t, "a repeated CreatorRequestId does nothing", func(w *world, c *sd.Client) {
		input := registration(api, attributes{"v": "1"})
		input.CreatorRequestId = new("once")
		first := ok(c.RegisterInstance(w.ctx, input)).OperationId
		input.Attributes = attributes{"v": "2"}
		require.Equal(w, first, ok(c.RegisterInstance(w.ctx, input)).OperationId)
		time.Sleep(latency)
		require.Equal(w, attributes{"v": "1"}, w.Registration(api, "web/1"))
	})

	inBothProtocols(t, "a failed operation has a reason and no effect", func(w *world, c *sd.Client) {
		w.FailOperations(1, "INTERNAL_FAILURE", "try again")
		id := ok(c.RegisterInstance(w.ctx, registration(api, attributes{}))).OperationId
		time.Sleep(latency)
		op := ok(c.GetOperation(w.ctx, &sd.GetOperationInput{OperationId: id})).Operation
		require.Equal(w, []string{"FAIL", "INTERNAL_FAILURE", "try again"}, []string{string(op.Status), *op.ErrorCode, *op.ErrorMessage})
		require.Empty(w, w.Registrations(api))
	})

	inBothProtocols(t, "an EC2 instance brings its address", func(w *world, c *sd.Client) {
		w.Register(api, "web/1", attributes{"AWS_EC2_INSTANCE_ID": instanceA})
		require.Equal(w, w.Instance(instanceA).PrivateIP, ok(c.GetInstance(w.ctx, get)).Instance.Attributes["AWS_INSTANCE_IPV4"])
	})

	inBothProtocols(t, "a shared service needs its ARN and its owner", func(w *world, c *sd.Client) {
		service := w.AddService(awssim.ServiceSpec{SharedFrom: otherAccount})
		require.Equal(w, "ServiceNotFound", code(c.RegisterInstance(w.ctx, registration(service, attributes{}))))
		id := ok(c.RegisterInstance(w.ctx, registration(w.ServiceARN(service), attributes{}))).OperationId
		require.Equal(w, "OperationNotFound", code(c.GetOperation(w.ctx, &sd.GetOperationInput{OperationId: id})))
		require.Empty(w, code(c.GetOperation(w.ctx, &sd.GetOperationInput{OperationId: id, OwnerAccount: new(otherAccount)})))
	})

	inBothProtocols(t, "lists come 100 a page, filtered after paging", func(w *world, c *sd.Client) {
		for i := range 150 {
			w.BeginRegister(api, strconv.Itoa(i), nil)
		}
		time.Sleep(time.Minute)
		require.Len(w, ok(c.ListInstances(w.ctx, &sd.ListInstancesInput{ServiceId: new(api)})).Instances, 100)
		last, now := w.BeginDeregister(api, "7"), fmt.Sprint(time.Now().Unix())
		for _, f := range []types.OperationFilter{
			{Name: "TYPE", Values: []string{"DEREGISTER_INSTANCE"}},
			{Name: "STATUS", Condition: "IN", Values: []string{"SUBMITTED", "PENDING"}},
			{Name: "UPDATE_DATE", Condition: "BETWEEN", Values: []string{now, now}},
		} {
			pages := sd.NewListOperationsPaginator(c, &sd.ListOperationsInput{Filters: []types.OperationFilter{f, {Name: "SERVICE_ID", Values: []string{api}}}})
			require.Empty(w, ok(pages.NextPage(w.ctx)).Operations)
			require.Equal(w, []types.OperationSummary{{Id: &last, Status: "SUBMITTED"}}, ok(pages.NextPage(w.ctx)).Operations)
			require.False(w, pages.HasMorePages())
		}
	})

	inBothProtocols(t, "a test suite can build and remove a service", func(w *world, c *sd.Client) {
		id := ok(c.CreatePrivateDnsNamespace(w.ctx, &sd.CreatePrivateDnsNamespaceInput{Name: new("suite.local"), Vpc: new("vpc-1")})).OperationId
		time.Sleep(latency)
		namespace := new(ok(c.GetOperation(w.ctx, &sd.GetOperationInput{OperationId: id})).Operation.Targets["NAMESPACE"])
		require.Equal(w, types.NamespaceTypeDnsPrivate, ok(c.GetNamespace(w.ctx, &sd.GetNamespaceInput{Id: namespace})).Namespace.Type)
		service := ok(c.CreateService(w.ctx, &sd.CreateServiceInput{
			Name: new("db"), NamespaceId: namespace, DnsConfig: &types.DnsConfig{DnsRecords: []types.DnsRecord{{Type: "A", TTL: new(int64(60))}}},
		})).Service.Id
		w.Register(*service, "1", attributes{"AWS_INSTANCE_IPV4": "10.0.0.1"})
		described := ok(c.GetService(w.ctx, &sd.GetServiceInput{Id: service})).Service
		require.Equal(w, types.RecordTypeA, described.DnsConfig.DnsRecords[0].Type)
		require.EqualValues(w, 1, *described.InstanceCount)

		for _, want := range []string{"ResourceInUse", ""} {
			require.Equal(w, want, code(c.DeleteService(w.ctx, &sd.DeleteServiceInput{Id: service})))
			require.Equal(w, want, code(c.DeleteNamespace(w.ctx, &sd.DeleteNamespaceInput{Id: namespace})))
			w.Deregister(*service, "1")
		}
	})

	inBothProtocols(t, "denial, throttling and the quota have Cloud Map's codes", func(w *world, c *sd.Client) {
		full := w.AddService(awssim.ServiceSpec{MaxInstances: 1})
		w.BeginRegister(full, "first", nil)
		require.Equal(w, "ResourceLimitExceeded", code(c.RegisterInstance(w.ctx, registration(full, attributes{}))))
		allow := w.sim.Deny("GetInstance")
		require.Equal(w, "AccessDeniedException", code(c.GetInstance(w.ctx, get)))
		allow()
		w.sim.ThrottleFraction(1)
		require.Equal(w, "ThrottlingException", code(c.GetInstance(w.ctx, get)))
	})
}

func TestAttributeRules(t *testing.T) {
	many := func(n, length int) attributes {
		values := attributes{}
		for i := range n {
			values[strconv.Itoa(i)] = strings.Repeat("x", length)
		}
		return values
	}
	records := func(policy string, types ...string) awssim.ServiceSpec {
		return awssim.ServiceSpec{Records: types, RoutingPolicy: policy}
	}
	for _, c := range []struct {
		name    string
		service awssim.ServiceSpec
		values  attributes
		valid   bool
	}{
		{name: "30 custom attributes", values: many(30, 1), valid: true},
		{name: "31 custom attributes", values: many(31, 1)},
		{name: "a value that ends in a space", values: attributes{"a": "b "}, valid: true},
		{name: "a value that starts with one", values: attributes{"a": " b"}},
		{name: "a long value", values: many(1, 1025)},
		{name: "too much in all", values: many(5, 1024)},
		{name: "a reserved prefix", values: attributes{"aws_instance_ipv4": "10.0.0.1"}},
		{name: "a range for an address", values: attributes{"AWS_INSTANCE_IPV4": "10.0.0.0/24"}},
		{name: "A without an address", service: records("", "A"), values: attributes{}},
		{name: "SRV without an address", service: records("", "SRV"), values: attributes{"AWS_INSTANCE_PORT": "80"}},
		{name: "SRV", service: records("", "SRV"), values: attributes{"AWS_INSTANCE_PORT": "80", "AWS_INSTANCE_IPV6": "::1"}, valid: true},
		{name: "a weighted alias", service: records("WEIGHTED", "A"), values: attributes{"AWS_ALIAS_DNS_NAME": "lb.example.com"}, valid: true},
		{name: "a multivalue alias", service: records("", "A"), values: attributes{"AWS_ALIAS_DNS_NAME": "lb.example.com"}},
		{name: "an EC2 instance in DNS", service: records("", "A"), values: attributes{"AWS_EC2_INSTANCE_ID": instanceA}},
		{name: "an EC2 instance with an address", values: attributes{"AWS_EC2_INSTANCE_ID": instanceA, "AWS_INSTANCE_IPV4": "10.0.0.1"}},
		{name: "a health check without a port", service: awssim.ServiceSpec{HealthCheck: true}, values: attributes{}},
	} {
		simulate(t, c.name, func(w *world) {
			want := map[bool]string{false: "InvalidInput"}[c.valid]
			require.Equal(w, want, code(sd.NewFromConfig(w.config).RegisterInstance(w.ctx, registration(w.AddService(c.service), c.values))))
		})
	}
}

func TestANamespaceHasAQuotaOfItsOwn(t *testing.T) {
	simulate(t, "across its services", func(w *world) {
		spec := awssim.ServiceSpec{NamespaceID: "ns-shared"}
		for range 2 {
			full := w.AddService(spec)
			for i := range 1000 {
				w.Register(full, strconv.Itoa(i), nil)
			}
		}
		c := sd.NewFromConfig(w.config)
		require.Equal(w, "ResourceLimitExceeded", code(c.RegisterInstance(w.ctx, registration(w.AddService(spec), attributes{}))))
		require.Empty(w, code(c.RegisterInstance(w.ctx, registration(api, attributes{}))))
	})
}

func TestAScanOfOperationsPaysForTheWholeHistory(t *testing.T) {
	simulate(t, "whatever its filter", func(w *world) {
		w.AddPastOperations(1000)
		id := w.BeginRegister(api, "web/1", nil)
		pages := sd.NewListOperationsPaginator(sd.NewFromConfig(w.config), &sd.ListOperationsInput{
			Filters: []types.OperationFilter{{Name: types.OperationFilterNameServiceId, Values: []string{api}}},
		})
		for range 10 {
			require.Empty(w, ok(pages.NextPage(w.ctx)).Operations)
		}
		require.Equal(w, id, *ok(pages.NextPage(w.ctx)).Operations[0].Id)
		require.False(w, pages.HasMorePages())
	})
}

func TestHealth(t *testing.T) {
	inBothProtocols(t, "a custom check shows a report after a while", func(w *world, c *sd.Client) {
		w.sim.SetLatencies(awssim.Latencies{Operation: time.Second, HealthCheck: 30 * time.Second})
		checked := w.AddService(awssim.ServiceSpec{CustomHealthCheck: true})
		report := func(service string) string {
			return code(c.UpdateInstanceCustomHealthStatus(w.ctx, &sd.UpdateInstanceCustomHealthStatusInput{
				ServiceId: &service, InstanceId: new("web"), Status: types.CustomHealthStatusHealthy,
			}))
		}
		expect := func(after time.Duration, want types.HealthStatus) {
			w.Helper()
			time.Sleep(after)
			shown := ok(c.GetInstancesHealthStatus(w.ctx, &sd.GetInstancesHealthStatusInput{ServiceId: &checked}))
			require.Equal(w, map[string]types.HealthStatus{"web": want}, shown.Status)
		}
		require.Equal(w, "InstanceNotFound", report(checked))
		w.Register(checked, "web", attributes{"AWS_INIT_HEALTH_STATUS": "UNHEALTHY"})
		expect(0, types.HealthStatusUnknown)
		require.Empty(w, report(checked))
		expect(29*time.Second, types.HealthStatusUnhealthy)
		expect(time.Second, types.HealthStatusHealthy)

		w.Register(api, "web", nil)
		require.Equal(w, "CustomHealthNotFound", report(api))
	})
}
