package order

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// at reads a join written as "device host slot".
func at(join string) End {
	words := strings.Fields(join)
	return End{
		Join: words[0] + "@" + words[1], Details: []string{words[2]},
		Device: words[0], Host: words[1], Slot: words[1] + ":" + words[2],
	}
}

type edit = func(*Change)

// move is a replacement whose Delete is checking, and has found only its own old join in the way, if that.
func move(name, from, to string, edits ...edit) *Change {
	c := &Change{
		ID: name, Name: name, Plan: DeleteFirst, Old: at(from), New: at(to), Declared: true, Delete: Checking,
		Target: Target{Proved: true},
	}
	if c.Old.Device == c.New.Device || c.Old.Slot == c.New.Slot {
		needs(from)(c)
	}
	for _, apply := range edits {
		apply(c)
	}
	return c
}

func stays(name, join string) *Change {
	return &Change{ID: name, Name: name, Plan: Keep, New: at(join), Declared: true}
}

func needs(holder string) edit {
	return func(c *Change) { c.Target.Needs = append(c.Target.Needs, Need{[]End{at(holder)}, 1}) }
}

func stages(deletion, creation Stage) edit {
	return func(c *Change) { c.Delete, c.Create = deletion, creation }
}

func unproved(c *Change)    { c.Target.Proved = false }
func blocked(c *Change)     { c.Target.Blocked = true }
func adopts(c *Change)      { c.Target.Adopts = true }
func forced(c *Change)      { c.Forced = true }
func halts(c *Change)       { c.Halts = true }
func createFirst(c *Change) { c.Plan, c.Delete = CreateFirst, Queued }
func dependent(c *Change)   { c.Dependent, c.Declared, c.Target = true, false, Target{} }

var queued = stages(Queued, Queued)

func boardOf(changes ...*Change) *Board {
	board := &Board{}
	for _, c := range changes {
		board.Note(c)
	}
	return board
}

func all(changes ...*Change) []*Change { return changes }

