package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestAValueThatTurnsSecretIsEncryptedWithNoWriteToAWS(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	const password = "correct-horse"
	declare := func(mark func(any) any) harness.Program {
		program := harness.Program{
			"data":     volume(mark(awssim.VolumeA), awssim.InstanceA, "/dev/sdf"),
			"backend":  networkInterface(mark(awssim.InterfaceA), awssim.InstanceA, 1),
			"oneValue": registration(awssim.HTTPService, "one", harness.Props{"password": mark(password), "role": "api"}),
			"wholeMap": registration(awssim.HTTPService, "whole", mark(harness.Props{"password": password})),
		}
		s.Declare(program)
		return program
	}
	declare(func(value any) any { return value })
	s.Up()

	program := declare(harness.Secret)
	s.Sim.ResetCalls()
	up := s.Up()
	assert.Equal(t, every("update", program), up.Changes())
	assert.Empty(t, s.Sim.Writes())
	assert.NotContains(t, s.State().Text, password)
	assert.True(t, harness.IsSecret(s.State().Resource("data").Outputs["volumeId"]))
	assert.Contains(t, said(up, "data", "warning"), "Run `pulumi refresh` to mask it")

	s.Refresh()
	for _, secret := range []string{password, awssim.VolumeA, "vol0aaaa", awssim.InterfaceA} {
		assert.NotContains(t, s.State().Text, secret)
	}
	assert.Empty(t, s.Preview().Changes())
}

func TestASecretPartOfTheIdentityIsMaskedInTheIDAndTheResourceStillWorks(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	const name = "tenant/acme-corp"
	s.Declare(harness.Program{
		"data":    volume(harness.Secret(awssim.VolumeA), awssim.InstanceA, "/dev/sdf"),
		"backend": networkInterface(awssim.InterfaceA, harness.Secret(awssim.InstanceB), 1),
		"web":     registration(awssim.HTTPService, harness.Secret(name), harness.Props{"role": "api"}),
	})
	s.Cloud.Register(awssim.HTTPService, name, map[string]string{"role": "api"}) // so that a warning names it
	up := s.Up()
	assert.Contains(t, up.Warnings(), "instance [secret] in service")
	assert.Empty(t, s.Refresh().Changes())

	state := s.State()
	assert.EqualValues(t, "/dev/sdf:[secret]:"+awssim.InstanceA, state.Resource("data").ID)
	assert.EqualValues(t, awssim.InterfaceA+":[secret]:0:1", state.Resource("backend").ID)
	assert.EqualValues(t, awssim.HTTPService+"/[secret]", state.Resource("web").ID)
	assert.True(t, harness.IsSecret(state.Resource("data").Outputs["nvmeDevicePath"]), "the path holds the volume ID")

	destroy := s.Destroy()
	assert.Zero(t, joins(s.Cloud))
	for _, secret := range []string{awssim.VolumeA, awssim.InstanceB, name} {
		assert.NotContains(t, state.Text+up.Output+destroy.Output, secret)
	}
}
