package awsconn

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
)

// tracedFields are all that a trace shows of an input, beside its filters. The
// rest may hold attribute values, scripts or tokens.
var tracedFields = []string{
	"VolumeId", "VolumeIds", "NetworkInterfaceId", "NetworkInterfaceIds", "AttachmentId",
	"Id", "ServiceId", "OperationId", "CommandId", "InstanceId", "InstanceIds", "InstanceTypes", "RoleArn",
	"Device", "NetworkCardIndex", "DeviceIndex", "Force", "DryRun",
}

// A tracer takes one line for each attempt of each call.
type tracer func(line string)

type tracedCall struct {
	subject  string
	attempts int
}

type tracedCallKey struct{}

func (t tracer) addTo(stack *middleware.Stack) error {
	begin := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (
		middleware.InitializeOutput, middleware.Metadata, error,
	) {
		call := &tracedCall{subject: describeCall(ctx, stack.ID(), in.Parameters)}
		return next.HandleInitialize(context.WithValue(ctx, tracedCallKey{}, call), in)
	}
	return errors.Join(
		stack.Initialize.Add(middleware.InitializeMiddlewareFunc("TraceCall", begin), middleware.After),
		stack.Finalize.Add(middleware.FinalizeMiddlewareFunc("TraceAttempt", t.attempt), middleware.After),
	)
}

func (t tracer) attempt(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (
	middleware.FinalizeOutput, middleware.Metadata, error,
) {
	began := time.Now()
	out, metadata, err := next.HandleFinalize(ctx, in)
	call := ctx.Value(tracedCallKey{}).(*tracedCall)
	call.attempts++
	line := fmt.Sprintf("%s %s: %s in %d ms, attempt %d", began.UTC().Format("15:04:05.000Z"),
		call.subject, describeResult(err), time.Since(began).Milliseconds(), call.attempts)
	if id, _ := awsmiddleware.GetRequestIDMetadata(metadata); id != "" {
		line += ", request ID " + id
	}
	t(line)
	return out, metadata, err
}

// describeCall prints each value whole and unquoted, so that a secret one can be found and masked.
func describeCall(ctx context.Context, operation string, input any) string {
	if operation != awsmiddleware.GetOperationName(ctx) {
		// The SDK asks a container for credentials on the context of the call that needs them.
		return "credentials:" + operation
	}
	words := []string{actionOf(ctx), awsmiddleware.GetRegion(ctx)}
	add := func(name any, value reflect.Value) {
		if value.IsValid() && !value.IsZero() {
			words = append(words, fmt.Sprintf("%v=%v", name, reflect.Indirect(value)))
		}
	}
	fields := reflect.ValueOf(input)
	for _, name := range tracedFields {
		add(name, fieldOf(fields, name))
	}
	if filters := fieldOf(fields, "Filters"); filters.Kind() == reflect.Slice {
		for _, filter := range filters.Seq2() {
			name := fieldOf(filter, "Name")
			if !name.IsValid() {
				name = fieldOf(filter, "Key") // in Systems Manager
			}
			add(reflect.Indirect(name), fieldOf(filter, "Values"))
		}
	}
	return strings.Join(words, " ")
}

// describeResult leaves out AWS's message, which may quote any part of the input.
func describeResult(err error) string {
	if err == nil {
		return "OK"
	}
	if answer, ok := errors.AsType[smithy.APIError](err); ok && !isForeign(err) {
		return answer.ErrorCode()
	}
	return "no answer (" + whyUnanswered(err) + ")"
}

// fieldOf returns a field of a struct or of a pointer to one, or else the zero Value.
func fieldOf(value reflect.Value, name string) reflect.Value {
	if value = reflect.Indirect(value); value.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	return value.FieldByName(name)
}
