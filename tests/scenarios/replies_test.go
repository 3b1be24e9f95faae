package scenarios

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestAnEmptyReplyIsNeverTakenForAbsenceOrSuccess(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.SetConfig("awsattach:maxRetries", 0)
	s.Declare(oneOfEach())
	s.Up()

	for name, emptied := range map[string]func(awssim.Call) bool{
		"every reply": func(awssim.Call) bool { return true },
		"all but STS": func(call awssim.Call) bool { return call.Service != awssim.STS },
		"writes":      awssim.Call.IsWrite,
	} {
		mend := s.Sim.Intercept(func(call awssim.Call) awssim.Fault { return awssim.Fault{EmptyBody: emptied(call)} })
		results := []*harness.Result{s.DestroyFails("--continue-on-error")}
		if name == "all but STS" {
			results = append(results, s.Fail("refresh", "--yes", "--skip-preview"))
		}
		for _, result := range results {
			for resource := range oneOfEach() {
				assertMentions(t, said(result, resource, "error"), "the reply (HTTP 200) is empty")
			}
		}
		assert.Len(t, s.State().Names(), 3, name)
		assert.Equal(t, 3, joins(s.Cloud), name)
		mend()
	}
}

func TestARunSucceedsThoughEachActionsFirstReplyIsCutOff(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.SetConfig("awsattach:maxRetries", 1)
	cut := map[string]bool{}
	s.Sim.Intercept(func(call awssim.Call) awssim.Fault {
		first := !cut[call.Action]
		cut[call.Action] = true
		return awssim.Fault{CutReply: first}
	})
	s.Declare(oneOfEach())
	s.Up()
	assert.Equal(t, 3, joins(s.Cloud))
	s.Destroy()
	assert.Zero(t, joins(s.Cloud))
}

func TestAPageTokenThatRepeatsFailsEachFunction(t *testing.T) {
	t.Parallel()
	for function, arguments := range map[string]harness.Props{
		"getVolumeAttachments":           {"instanceId": awssim.InstanceA},
		"getNetworkInterfaceAttachments": {"instanceId": awssim.InstanceA},
		"getInstanceRegistrations":       {"serviceId": awssim.HTTPService},
	} {
		t.Run(function, func(t *testing.T) {
			t.Parallel()
			s := harness.New(t)
			joinOneOfEach(s.Cloud)
			s.Sim.Intercept(func(call awssim.Call) awssim.Fault {
				return awssim.Fault{RepeatToken: !strings.HasPrefix(call.Action, "Get")}
			})
			s.Declare(harness.Program{"found": harness.Output(harness.Invoke(function, arguments))})
			assertMentions(t, s.PreviewFails().Output, "gave the same page token twice")
		})
	}
}
