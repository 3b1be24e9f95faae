package scenarios

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/internal/simguest"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

// assertHides checks that a text is in no message and not in the plain state.
func (s *scenario) assertHides(o outcome, text string) {
	s.Helper()
	assert.NotContains(s, fmt.Sprint(o.Diagnostics, o.Steps, o.state), text)
	assert.NotContains(s, o.Output, text)
}

func web(attributes any) harness.Program {
	return only(registration(awssim.HTTPService, "web", nil).With("attributes", attributes))
}

func TestASecretAttributeStaysSecretAfterACancelledUpdateAndARefresh(t *testing.T) {
	all := cases{}
	for point, interrupt := range map[string]func(*scenario) (release func()){
		"before AWS replies": func(s *scenario) func() {
			s.freeze(registrations.add, true, (*harness.Process).Interrupt)
			return func() {}
		},
		"during the operation": func(s *scenario) func() {
			status, release := s.stall(registrations)
			s.stopWhen(says(status), (*harness.Process).Interrupt)
			return release
		},
	} {
		for form, attributes := range map[string]any{
			"one value":     harness.Props{"role": "api", "token": harness.Secret(secret)},
			"the whole map": harness.Secret(harness.Props{"role": "api", "token": secret}),
		} {
			all[form+", "+point] = func(s *scenario) {
				s.up(web(harness.Props{"role": "api"}))
				release := interrupt(s)
				s.assertHides(s.upFails(web(attributes)), secret)
				release()
				require.Equal(s, secret, s.cloud.Registration(awssim.HTTPService, "web")["token"])
				s.assertHides(s.refresh(), secret)
				s.assertHides(s.up(web(attributes), "--diff"), secret)
			}
		}
	}
	together(t, all)
}

func TestWhatAKilledUpdateWroteIsNotRecordedInTheClear(t *testing.T) {
	const key = "tenant-acme-corp"
	before := harness.Props{"role": "api"}
	all := cases{}
	for form, attributes := range map[string]any{
		"a new value":    harness.Props{"role": harness.Secret(secret)},
		"a new key":      harness.Props{"role": "api", "token": harness.Secret(secret)},
		"a reserved key": harness.Props{"role": "api", "AWS_INSTANCE_CNAME": harness.Secret(secret)},
		"a key of a map": harness.Secret(harness.Props{"role": "api", key: secret}),
	} {
		hides := func(s *scenario, o outcome) {
			s.Helper()
			s.assertHides(o, secret)
			s.assertHides(o, key)
		}
		kill := func(s *scenario) {
			s.up(web(before))
			s.freeze(registrations.add, true, killEverything)
			hides(s, s.upFails(web(attributes)))
			require.Contains(s, fmt.Sprint(s.cloud.Registration(awssim.HTTPService, "web")), secret)
		}
		all[form+" that is taken back"] = func(s *scenario) {
			kill(s)
			// The update fails, so the state is as the refresh and the failure left it.
			s.cloud.FailOperations(1, "INVALID_INPUT", "refused for the test")
			hides(s, s.upFails(web(before), "--refresh", "--diff", "--continue-on-error"))
			hides(s, s.refresh())
			o := s.up(web(before), "--diff")
			hides(s, o)
			s.assertConverged(o, web(before)) // and in the clear again
		}
		all[form+" that stays"] = func(s *scenario) {
			kill(s)
			o := s.up(web(attributes), "--refresh", "--diff")
			hides(s, o)
			assert.Empty(s, o.writes())
		}
	}
	together(t, all)
}

