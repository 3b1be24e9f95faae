package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	somePaths   = []string{"/data", "/data/wal", "/data/wal/deep", "/srv/a b", "/srv/100%", "/x="}
	someUnits   = []string{"a.service", "b.service", "c.service"}
	someOptions = []string{"noatime", "nodev", "nosuid", "prjquota", "commit=9", "x-note"}
)

func some(random *rand.Rand, of []string) []string {
	return slices.DeleteFunc(slices.Clone(of), func(string) bool { return random.IntN(3) > 0 })
}

// wantAnything gives each of the host's volumes a new mount.
func (h *host) wantAnything(random *rand.Rand) {
	h.Request.Mounts = nil
	paths := random.Perm(len(somePaths))
	for i, volumeID := range slices.Sorted(maps.Keys(h.Disks)) {
		path := h.PathOf(volumeID)
		if path == "" || random.IntN(4) == 0 || slices.ContainsFunc(h.Request.Mounts, func(w Wanted) bool { return w.Path == path }) {
			path = fmt.Sprintf("/new%d%s", random.Int(), somePaths[paths[i]])
			if len(h.Facts.Mounts) == 0 && len(h.Files) == 0 {
				path = somePaths[paths[i]]
			}
		}
		h.Request.Mounts = append(h.Request.Mounts, Wanted{Origin: &Origin{}, Mount: Mount{
			VolumeID: volumeID, Path: path, FileSystem: "ext4", Options: some(random, someOptions), Services: some(random, someUnits),
		}})
	}
}

// drift does to a host what its administrator might.
func (h *host) drift(random *rand.Rand) {
	h.Facts = h.After(forAll(nil, Stop, some(random, someUnits))...)
	h.Facts = h.After(forAll(nil, Remove, some(random, slices.Sorted(maps.Keys(h.Files))))...)
	if volumes := slices.Sorted(maps.Keys(h.Disks)); random.IntN(3) == 0 {
		h.Facts = h.After(NewStep(nil, Release, volumes...))
	}
}

func anyHost(base Facts, random *rand.Rand) *host {
	h := &host{Facts: base.Clone()}
	h.SELinux, h.Systemd = random.IntN(2) == 0, []int{239, 252}[random.IntN(2)]
	for i := range random.IntN(4) {
		h.disk(fmt.Sprint("vol-1", i), func(d *Disk) {
			if random.IntN(2) == 0 {
				blank(d)
			}
		})
	}
	for _, name := range someUnits {
		h.unit(name, func(u *Unit) { u.Triggers = some(random, []string{name + ".socket"}) })
		h.unit(name+".socket", func(u *Unit) { u.Enabled = random.IntN(2) == 0 })
	}
	for i, path := range some(random, somePaths) {
		h.Fstab = append(h.Fstab, bindOf(path+"/db", fmt.Sprint("/bound", i)))
	}
	return h
}

// Each seed is a host that is set up, drifts, is wanted otherwise, and is released.
func TestPropertiesOfEveryPlan(t *testing.T) {
	base, converged := debian(t).Facts, 0
	const seeds = 300
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		h := anyHost(base, random)
		for stage, prepare := range []func(*rand.Rand){h.wantAnything, h.drift, h.wantAnything} {
			prepare(random)
			before := h.Facts
			steps := h.converge()
			requireSafe(t, before, h.Request, steps, seed)

			again := h.plan()
			require.Empty(t, told(again.All()), "seed %d, stage %d: a second plan is empty", seed, stage)
			if !slices.ContainsFunc(slices.Collect(maps.Values(again.Verdicts)), func(v *Verdict) bool { return v.Refusal != nil }) {
				converged++
				requireServing(t, h, seed)
			}
		}
		d := h.departure(slices.Sorted(maps.Keys(h.Disks))...)
		released := h.After(d.Plan().All()...)
		require.Empty(t, released.Mounts, "seed %d", seed)
		require.Equal(t, h.Guarded(), released.Guarded(), "seed %d: a release leaves the guards", seed)
		undone := released.After(d.Plan().Undo...)
		require.Equal(t, h.Files, undone.Files, "seed %d", seed)
		require.Equal(t, h.thatAreUp(someUnits), undone.thatAreUp(someUnits), "seed %d", seed)
	}
	require.Greater(t, converged, 2*seeds, "most hosts are to come to serve, or the properties say little")
}

// requireSafe checks each step against the facts at its moment.
func requireSafe(t *testing.T, f Facts, request Request, steps []Step, seed uint64) {
	for _, step := range steps {
		for _, w := range request.Mounts {
			uses := func(units []string) bool { return w.SharesService(Mount{Services: units}) }
			switch {
			case step.Verb == Format && step.Args[0] == w.VolumeID:
				require.Empty(t, f.Disks[w.VolumeID].Type, "seed %d: only a blank disk is formatted", seed)
			case step.Verb == Start && uses(step.Args):
				require.True(t, f.Has(w.VolumeID, w.Path), "seed %d: a service starts only with all of its disks", seed)
			case step.Verb == MountDisk && step.Args[0] == w.VolumeID:
				require.False(t, uses(f.thatAreUp(someUnits)), "seed %d: no service runs while its disk is mounted", seed)
				require.False(t, f.ReloadIsDue && f.Systemd < boundToDevices && f.PathOf(w.VolumeID) != w.Path, "seed %d", seed)
				require.False(t, slices.ContainsFunc(f.Mounts, func(m Mounted) bool { return isUnder(m.Path, w.Path) }),
					"seed %d: no mount hides another", seed)
			}
		}
		f = f.After(step)
	}
}

func requireServing(t *testing.T, h *host, seed uint64) {
	for _, w := range h.Request.Mounts {
		require.True(t, h.Has(w.VolumeID, w.Path), "seed %d", seed)
		mounted, _ := h.At(w.Path)
		for _, option := range effective(w.Options) {
			require.True(t, mounted.shows(option) || !isFlag(option), "seed %d: %s", seed, option)
		}
		for _, unit := range w.Units() {
			require.True(t, h.serves(unit, false), "seed %d: %s", seed, unit)
		}
		require.Empty(t, h.plan().Verdicts[w.VolumeID].Problem(), "seed %d", seed)
	}
}
