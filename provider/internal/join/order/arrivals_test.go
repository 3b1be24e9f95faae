package order

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func mounts(path string) edit {
	return func(c *Change) {
		for _, end := range []*End{&c.Old, &c.New} {
			end.Mounts, end.Serves, end.Place = true, true, path+" on "+end.Host
		}
	}
}

func gathering(c *Change) { c.Delete, c.Create, c.Arrival = Done, Running, Checking }

func names(group []*Change) string {
	var all []string
	for _, c := range group {
		all = append(all, c.Name)
	}
	return strings.Join(all, " ")
}

func TestWhoArrivesTogether(t *testing.T) {
	data := func() *Change { return move("a", "data old f", "data new f", mounts("/data"), gathering) }
	logs := func(edits ...edit) *Change {
		return move("b", "logs old g", "logs new g", append([]edit{mounts("/logs")}, edits...)...)
	}
	for name, test := range map[string]struct {
		other   *Change
		silence time.Duration
		want    string // "" while it waits
	}{
		"disks that have moved together":             {logs(gathering), ShortQuiet, "a b"},
		"one waits for the other's detach":           {logs(stages(Running, Queued)), LongQuiet, ""},
		"and for its attach":                         {logs(stages(Done, Running)), LongQuiet, ""},
		"but not for one that has failed":            {logs(stages(Done, Failed)), ShortQuiet, "a"},
		"nor for one that may need its worker":       {logs(queued), ShortQuiet, "a"},
		"nor for a Create that the engine never has": {logs(stages(Done, Queued)), Stalled, "a"},
		"nor for another host's":                     {move("z", "v x f", "v y f", mounts("/data"), gathering), ShortQuiet, "a"},
		"a mount gives the program a moment":         {logs(gathering), 0, ""},
	} {
		asker := data()
		group, complete := Snapshot{Board: boardOf(asker, test.other), Quiet: test.silence, Idle: test.silence}.Arrivals(asker)
		assert.Equal(t, test.want, map[bool]string{true: names(group)}[complete], name)
	}
}

func TestWhoLeavesTogether(t *testing.T) {
	removal := func(name, join string) *Change {
		c := &Change{ID: name, Name: name, Plan: Remove, Old: at(join), Delete: Checking}
		c.Old.Mounts = true
		return c
	}
	for name, test := range map[string]struct {
		changes []*Change
		want    string
	}{
		"mounts that are removed from one host": {all(removal("a", "data h f"), removal("b", "logs h g"), removal("z", "v x f")), "a b"},
		"but not one that the program declares": {all(removal("a", "data h f"), removal("b", "logs h g"), stays("heir", "logs h g")), "a"},
		"a mount and the one at its new path": {
			all(move("a", "data h1 f", "data h2 f", mounts("/data")), move("b", "other h2 g", "other h3 g", mounts("/data"))), "a b",
		},
	} {
		verdict := Decide(Snapshot{Board: boardOf(test.changes...), Quiet: ShortQuiet}, test.changes[0])
		assert.Equal(t, test.want, names(verdict.Group), name)
	}
}

func TestAServiceNeverRunsOnBothTheOldDiskAndTheNew(t *testing.T) {
	old := at("v h1 f")
	old.Services = []string{"db.service"}
	for service, want := range map[string]Plan{"db.service": DeleteFirst, AnyService: DeleteFirst, "web.service": CreateFirst} {
		next := at("w h2 f")
		next.Services = []string{service}
		assert.Equal(t, want, PlanFor(old, next, Target{}), service)
		assert.Equal(t, CreateFirst, PlanFor(old, next, Target{Adopts: true}), "a list that shifts stops nothing")
	}
}
