package scenarios

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// actionsOn returns, in order, the actions of the calls that mention any of the IDs.
func actionsOn(calls []awssim.Call, ids ...string) (actions []string) {
	for _, call := range calls {
		if slices.ContainsFunc(ids, call.Mentions) {
			actions = append(actions, call.Action)
		}
	}
	return actions
}

// said returns the messages of one severity about one resource.
func said(result *harness.Result, name, severity string) string {
	var messages []string
	for _, diagnostic := range result.Diagnostics {
		if diagnostic.Name == name && diagnostic.Severity == severity {
			messages = append(messages, diagnostic.Message)
		}
	}
	return strings.Join(messages, "\n")
}

// every returns the changes of a run that does the same to all of a program's resources.
func every(change string, program harness.Program) map[string]string {
	changes := map[string]string{}
	for name := range program {
		changes[name] = change
	}
	return changes
}

func changedPaths(step harness.Step) []string { return slices.Sorted(maps.Keys(step.Diff)) }

func assertMentions(t *testing.T, message string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		assert.Contains(t, message, part)
	}
}

// joins counts what the fixtures of a region are joined to.
func joins(cloud *awssim.Region) int {
	return len(cloud.AllVolumeAttachments()) + len(cloud.AllInterfaceAttachments()) +
		len(cloud.Registrations(awssim.DNSService)) + len(cloud.Registrations(awssim.HTTPService))
}
