package cloudmap

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	discovery "github.com/aws/aws-sdk-go-v2/service/servicediscovery"
	"github.com/aws/aws-sdk-go-v2/service/servicediscovery/types"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/internal/watch"
)

const (
	// countdownStep keeps a long drain to a few lines in a log.
	countdownStep = 5 * time.Second
	// clockError is how far this machine's clock can be from AWS's while AWS accepts its calls.
	clockError = 5 * time.Minute
)

// Drain waits for clients to forget an instance that has left its service.
func Drain(ctx context.Context, left time.Duration) error {
	return countDown(ctx, left, "deregistered",
		"Clients may still use its address. To register it again instead, run `pulumi up --refresh`.")
}

// DrainOldAddress waits for clients to forget the address that an instance had.
func DrainOldAddress(ctx context.Context, drain time.Duration) error {
	return countDown(ctx, drain, "address changed", "The new address is registered, but clients may still use the old one.")
}

// DropsAddress reports whether a change of attributes takes away an address or a port that clients may have cached.
func DropsAddress(before, after map[string]string) bool {
	return slices.ContainsFunc([]string{keyIPv4, keyIPv6, keyPort, keyCNAME, keyAlias, keyEC2Instance},
		func(key string) bool { return before[key] != "" && before[key] != after[key] })
}

func countDown(ctx context.Context, left time.Duration, event, advice string) error {
	for ; left > 0; left -= countdownStep {
		report.Waiting(ctx, fmt.Sprintf("%s; draining for %s more", event, left.Round(time.Second)), advice)
		if err := watch.Sleep(ctx, min(left, countdownStep)); err != nil {
			return err
		}
	}
	return nil
}

// DrainLeft returns what remains of the drain of an instance that is found gone, as after an
// interrupted run. If AWS cannot say when it left, that is the whole drain.
func (r *Registry) DrainLeft(ctx context.Context, join Join, drain time.Duration) time.Duration {
	if drain == 0 {
		return 0
	}
	s := r.service(join.Service)
	left, err := watch.Find(0, func(within time.Duration) (*time.Duration, error) {
		if s.owner != nil {
			// A shared namespace's operations are listed only to its owner. A service that is gone has no clients.
			settings, err := s.settings.Read(ctx, struct{}{}, within)
			if settings == nil {
				return nil, err
			}
			return &drain, nil
		}
		departures, err := s.departures.Read(ctx, drain, within)
		if at, departed := departures[join.InstanceID]; departed {
			return new(min(max(drain-time.Since(at), 0), drain)), err
		}
		return nil, err
	})
	switch {
	case err != nil:
		return drain
	case left == nil:
		return 0
	}
	return *left
}

func (s *service) fetchDepartures(
	ctx context.Context, spans []time.Duration,
) (map[time.Duration]map[string]time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, scanTimeout)
	defer cancel()
	// AWS documents "Unix time", and its own controller for Kubernetes has sent milliseconds.
	// A range from seconds to milliseconds misses nothing in either unit.
	from, to := time.Now().Add(-spans[0]-clockError).Unix(), time.Now().Add(clockError).UnixMilli()
	listed, err := s.listOperations(ctx, types.OperationFilter{
		Name: types.OperationFilterNameType, Condition: types.FilterConditionEq,
		Values: []string{string(types.OperationTypeDeregisterInstance)},
	}, types.OperationFilter{
		Name: types.OperationFilterNameUpdateDate, Condition: types.FilterConditionBetween,
		Values: []string{strconv.FormatInt(from, 10), strconv.FormatInt(to, 10)},
	})
	if err != nil {
		return nil, err
	}
	latest := map[string]time.Time{}
	for id := range listed {
		instanceID, at, err := s.departure(ctx, id)
		if err != nil {
			return nil, err
		}
		if at.After(latest[instanceID]) {
			latest[instanceID] = at
		}
	}
	return map[time.Duration]map[string]time.Time{spans[0]: latest}, nil
}

// departure returns when a deregistration ended, by this machine's clock, or now if AWS does not show that.
func (s *service) departure(ctx context.Context, operationID string) (instanceID string, at time.Time, _ error) {
	answer, err := s.client.GetOperation(ctx, &discovery.GetOperationInput{OperationId: &operationID})
	if err != nil {
		return "", at, err
	}
	operation := answer.Operation
	if operation == nil {
		return "", at, emptyAnswer("GetOperation")
	}
	at = time.Now()
	if awsNow, dated := awsmiddleware.GetServerTime(answer.ResultMetadata); dated &&
		operation.UpdateDate != nil && !unfinished(operation) {
		at = at.Add(operation.UpdateDate.Sub(awsNow))
	}
	return operation.Targets[string(types.OperationTargetTypeInstance)], at, nil
}

// drainTooShort returns a warning if resolvers may keep the service's records for longer than a drain.
func drainTooShort(settings *types.Service, attributes map[string]string, drain time.Duration) string {
	// An alias record has the TTL of what it points to.
	if _, alias := attributes[keyAlias]; drain == 0 || alias || settings.DnsConfig == nil {
		return ""
	}
	var ttl int64
	for _, record := range settings.DnsConfig.DnsRecords {
		ttl = max(ttl, aws.ToInt64(record.TTL))
	}
	if int64(drain.Seconds()) >= ttl {
		return ""
	}
	return fmt.Sprintf("drainSeconds is %.0f, but clients may keep the service's DNS records for %d seconds. "+
		"Raise it to %[2]d, or lower the service's TTL.", drain.Seconds(), ttl)
}
