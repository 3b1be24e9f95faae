package awsconn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

type class int

const (
	succeeded  class = iota
	refused          // for a reason that belongs to the action
	unanswered       // no reply from AWS, or a server error
	throttled
	denied
	expired
	unrecognised
)

// classes holds the codes that mean the same for every action. The SDK has those of throttling.
var classes = map[string]class{
	"UnauthorizedOperation": denied,
	"AccessDenied":          denied,
	"AccessDeniedException": denied,

	"ExpiredToken":          expired,
	"ExpiredTokenException": expired,
	"RequestExpired":        expired,

	"AuthFailure":                 unrecognised,
	"InvalidClientTokenId":        unrecognised,
	"InvalidSignatureException":   unrecognised,
	"SignatureDoesNotMatch":       unrecognised,
	"UnrecognizedClientException": unrecognised,
}

// maxClockError is how far the date of a signature may be from AWS's time.
const maxClockError = 5 * time.Minute

func classify(err error) class {
	if err == nil {
		return succeeded
	}
	answer, ok := errors.AsType[smithy.APIError](err)
	if !ok || isForeign(err) {
		return unanswered
	}
	if _, ok := retry.DefaultThrottleErrorCodes[answer.ErrorCode()]; ok {
		return throttled
	}
	if known, ok := classes[answer.ErrorCode()]; ok {
		return known
	}
	if replyIn(err).StatusCode >= http.StatusInternalServerError {
		return unanswered
	}
	return refused
}

// isForeign reports whether a reply is in no form that AWS uses, as a proxy's error page is.
func isForeign(err error) bool {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode() == "UnknownError" // the SDK's word for no code
	}
	_, unreadable := errors.AsType[*smithy.DeserializationError](err)
	return unreadable
}

// replyIn returns the HTTP reply that caused err, or else a blank one.
func replyIn(err error) *smithyhttp.Response {
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.Response != nil {
		return failed.Response
	}
	return &smithyhttp.Response{Response: &http.Response{}}
}

// IsDenied reports whether IAM refused the call.
func IsDenied(err error) bool { return classify(err) == denied }

func explain(action string, err error) *report.Problem {
	if _, ok := errors.AsType[*report.Problem](err); ok {
		return report.Explain(err) // from the credentials, and explained there
	}
	problem := &report.Problem{Err: err}
	if answer, ok := errors.AsType[smithy.APIError](err); ok && !isForeign(err) {
		problem.Code = answer.ErrorCode()
		message, _, _ := strings.Cut(answer.ErrorMessage(), "Encoded authorization failure message")
		problem.Message = strings.TrimRight(message, ". ")
	}
	if response, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		problem.RequestID = response.ServiceRequestID()
	}

	switch class, clock := classify(err), clockError(err); {
	case (class == expired || class == unrecognised) && clock != "":
		problem.Cause = "this machine's clock is " + clock + " AWS's, so AWS rejects its requests"
		problem.Advice = "Set the clock, and run the command again."
	case class == denied:
		problem.Cause = "the credentials may not call " + action
		problem.Advice = "Allow " + action + " in their IAM policy."
		problem.Detail = "AWS said: " + problem.Message + "."
	case class == expired:
		problem.Cause = "the AWS credentials have expired"
		problem.Advice = "Renew them, for example with `aws sso login`, and run the command again."
	case class == unrecognised:
		problem.Cause = "AWS does not accept the credentials: " + problem.Message
		problem.Advice = "Check the access key, secret key and session token, " +
			"and that the region is enabled for the account."
	case class == unanswered:
		problem.Cause = action + " failed: " + cmp.Or(problem.Message, whyUnanswered(err))
		problem.Advice = "Check the network, the region and any proxy or custom endpoint, then run the command again."
	default:
		problem.Cause = "AWS refused " + action + ": " + problem.Message
	}
	return problem
}

// clockError compares this machine's clock with the date of the reply. It is empty if AWS accepts the difference.
func clockError(err error) string {
	theirs, undated := http.ParseTime(replyIn(err).Header.Get("Date"))
	ahead := time.Since(theirs)
	if undated != nil || ahead.Abs() < maxClockError {
		return ""
	}
	if ahead > 0 {
		return fmt.Sprintf("%.0f minutes ahead of", ahead.Minutes())
	}
	return fmt.Sprintf("%.0f minutes behind", -ahead.Minutes())
}

func whyUnanswered(err error) string {
	if bad, ok := errors.AsType[badReply](err); ok {
		return bad.Error()
	}
	if isForeign(err) {
		return fmt.Sprintf("the reply (HTTP %d) did not come from AWS", replyIn(err).StatusCode)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "no answer in time"
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return transport.Error()
	}
	return err.Error()
}
