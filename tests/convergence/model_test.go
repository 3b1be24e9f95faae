package convergence

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/awsattach/pulumi-awsattach/internal/awssim"
)

var (
	sequences = flag.Int("sequences", 100, "how many random histories to run")
	firstSeed = flag.Int("seed", 1, "the seed of the first history")
)

const (
	roundsPerHistory = 3
	// ampleWorkers is more than any program has resources.
	ampleWorkers = 16
	// ampleSeconds is a deadline that outlasts the provider's wait for a holder.
	ampleSeconds = 90
)

func TestRandomHistoriesConvergeAndHarmNothing(t *testing.T) {
	const shards = 4
	for shard := range shards {
		t.Run(fmt.Sprint("shard ", shard), func(t *testing.T) {
			t.Parallel()
			for seed := *firstSeed + shard; seed < *firstSeed+*sequences; seed += shards {
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					synctest.Test(t, func(t *testing.T) { newHistory(t, uint64(seed)).run() })
				})
			}
		})
	}
}

// Each of these once found a fault that the first seeds miss.
func TestHistoriesThatOnceWentWrong(t *testing.T) {
	for name, seed := range map[string]uint64{
		"a stop overtakes another volume's unmount":                    8624,
		"a stop and another volume's unmount begin together":           6188,
		"the start falls to a dependent that an earlier run deleted":   8740,
		"the start falls to a dependent that a killed run had deleted": 8890,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { newHistory(t, seed).run() })
		})
	}
}

// A history is a random run of program edits, outside changes and faulty commands.
type history struct {
	*stack
	random *rand.Rand
	world
	source
	// drifted is set while the state may differ from the cloud through no fault of the provider's.
	drifted bool
	story   []string
}

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{stack: newStack(t, seed), random: rand.New(rand.NewPCG(seed, 0))}
	const short, long = 400 * time.Millisecond, 700 * time.Millisecond // every poll costs a millisecond of real time
	h.sim.SetLatencies(awssim.Latencies{
		VolumeAttach: short, VolumeDetach: long, InterfaceAttach: short, InterfaceDetach: long,
		InstanceStop: long, InstanceStart: short, Operation: short, Spread: 0.9,
		Call: pick(h, 20*time.Millisecond, 150*time.Millisecond, 150*time.Millisecond),
	})
	h.config["skipRequestingAccountId"] = h.chance(80)
	// Most histories have one kind: small programs are cheap, and their edits meet more often.
	kinds := []string{pick(h, volumeType, volumeType, volumeType, interfaceType, registrationType)}
	if other := pick(h, interfaceType, registrationType); other != kinds[0] && h.chance(15) {
		kinds = append(kinds, other)
	}
	h.buildWorld(kinds)
	h.writeProgram(kinds)
	t.Cleanup(func() {
		if t.Failed() {
			// The seed fixes the history, but neither the SDK's jitter nor the order of simultaneous calls.
			t.Logf("run again with -seed %d -sequences 1 -count 20\n%s", seed, strings.Join(h.story, "\n"))
		}
	})
	return h
}

func pick[T any](h *history, choices ...T) T { return choices[h.random.IntN(len(choices))] }

// pickAction returns one of several named actions.
func pickAction(h *history, actions map[string]func()) (name string, action func()) {
	name = pick(h, slices.Sorted(maps.Keys(actions))...)
	return name, actions[name]
}

func (h *history) chance(percent int) bool { return h.random.IntN(100) < percent }

func (h *history) tell(format string, args ...any) {
	h.story = append(h.story, fmt.Sprintf(format, args...))
}

func (h *history) run() {
	for round := range roundsPerHistory {
		if round > 0 {
			h.betweenUps()
		}
		h.faultyUp(round > 0 && h.chance(25))
	}

	h.betweenUps()
	h.calmWorld()
	require.NoError(h.t, h.refresh())
	h.assertSecretsKept(h.secrets)
	h.drifted, h.parallel, h.timeout = false, ampleWorkers, ampleSeconds
	declared := h.program()
	obstructed := h.isObstructed(declared, false)
	if obstructed {
		h.timeout = 8
	}
	err := h.judgedUp(declared, nil, obstructed)
	if h.timeout = ampleSeconds; err != nil {
		h.calmWorld()
		require.NoError(h.t, h.destroy())
		require.NoError(h.t, h.up(declared))
	}
	h.requireCloudIs(declared, h.neighbours)
	// A command stays pending until its instance runs.
	for _, instance := range h.instances {
		if h.cloud.InstanceState(instance) == awssim.Stopped {
			h.cloud.StartInstance(instance)
		}
	}
	require.NoError(h.t, h.up(declared))
	h.requireSettled(declared)
	h.calmWorld()
	require.NoError(h.t, h.destroy())
	h.requireCloudIs(nil, h.neighbours)
	h.requireNoHarm(h.consented)
}

func (h *history) betweenUps() {
	time.Sleep(pick(h, 2*time.Second, time.Minute))
	if h.remedies != nil && h.chance(70) {
		h.applyRemedies()
	}
	if h.chance(40) {
		h.changeOutside()
	}
	if h.chance(25) {
		h.faultyRefresh()
	}
	for h.edit(); h.chance(20); {
		h.edit()
	}
}

// faultyUp runs the program under random conditions. If misaimed, one resource names a target that cannot work.
func (h *history) faultyUp(misaimed bool) {
	declared, blocked := h.program(), ""
	if misaimed {
		blocked = h.misaim(declared)
	}
	var replace []string
	if h.chance(10) {
		replace = declared.names()
	}
	h.parallel, h.pace = pick(h, 1, 2, ampleWorkers, ampleWorkers), pick(h, time.Millisecond, 30*time.Millisecond)
	if h.shuffle = nil; h.chance(30) {
		h.shuffle = func(names []string) {
			h.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		}
	}
	weather := h.pickWeather()
	if h.chance(30) {
		weather.interruptAt, weather.kills = 1+h.random.IntN(25), h.chance(40)
	}

	mayFail := misaimed || weather != calm || h.drifted || h.isTroubled() || h.isObstructed(declared, replace != nil)
	// Waits that end in a refusal take the most polls, so most of them meet a short deadline.
	if h.timeout = ampleSeconds; mayFail && h.chance(88) {
		h.timeout = pick(h, 4.0, 8.0)
	}
	h.tell("conditions: parallel %d, pace %s, timeout %gs, %+v", h.parallel, h.pace, h.timeout, weather)
	remove := h.disturb(weather)
	_ = h.judgedUp(declared, replace, mayFail)
	remove()
	r := h.current.Load()
	if blocked != "" && !weather.isStale() {
		r.assertUntouched(blocked)
	}
	if r.killed.Load() {
		// The engine recorded nothing of the steps under way; the manual says to run up again.
		h.drifted = true
		_ = h.judgedUp(declared, nil, true)
	}
	h.clearOrphans(r)
	h.stopIfFailed()
}

func (h *history) faultyRefresh() {
	time.Sleep(10 * time.Second)
	live := h.joins()
	standing := where(h.records, func(r *record) bool { return live.whole(r.declared.join()) })
	weather := h.pickWeather()
	remove := h.disturb(weather)
	err := h.refresh()
	remove()
	h.tell("refresh, %+v: %v", weather, err)
	require.Equal(h.t, live, h.joins())
	for _, r := range standing {
		require.True(h.t, slices.Contains(h.records, r), "a refresh dropped a live join: %v", r.declared.join())
	}
	h.assertSecretsKept(h.secrets)
	h.stopIfFailed()
	h.drifted = weather != calm
}
