package live

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWS(t *testing.T) {
	t.Parallel()
	a := connect(t)
	t.Cleanup(func() { assert.NoError(t, a.removeFixtures()) })
	t.Logf("fixtures in %s are tagged %s=%s", a.config.Region, tagKey, a.run)
	require.NoError(t, a.createFixtures())
	if a.simulated != nil {
		a.guestSubnet, a.guestProfile = a.home.id, "simulated"
	}

	// The groups use different instances, devices and names, so they can run at once.
	for name, group := range map[string]func(*testing.T, *account){
		"lifecycle":   lifecycle,
		"mount":       mountFailovers,
		"describes":   probeDescribes,
		"volumes":     probeVolumes,
		"interfaces":  probeInterfaces,
		"instances":   probeInstances,
		"hibernation": probeHibernation,
		"limits":      probeLimits,
		"guest":       probeGuest,
		"clock":       probeClock,
		"Cloud Map":   probeCloudMap,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			group(t, a)
		})
	}
}
