package awsconn

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go/middleware"

	"github.com/awsattach/pulumi-awsattach/internal/pace"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// A Mode says how hard a client tries.
type Mode int

const (
	// Persistent clients retry failures MaxRetries times, and throttling until the deadline.
	Persistent Mode = iota
	// BestEffort clients serve checks that may be skipped: one retry, and bestEffortTimeout in all.
	BestEffort
)

const (
	bestEffortTimeout = 5 * time.Second
	firstBackoff      = 100 * time.Millisecond
	maxBackoff        = 5 * time.Second
	// EC2's default refill rates: the first guess once a call is throttled.
	readsPerSecond  = 20
	writesPerSecond = 5
)

// calls is the middleware around every call of one set of clients.
type calls struct {
	credentials *aws.CredentialsCache
	mode        Mode

	mu     sync.Mutex
	pacers map[string]*pace.Pacer
}

func (s *Session) withCalls(base aws.Config, region string, credentials *aws.CredentialsCache, mode Mode) aws.Config {
	retries := s.settings.MaxRetries
	if mode == BestEffort {
		retries = min(retries, 1)
	}
	c := &calls{credentials: credentials, mode: mode, pacers: map[string]*pace.Pacer{}}
	cfg := base.Copy()
	cfg.Region = region
	if credentials != nil { // or else the calls are unsigned, as base's are
		cfg.Credentials = credentials
	}
	cfg.Retryer = func() aws.Retryer { return newRetryer(retries) }
	cfg.APIOptions = append(slices.Clone(cfg.APIOptions), func(stack *middleware.Stack) error {
		return errors.Join(
			stack.Initialize.Add(middleware.InitializeMiddlewareFunc("PaceAndExplain", c.handle), middleware.After),
			stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("NoteUnclear", noteUnclearAttempt), middleware.After),
			stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("CheckReply", checkReply), middleware.After),
		)
	})
	return cfg
}

// newRetryer retries server and network failures. Throttling is left to the
// pacer, where it does not count against MaxRetries.
func newRetryer(retries int) aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = retries + 1
		o.RateLimiter = ratelimit.None
		o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
			limit := min(firstBackoff<<min(max(attempt-1, 0), 10), maxBackoff)
			return limit/2 + rand.N(limit/2), nil
		})
		o.Retryables = append([]retry.IsErrorRetryable{retry.IsErrorRetryableFunc(vetoRetry)}, o.Retryables...)
	})
}

// vetoRetry keeps the SDK from retrying what handle deals with.
func vetoRetry(err error) aws.Ternary {
	_, explained := errors.AsType[*report.Problem](err)
	if class := classify(err); explained || (class != unanswered && class != refused) {
		return aws.FalseTernary
	}
	return aws.UnknownTernary
}

// actionOf names a call as IAM does.
func actionOf(ctx context.Context) string {
	return strings.ToLower(awsmiddleware.GetServiceID(ctx)) + ":" + awsmiddleware.GetOperationName(ctx)
}

type unclearKey struct{}

// DryRun makes a call that has DryRun set, and returns its error if the real call would be denied too.
// A dry run checks nothing but permission, so any other answer says nothing.
func DryRun[In, Out, Options any](
	ctx context.Context, call func(context.Context, In, ...func(*Options)) (Out, error), input In,
) error {
	if _, err := call(pace.Patient(ctx), input); IsDenied(err) {
		return err
	}
	return nil
}

func (c *calls) handle(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
	out middleware.InitializeOutput, metadata middleware.Metadata, err error,
) {
	if c.mode == BestEffort {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, bestEffortTimeout)
		defer cancel()
	}
	action := actionOf(ctx)
	pacer := c.pacer(action)
	unclear, renewed := false, false
	ctx = context.WithValue(ctx, unclearKey{}, &unclear)
	for wasThrottled := false; ; {
		var signer aws.Credentials
		if signer, err = retrieve(ctx, c.credentials); err != nil {
			break
		}
		var done func(throttled bool)
		if done, err = pacer.Admit(ctx, wasThrottled); err != nil {
			break
		}
		out, metadata, err = next.HandleInitialize(ctx, in)
		class := classify(err)
		wasThrottled = class == throttled
		if done(wasThrottled); wasThrottled {
			report.Waiting(ctx, "AWS is throttling "+action+", so calls are slowed to its rate limit", "")
			continue
		}
		if renewed || (class != expired && class != unrecognised) {
			break
		}
		renewed = true
		// "Expired" may also be said of a request that was delayed, so the same keys get a second try.
		if same := renew(ctx, c.credentials, signer); same && class == unrecognised {
			break
		}
	}
	if err == nil {
		return out, metadata, nil
	}
	problem := explain(action, err)
	problem.MayHaveApplied = unclear
	return out, metadata, problem
}

func noteUnclearAttempt(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
	middleware.FinalizeOutput, middleware.Metadata, error,
) {
	out, metadata, err := next.HandleFinalize(ctx, in)
	if unclear, ok := ctx.Value(unclearKey{}).(*bool); ok && classify(err) == unanswered {
		*unclear = true
	}
	return out, metadata, err
}

func (c *calls) pacer(action string) *pace.Pacer {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pacers[action] == nil {
		rate := float64(writesPerSecond)
		for _, read := range []string{":Describe", ":Get", ":List"} {
			if strings.Contains(action, read) {
				rate = readsPerSecond
			}
		}
		c.pacers[action] = pace.New(rate)
	}
	return c.pacers[action]
}