func TestASecretCommandThatAWSEchoesStaysOutOfTheError(t *testing.T) {
	s := alone(t)
	simguest.Install(s.cloud, instanceA)
	command := "mount -o pass=" + secret + " /data"
	echoed := make(chan string, 1)
	s.intercept(func(call awssim.Call) awssim.Fault {
		for _, word := range regexp.MustCompile(`[\w+/]{20,}=*`).FindAllString(fmt.Sprint(call.Params), -1) {
			if text, _ := base64.StdEncoding.DecodeString(word); strings.Contains(string(text), secret) {
				echoed <- word[3 : len(word)-5]
				return awssim.Fault{Error: &awssim.Error{
					Code: "InvalidParameters", Message: "Value '" + word + "' is not valid near " + word[3:len(word)-5],
				}}
			}
		}
		return awssim.Fault{}
	})
	o := s.upFails(only(volumes.on(instanceA).With("commandAfterAttaching", harness.Secret(command))))
	s.assertSays(o.Errors(), "Value '[secret]' is not valid near [secret]")
	require.Len(s, echoed, 1)
	s.assertHides(o, <-echoed)
}

func TestASecretAttributeStaysSecretAfterARefreshThatMissedIt(t *testing.T) {
	s := alone(t)
	s.up(web(harness.Props{"role": "api", "token": harness.Secret(secret)}))
	s.cloud.Register(awssim.HTTPService, "web", map[string]string{"role": "api"})
	s.assertHides(s.refresh(), secret)
	s.cloud.Register(awssim.HTTPService, "web", map[string]string{"role": "api", "token": secret})
	s.assertHides(s.refresh(), secret)
}

func TestTheKeysOfASecretMapStayOutOfMessages(t *testing.T) {
	const key = "tenant-acme-corp"
	// A stash's output has no type, so the YAML host lets text pass for a map.
	asText := func(s *scenario, text string) harness.Program {
		stash := harness.Resource{Type: "pulumi:index:Stash", Properties: harness.Props{"input": harness.Secret(text)}}
		return plus(web(s.ref("text.output")), "text", stash)
	}
	all := cases{}
	for form, program := range map[string]func(s *scenario, key string) harness.Program{
		"a map":     func(_ *scenario, key string) harness.Program { return web(harness.Secret(harness.Props{key: "1"})) },
		"JSON text": func(s *scenario, key string) harness.Program { return asText(s, `{"`+key+`": "1"}`) },
	} {
		all[form+" that the check refuses"] = func(s *scenario) {
			o := s.attemptFails("preview", program(s, "aws_"+key))
			s.assertSays(o.Errors(), "attributes")
			s.assertHides(o, key)
		}
		all[form+" that AWS quotes"] = func(s *scenario) {
			s.cloud.FailOperations(1000, "INVALID_INPUT", "the attribute "+key+" is not allowed")
			o := s.upFails(program(s, key))
			s.assertSays(o.Errors(), "is not allowed")
			s.assertHides(o, key)
		}
	}
	together(t, all)
}

func ledgerFolder(scene *harness.Scene) string {
	return filepath.Join(scene.Getenv("PULUMI_HOME"), "awsattach")
}

func TestSecretOptionsReachTheOldProviderButNotTheLedger(t *testing.T) {
	s := alone(t)
	const graceTime = 86399
	// With the old grace time, the detach from the stopped instance would be forced at once.
	s.up(only(volumes.on(instanceA).With("forceDetachAfterSeconds", 0)))
	s.cloud.StopInstance(instanceA)

	notes := make(chan string, 1)
	s.justBefore(volumes.remove, func() {
		var all []byte
		files, _ := filepath.Glob(filepath.Join(ledgerFolder(s.scene), "*"))
		for _, file := range files {
			content, _ := os.ReadFile(file)
			all = append(all, content...)
		}
		notes <- string(all)
	})
	s.cloud.SetStuckDetach(awssim.VolumeA, true)
	s.afterLongDetach(volumes, func() { s.cloud.SetStuckDetach(awssim.VolumeA, false) })
	o := s.attaches(s.underProvider(only(volumes.on(instanceB).
		With("forceDetachAfterSeconds", harness.Secret(graceTime)).
		With("commandBeforeDetaching", harness.Secret("echo "+secret))), nil))

	written := <-notes
	require.NotEmpty(s, written)
	for _, text := range []string{secret, fmt.Sprint(graceTime)} {
		assert.NotContains(s, written, text)
		s.assertHides(o, text)
	}
}
