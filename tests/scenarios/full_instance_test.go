package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestAFullInstanceCanStillHaveItsAttachmentsReplacedOneByOne(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	s.Cloud.SetLimits(awssim.InstanceA, 3, 3)
	fill := func() harness.Program {
		return harness.Program{
			"data":    volume(addVolume(s.Cloud), awssim.InstanceA, "/dev/sdf"),
			"logs":    volume(addVolume(s.Cloud), awssim.InstanceA, "/dev/sdg"),
			"service": networkInterface(addInterface(s.Cloud), awssim.InstanceA, 1),
			"traffic": networkInterface(addInterface(s.Cloud), awssim.InstanceA, 2),
		}
	}
	s.Declare(fill())
	s.Up()
	next := fill()
	s.Declare(next)
	assert.Equal(t, every("replace", next), s.Up("--parallel", "1").Changes())
}
