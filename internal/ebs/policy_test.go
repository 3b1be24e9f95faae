package ebs

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/guest"
)

func TestWhatTheOptionsComeTo(t *testing.T) {
	yes, no, command := new(true), new(false), guest.Command{Text: "stop"}
	for name, c := range map[string]struct {
		options                       DetachOptions
		unmounts, guarded, needsGuest bool
	}{
		"none":                  {DetachOptions{}, true, true, true},
		"never force":           {DetachOptions{Force: no}, true, true, true},
		"a command":             {DetachOptions{Command: command}, true, true, true},
		"a stop":                {DetachOptions{Stop: true}, false, true, false},
		"a stop and an unmount": {DetachOptions{Stop: true, Unmount: yes}, true, true, false},
		"force, after a try":    {DetachOptions{Force: yes}, true, true, false},
		"the user unmounts":     {DetachOptions{Unmount: no}, false, false, false},
		"the command unmounts":  {DetachOptions{Unmount: no, Command: command}, false, true, true},
	} {
		p := c.options.Policy()
		assert.Equal(t, []bool{c.unmounts, c.guarded, c.needsGuest}, []bool{p.Unmounts(), p.isGuarded(), p.needsGuest()}, name)
	}
}

func TestWhatAPreviewSaysOfADetach(t *testing.T) {
	running := &types.Instance{State: &types.InstanceState{Name: "running"}}
	windows := &types.Instance{State: running.State, Platform: "windows"}
	hibernated := &types.Instance{
		State: &types.InstanceState{Name: "stopped"}, StateReason: &types.StateReason{Code: new("Client.UserInitiatedHibernate")},
	}
	noAgent := Host{Instance: running, Unreachable: "no agent"}
	for name, c := range map[string]struct {
		host    Host
		options DetachOptions
		says    string
	}{
		"an agent is there":       {Host{Instance: running}, DetachOptions{}, ""},
		"nothing was read":        {Host{}, DetachOptions{}, ""},
		"no agent":                {noAgent, DetachOptions{}, "refused: no agent"},
		"no agent, waived":        {noAgent, DetachOptions{Unmount: new(false)}, ""},
		"no agent, forced":        {noAgent, DetachOptions{Force: new(true)}, ""},
		"no agent, and a command": {noAgent, DetachOptions{Command: guest.Command{Text: "stop"}}, "forceDetach to true"},
		"Windows":                 {Host{Instance: windows}, DetachOptions{}, "stopInstanceBeforeDetaching"},
		"Windows, with a stop":    {Host{Instance: windows}, DetachOptions{Stop: true}, "will stop instance i-1"},
		"hibernated":              {Host{Instance: hibernated}, DetachOptions{}, "hibernated"},
		"hibernated, with a stop": {Host{Instance: hibernated}, DetachOptions{Stop: true}, "hibernated"},
		"hibernated, waived":      {Host{Instance: hibernated}, DetachOptions{Unmount: new(false)}, ""},
	} {
		costs := DetachCosts(Join{VolumeID: "vol-1", InstanceID: "i-1"}, c.host, c.options.Policy(), false)
		if c.says == "" {
			assert.Empty(t, costs, name)
		} else if assert.Len(t, costs, 1, name) {
			assert.Contains(t, costs[0], c.says, name)
		}
	}
}

func TestDeviceNamesThatEC2Refuses(t *testing.T) {
	hvm := &types.Instance{VirtualizationType: types.VirtualizationTypeHvm}
	for device, refused := range map[string]bool{
		"/dev/sdf": false, "xvdz": false, "/dev/sda1": false, "/dev/xvdaa": false, "/dev/xvddx": false, "/dev/hda": false,
		"/dev/xvdeo": true, "xvdaaa": true, "/dev/sdi1": true,
	} {
		assert.Equal(t, refused, nameObstacle(Join{Device: device}, hvm) != nil, device)
	}
}
