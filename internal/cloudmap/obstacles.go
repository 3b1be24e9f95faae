package cloudmap

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// Options say what a change of a registration waits for.
type Options struct {
	WaitForHealthy bool
	Drain          time.Duration
}

// Preflight reads whether a service would take an instance with these attributes and options.
// A value that is not known yet is empty.
func (r *Registry) Preflight(
	ctx context.Context, serviceName string, attributes map[string]string, options Options,
) (found report.Findings, _ error) {
	s := r.service(serviceName)
	settings, err := s.settings.Read(ctx, struct{}{}, 0)
	if err != nil {
		return found, err
	}
	if settings == nil {
		return report.Findings{Obstacles: []*report.Obstacle{s.notFound()}}, nil
	}
	found.Obstacles = obstacles(settings, attributes)
	warnings := []string{drainTooShort(settings, attributes, options.Drain)}
	if options.WaitForHealthy {
		warnings = append(warnings, healthyFromTheStart(settings, attributes))
		if obstacle := unchecked(settings, attributes); obstacle != nil {
			found.Obstacles = append(found.Obstacles, obstacle)
		}
	}
	found.Warnings = slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
	return found, nil
}

func obstacles(settings *types.Service, attributes map[string]string) []*report.Obstacle {
	has := func(key string) bool { _, ok := attributes[key]; return ok }
	var found []*report.Obstacle
	refuse := func(fact, advice string) {
		cause := fmt.Sprintf("service %s %s", aws.ToString(settings.Id), fact)
		found = append(found, &report.Obstacle{Severity: report.Hopeless, Cause: cause, Advice: advice})
	}
	need := func(key, because string) {
		if !has(key) {
			refuse(fmt.Sprintf("has %s, but attributes has no %s", because, key), "Add "+key+" to attributes.")
		}
	}
	records := map[types.RecordType]bool{}
	weighted := false
	if dns := settings.DnsConfig; dns != nil {
		weighted = dns.RoutingPolicy == types.RoutingPolicyWeighted
		for _, record := range dns.DnsRecords {
			records[record.Type] = true
		}
	}

	switch {
	case has(keyEC2Instance) && len(records) > 0:
		refuse("has DNS records, and "+keyEC2Instance+" works only in an HTTP namespace",
			"Give the instance's address in "+keyIPv4+" instead.")
	case has(keyAlias) && (!weighted || (!records[types.RecordTypeA] && !records[types.RecordTypeAaaa])):
		refuse("cannot take "+keyAlias+", which needs an A or AAAA record and the WEIGHTED routing policy",
			"Use a service that has both.")
	}
	if has(keyEC2Instance) || has(keyAlias) {
		return found
	}
	if records[types.RecordTypeA] {
		need(keyIPv4, "an A record")
	}
	if records[types.RecordTypeAaaa] {
		need(keyIPv6, "an AAAA record")
	}
	if records[types.RecordTypeCname] {
		need(keyCNAME, "a CNAME record")
	}
	if records[types.RecordTypeSrv] {
		need(keyPort, "an SRV record")
		if !has(keyIPv6) && !records[types.RecordTypeA] {
			need(keyIPv4, "an SRV record, which needs an address")
		}
	} else if settings.HealthCheckConfig != nil {
		need(keyPort, "a Route 53 health check")
	}
	return found
}
