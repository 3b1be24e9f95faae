package scenarios

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// isRead tells the calls that look at a join from those that follow an operation.
func isRead(call awssim.Call) bool {
	return !call.IsWrite() && !strings.Contains(call.Action, "Operation")
}

// livesThrough takes a join through create, refresh, replace and delete.
// Before each, spoil is called to set up what goes wrong.
func (s *scenario) livesThrough(k kind, spoil func()) {
	s.Helper()
	spoil()
	assert.Empty(s, s.attaches(only(k.on(instanceA))).Warnings(), "its own join was taken for someone else's")
	spoil()
	assert.Empty(s, s.refresh().Changes())
	spoil()
	assert.Empty(s, s.attaches(only(k.on(instanceB))).Warnings())
	spoil()
	s.assertConverged(s.destroy(), nil)
}

// spoilFirst gives a fault to the first call of each action that pick accepts,
// anew each time that the returned function is called.
func (s *scenario) spoilFirst(pick func(awssim.Call) bool, fault awssim.Fault) func() {
	remove := func() {}
	return func() {
		remove()
		met := map[string]bool{}
		remove = s.intercept(func(call awssim.Call) awssim.Fault {
			if !pick(call) || met[call.Action] {
				return awssim.Fault{}
			}
			met[call.Action] = true
			return fault
		})
	}
}

func TestAJoinLivesThrough(t *testing.T) {
	anyCall := func(awssim.Call) bool { return true }
	all := cases{}
	all.each(allKinds, "lost replies", func(s *scenario, k kind) {
		s.livesThrough(k, s.spoilFirst(anyCall, awssim.Fault{LoseReply: true}))
	})
	all.each(allKinds, "server errors after the effect", func(s *scenario, k kind) {
		s.livesThrough(k, s.spoilFirst(anyCall, awssim.Fault{Error: &awssim.Error{Code: "InternalError", Status: 500}, TakeEffect: true}))
	})
	all.each(allKinds, "a stale first read", func(s *scenario, k kind) {
		s.livesThrough(k, s.spoilFirst(isRead, awssim.Fault{StaleChanges: 2}))
	})
	all.each(allKinds, "reads that go backwards", func(s *scenario, k kind) {
		reads := map[string]int{}
		s.intercept(func(call awssim.Call) awssim.Fault {
			if reads[call.Action]++; isRead(call) && reads[call.Action]%3 == 0 {
				return awssim.Fault{StaleChanges: 2}
			}
			return awssim.Fault{}
		})
		s.livesThrough(k, func() {})
	})
	all.each(allKinds, "the throttling of every other call", func(s *scenario, k kind) {
		code := "RequestLimitExceeded"
		if k.name == registrations.name {
			code = "ThrottlingException"
		}
		calls := map[string]int{}
		s.intercept(func(call awssim.Call) awssim.Fault {
			if calls[call.Action]++; calls[call.Action]%2 == 1 {
				return awssim.Fault{Error: &awssim.Error{Code: code}}
			}
			return awssim.Fault{}
		})
		s.livesThrough(k, func() {})
	})
	together(t, all)
}

func TestEmptyPagesAndRandomThrottlingHideNothing(t *testing.T) {
	s := alone(t)
	s.scene.Sim.Configure(func(o *awssim.Options) { o.EmptyPages, o.PageSize = true, 1 })
	program := plus(plus(allOn(instanceA), "second volume", volume(awssim.VolumeB, instanceA, "/dev/sdg")), "second registration", registrations.on(instanceB))
	calm := s.scene.Sim.ThrottleFraction(0.5)
	s.attaches(program)
	calm()
	assert.Empty(s, s.refresh().Changes())
	s.assertConverged(s.destroy(), nil)
}

func TestAReadThatFailsIsNeverAbsence(t *testing.T) {
	all := cases{}
	for name, code := range map[string]string{"denied": "", "expired credentials": "ExpiredToken"} {
		all.each(allKinds, name, func(s *scenario, k kind) {
			program := only(k.on(instanceA))
			s.up(program)
			refusal, advice := &awssim.Error{Code: code, Status: 400}, "Renew them"
			if code == "" {
				refusal, advice = &awssim.Error{Code: k.denial(), Message: "not authorized"}, "IAM policy"
			}
			s.intercept(func(awssim.Call) awssim.Fault { return awssim.Fault{Error: refusal} })
			s.assertUntouched(s.refreshFails(), program, k.id, advice)
			s.assertUntouched(s.destroyFails(), program, k.id, advice)
		})
	}
	together(t, all)
}

func TestCredentialsOfAnotherAccountAreAnError(t *testing.T) {
	s := alone(t)
	program := allOn(instanceA)
	s.up(program)
	s.scene.Sim.AddCredentials("stranger", otherAccount)
	s.scene.Setenv("AWS_ACCESS_KEY_ID", "stranger")
	s.assertUntouched(s.refreshFails(), program, awssim.DefaultAccount, otherAccount)
	s.assertUntouched(s.fail("destroy", []string{"--continue-on-error"}), program, awssim.DefaultAccount, otherAccount)
}

func (s *scenario) assertUntouched(o outcome, program harness.Program, words ...string) {
	s.Helper()
	s.assertSays(o.Errors(), words...)
	assert.Empty(s, o.writes())
	s.assertConverged(o, program)
}
