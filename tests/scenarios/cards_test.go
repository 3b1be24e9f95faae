package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
	"github.com/awsattach/pulumi-awsattach/tests/harness"
)

func TestCardsArePartOfTheIdentity(t *testing.T) {
	t.Parallel()
	s := harness.New(t)
	large := s.Cloud.AddInstance(awssim.InstanceSpec{EBSCards: 2, NetworkCards: 2})
	program := harness.Program{
		"moved":      volume(awssim.VolumeA, large, "/dev/sdf").With("ebsCardIndex", 1),
		"unpinned":   volume(awssim.VolumeB, large, "/dev/sdg").With("ebsCardIndex", 1),
		"indexZero":  networkInterface(awssim.InterfaceA, large, 0).With("networkCardIndex", 1),
		"secondCard": networkInterface(awssim.InterfaceB, large, 1).With("networkCardIndex", 1),
		"firstCard":  networkInterface(addInterface(s.Cloud), large, 2),
	}
	s.Declare(program)
	s.Up()
	assert.Equal(t, 1, s.Cloud.VolumeAttachment(awssim.VolumeA, large).EBSCardIndex)
	assert.Equal(t, 1, s.Cloud.InterfaceAttachment(awssim.InterfaceA).NetworkCardIndex)
	assert.EqualValues(t, awssim.InterfaceA+":"+large+":1:0", s.State().Resource("indexZero").ID)

	program["moved"] = program["moved"].With("ebsCardIndex", 0)
	program["unpinned"] = program["unpinned"].With("ebsCardIndex", nil)
	program["secondCard"] = program["secondCard"].With("networkCardIndex", nil)
	program["firstCard"] = program["firstCard"].With("networkCardIndex", 0)
	s.Declare(program)
	assert.Equal(t, map[string]string{"moved": "replace", "secondCard": "replace"}, s.Up().Changes())
	assert.Equal(t, 0, s.Cloud.VolumeAttachment(awssim.VolumeA, large).EBSCardIndex)
	assert.Equal(t, 1, s.Cloud.VolumeAttachment(awssim.VolumeB, large).EBSCardIndex)
	assert.Equal(t, 0, s.Cloud.InterfaceAttachment(awssim.InterfaceB).NetworkCardIndex)
}
