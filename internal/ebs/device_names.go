package ebs

import (
	"iter"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/awsattach/pulumi-awsattach/internal/instances"
	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// deviceNames yields the names to pick from. People count up from sdf, so this counts down from sdz. Then come the
// two-letter names, first those that Windows takes too.
func deviceNames(windows bool) iter.Seq[string] {
	short, long := "/dev/sd", "/dev/xvd"
	if windows {
		short, long = "xvd", "xvd"
	}
	return func(yield func(string) bool) {
		for letter := 'z'; letter >= 'f'; letter-- {
			if !yield(short + string(letter)) {
				return
			}
		}
		for _, first := range "bcad" {
			for second := 'a'; second <= 'z' && (first != 'd' || second <= 'x'); second++ {
				if !yield(long + string(first) + string(second)) {
					return
				}
			}
		}
	}
}

// takenSlots returns the slots that an instance uses, or that the program declares on it.
func takenSlots(instance *types.Instance, neighbours []Join) map[string]bool {
	taken := map[string]bool{}
	for _, holder := range mapped(instance) {
		taken[SlotName(holder.Device)] = true
	}
	for _, neighbour := range neighbours {
		taken[SlotName(neighbour.Device)] = true
	}
	return taken
}

// pickedNames hands out each name of an instance once, since no read shows the attaches that are about to be sent.
type pickedNames struct{ byInstance sync.Map }

func (p *pickedNames) next(instance *types.Instance, neighbours []Join) (string, error) {
	id, taken := aws.ToString(instance.InstanceId), takenSlots(instance, neighbours)
	for name := range deviceNames(instances.RunsWindows(instance)) {
		if taken[SlotName(name)] {
			continue
		}
		if _, picked := p.byInstance.LoadOrStore(id+name, true); !picked {
			return name, nil
		}
	}
	return "", &report.Problem{
		Cause: "instance " + id + " has no free device name", Advice: "Detach another volume from it, or set device.",
	}
}

// isNameTaken reports whether AWS refused an attach for its device name.
func isNameTaken(err error) bool {
	code := report.Code(err)
	return code == "InvalidDevice.InUse" ||
		code == "InvalidParameterValue" && strings.Contains(report.Explain(err).Message, "in use")
}