func TestDecide(t *testing.T) {
	const busy, quiet, idle = 0, ShortQuiet, LongQuiet
	failover := func(edits ...edit) *Change { return move("a", "data old f", "data new f", edits...) }
	logs := func(edits ...edit) *Change { return move("b", "logs old g", "logs new g", edits...) }
	elsewhere := func(edits ...edit) *Change { return move("z", "v x f", "v y f", edits...) }
	shifted := func(edits ...edit) *Change { return move("a", "v1 h1 f", "v2 h2 f", append(edits, adopts)...) }
	fresh := func(edits ...edit) *Change { return move("n", "v8 h8 f", "v9 h8 g", edits...) }
	link := func(name, from, to, holder string, edits ...edit) *Change {
		return move(name, name+" "+from+" f", name+" "+to+" f", append(edits, needs(holder+" "+to+" f"))...)
	}
	type want struct {
		Action       Action
		Reason       Reason
		About, Group string
	}
	for name, test := range map[string]struct {
		changes []*Change // the first one asks
		silence time.Duration
		want    want
	}{
		"a failover reads its target first":     {all(failover(unproved)), quiet, want{Action: Inspect, About: "a"}},
		"and again while that is not ready":     {all(failover(blocked)), idle, want{Action: Inspect, About: "a"}},
		"it gives the program a moment":         {all(failover()), busy, want{Action: Wait, Reason: ProgramUnread}},
		"and then goes":                         {all(failover()), quiet, want{Group: "a"}},
		"a join that is declared stays":         {all(failover(), stays("heir", "data old f")), busy, want{Action: Skip, About: "heir"}},
		"another slot is another join":          {all(failover(), stays("b", "data old g")), quiet, want{Group: "a"}},
		"a dependent has no target to check":    {all(failover(dependent)), busy, want{Group: "a"}},
		"an unknown holder is in the way":       {all(failover(needs("x new f"))), idle, want{Action: Inspect, About: "a"}},
		"so is one whose Delete has not begun":  {all(link("a", "h1", "h2", "b"), link("b", "h2", "h1", "a", queued)), idle, want{Action: Inspect, About: "a"}},
		"and one that skipDestroy keeps":        {all(link("a", "h1", "h2", "b"), link("b", "h2", "h1", "a", func(c *Change) { c.New.Keeps = true })), idle, want{Action: Inspect, About: "a"}},
		"a swap waits for its other half":       {all(link("a", "h1", "h2", "b"), link("b", "h2", "h1", "a", unproved)), idle, want{Action: Wait, Reason: HolderUnready, About: "b"}},
		"and goes as one":                       {all(link("a", "h1", "h2", "b"), link("b", "h2", "h1", "a")), quiet, want{Group: "a b"}},
		"so does a rotation":                    {all(link("a", "h1", "h2", "b"), link("b", "h2", "h3", "c"), link("c", "h3", "h1", "a")), quiet, want{Group: "a b c"}},
		"a holder that is leaving is no reason": {all(link("a", "h1", "h2", "b"), link("b", "h2", "h1", "a", stages(Running, Queued))), quiet, want{Group: "a"}},
		"nor one whose resource has moved on": {
			all(failover(needs("x new f")), move("b", "x new f", "y h f", createFirst, stages(Queued, Done))), quiet, want{Group: "a"},
		},
		"a join stays if its successor has failed": {
			all(&Change{Plan: Remove, Old: at("data old f"), Delete: Checking, SuccessorFailed: true}),
			busy, want{Action: Refuse, Reason: SuccessorUnready},
		},
		"a chain longer than the workers goes in parts": {
			all(link("b", "h2", "h3", "c"), link("a", "h1", "h2", "b"), link("c", "h3", "h4", "d"), link("d", "h4", "h5", "e", queued)),
			idle, want{Group: "b"},
		},
		"but not towards a holder that nobody moves": {
			all(link("b", "h2", "h3", "c"), link("a", "h1", "h2", "b"), link("c", "h3", "h4", "d"), elsewhere(queued)),
			idle, want{Action: Wait, Reason: HolderUnready, About: "c"},
		},

		"disks of one host go at one moment": {all(failover(), logs(), elsewhere()), quiet, want{Group: "a b"}},
		"one waits for the other's checks":   {all(failover(), logs(unproved)), idle, want{Action: Wait, Reason: CompanionBehind, About: "b"}},
		"and for its Delete":                 {all(failover(), logs(queued)), quiet, want{Action: Wait, Reason: CompanionBehind, About: "b"}},
		"also behind a slow dependent":       {all(failover(), logs(queued), elsewhere(dependent, stages(Running, Queued))), idle, want{Action: Wait, Reason: CompanionBehind, About: "b"}},
		"if that never comes, it checks for it": {
			all(failover(), logs(queued, unproved)), idle, want{Action: Inspect, About: "b"},
		},
		"and stays while its place is taken": {all(failover(), logs(queued, needs("x new g"))), idle, want{Action: Inspect, About: "b"}},
		"or frees a worker if it is clear":   {all(failover(), logs(queued)), idle, want{Group: "a"}},
		"if one fails, none moves":           {all(failover(), logs(stages(Failed, Queued))), idle, want{Action: Refuse, Reason: CompanionBehind, About: "b"}},

		"no detach begins after a failure":     {all(failover(), elsewhere(stages(Done, Failed), halts)), idle, want{Action: Refuse, Reason: UpdateFailed, About: "z"}},
		"not even a dependent's":               {all(failover(dependent), elsewhere(halts)), idle, want{Action: Refuse, Reason: UpdateFailed, About: "z"}},
		"but a hook has time to try again":     {all(failover(), elsewhere(halts)), quiet, want{Action: Wait, Reason: UpdateFailed, About: "z"}},
		"and --continue-on-error goes on":      {all(failover(), elsewhere(stages(Done, Failed))), quiet, want{Group: "a"}},
		"a member that was let go is not held": {all(failover(stages(Running, Queued)), elsewhere(halts)), idle, want{}},

		"a list that shifts waits for its heirs":        {all(shifted()), quiet, want{Action: Wait, Reason: ProgramUnread}},
		"also while others adopt":                       {all(shifted(), move("b", "v2 h2 f", "v3 h3 f", adopts, createFirst, stages(Queued, Running))), idle, want{Action: Wait, Reason: ProgramUnread}},
		"and is refused if none comes":                  {all(shifted()), idle, want{Action: Refuse, Reason: ListShifts}},
		"a new node beside it goes once it has shifted": {all(fresh(), shifted(createFirst, stages(Queued, Done))), idle, want{Group: "n"}},
		"but not under deleteBeforeReplace":             {all(fresh(forced), shifted(stages(Skipped, Done))), idle, want{Action: Refuse, Reason: ListShifts}},
		"which is harmless where nothing shifts":        {all(fresh(forced)), quiet, want{Group: "n"}},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := Decide(Snapshot{Board: boardOf(test.changes...), Quiet: test.silence, Idle: test.silence}, test.changes[0])
			got := want{Action: verdict.Action, Reason: verdict.Reason}
			if verdict.About != nil {
				got.About = verdict.About.Name
			}
			for _, member := range verdict.Group {
				got.Group = strings.TrimSpace(got.Group + " " + member.Name)
			}
			assert.Equal(t, test.want, got)
		})
	}
}

func TestAFullHostHasRoomOnceEnoughOfItsJoinsLeave(t *testing.T) {
	limit := Need{Holders: []End{at("x new f"), at("y new g"), at("z new h")}, Count: 2}
	asker, first := move("a", "data old i", "data new i"), move("x", "x new f", "x old f")
	_, met := boardOf(asker, first).Meets(asker, limit, Waiting)
	assert.False(t, met)
	second := move("z", "z new h", "z old h", stages(Running, Queued))
	leavers, met := boardOf(asker, first, second).Meets(asker, limit, Waiting)
	assert.True(t, met)
	assert.Equal(t, all(second, first), leavers)
}

