package provider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/ebs"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// An unmountWaiver names the volumes that this run may detach without an unmount. It comes from
// outside the resources, since one that is being removed has only its saved options.
type unmountWaiver struct {
	volumes []string
	// allBy names the setting that covers every attachment with no guest input, if one does.
	allBy string
}

func parseWaiver(variable string, skipUnmount bool) (w unmountWaiver, _ error) {
	if skipUnmount {
		w.allBy = "skipUnmount"
	}
	for _, word := range wordsIn(variable) {
		if strings.EqualFold(word, "all") {
			w.allBy = ebs.SkipVariable
			continue
		}
		id, err := input.VolumeID(property.New(word))
		if err != nil {
			return w, fmt.Errorf("%s takes volume IDs, separated by commas, or all; one of its values %w",
				ebs.SkipVariable, err)
		}
		w.volumes = append(w.volumes, id.AsString())
	}
	return w, nil
}

// apply returns the policy of a detach, and the setting that has waived its unmount, if any.
func (w unmountWaiver) apply(volumeID string, options ebs.DetachOptions) (_ ebs.Policy, waivedBy string) {
	switch {
	case !options.Policy().Unmounts():
	case slices.Contains(w.volumes, volumeID):
		waivedBy = ebs.SkipVariable
	case !options.UsesGuest:
		waivedBy = w.allBy
	}
	if waivedBy != "" {
		options.Unmount = new(false)
	}
	return options.Policy(), waivedBy
}

func waiverRisk(join ebs.Join, waivedBy string) string {
	return fmt.Sprintf("volume %s from instance %s without unmounting it, as %s asks. If it is mounted, writes are lost.",
		join.VolumeID, join.InstanceID, waivedBy)
}