func TestOnlyJoinsThatExcludeEachOtherAreDeletedFirst(t *testing.T) {
	for name, test := range map[string]struct {
		next   End
		target Target
		want   Plan
	}{
		"the same device":            {at("v h2 f"), Target{}, DeleteFirst},
		"the same slot":              {at("w h1 f"), Target{}, DeleteFirst},
		"any slot of the same host":  {End{Device: "w", Host: "h1"}, Target{}, DeleteFirst},
		"a service on the same host": {End{Device: "w", Host: "h1", Slot: "h1:g", Serves: true}, Target{}, DeleteFirst},
		"another slot":               {at("w h1 g"), Target{}, CreateFirst},
		"an unknown host":            {End{Device: "w"}, Target{}, DeleteFirst},
		"a place that is held":       {at("w h2 f"), Target{Needs: []Need{{}}}, DeleteFirst},
		"nothing in common":          {at("w h2 f"), Target{}, CreateFirst},
		"a join that exists":         {at("v h2 f"), Target{Adopts: true}, CreateFirst},
	} {
		assert.Equal(t, test.want, PlanFor(at("v h1 f"), test.next, test.target), name)
	}
}

func TestWhoseOptionsADetachObeys(t *testing.T) {
	waives := func(c *Change) { c.New.Waives = true }
	for name, test := range map[string]struct {
		changes  []*Change
		takesNew bool
	}{
		"the same device, whatever they are": {all(move("a", "v h1 f", "v h2 f", waives)), true},
		"a successor in its slot":            {all(move("a", "v h1 f", "w h1 f")), true},
		"but not its waiver":                 {all(move("a", "v h1 f", "w h1 f", waives)), false},
		"not a neighbour that shifts":        {all(move("a", "v h1 f", "w h1 f"), move("b", "w h1 g", "x h1 g")), false},
		"not a device on another host":       {all(move("a", "v h1 f", "w h2 f", forced)), false},
		"not another Multi-Attach join":      {all(move("a", "v h1 f", "v h2 f", adopts)), false},
		"not a dependent's guess":            {all(move("a", "v h1 f", "v h2 f", dependent)), false},
	} {
		assert.Equal(t, test.takesNew, boardOf(test.changes...).TakesNewOptions(test.changes[0]), name)
	}
}

func TestWhenAStoppedHostCanStart(t *testing.T) {
	restore := func(edits ...edit) *Change { return move("a", "v h f", "w h f", edits...) }
	done := move("b", "x h g", "y h g", stages(Done, Done))
	deleted := stages(Done, Queued)
	for name, test := range map[string]struct {
		changes []*Change
		ended   bool
		want    Upcoming
	}{
		"its last volume has arrived":           {all(done, restore(stages(Done, Done))), false, Nothing},
		"its volume is on the way to a standby": {all(move("a", "v h f", "v h2 f", deleted)), false, Nothing},
		"another is being replaced":             {all(done, restore(deleted)), false, Underway},
		"another has no worker yet":             {all(done, restore(queued)), false, Pending},
		"another did not arrive":                {all(done, restore(stages(Done, Failed))), false, Abandoned},
		"another did not leave":                 {all(done, restore(stages(Failed, Queued))), false, Abandoned},
		"nothing has changed on it":             {all(restore(stages(Failed, Queued))), false, Nothing},
		"its new volume is being made":          {all(restore(dependent, deleted)), false, Pending},
		"and never came":                        {all(restore(dependent, deleted)), true, Abandoned},
		"or has left the program": {
			all(restore(dependent, deleted, func(c *Change) { c.Dropped = true })), true, Nothing,
		},
		"or came under another name": {
			all(restore(dependent, deleted), &Change{Name: "renamed", Declared: true, New: at("w h f"), Create: Done}), true, Nothing,
		},
	} {
		assert.Equal(t, test.want, boardOf(test.changes...).Upcoming("h", test.ended), name)
	}
}

func TestACreateWaitsForTheDeletesThatBearOnIt(t *testing.T) {
	creating := move("a", "v h1 f", "v h2 f", needs("w h2 f"), stages(Done, Running))
	for name, test := range map[string]struct {
		other *Change
		waits bool
	}{
		"its holder is leaving":      {move("b", "w h2 f", "w h1 f", stages(Running, Queued)), true},
		"its holder has left":        {move("b", "w h2 f", "w h1 f", stages(Done, Queued)), false},
		"its own join is being torn": {move("b", "v h2 f", "x h3 f", stages(Running, Queued)), true},
		"a neighbour is leaving":     {move("b", "x h2 g", "x h1 g", stages(Running, Queued)), false},
	} {
		assert.Equal(t, test.waits, boardOf(creating, test.other).Awaited(creating) != nil, name)
	}
}
