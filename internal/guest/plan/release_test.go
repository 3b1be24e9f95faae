package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func twoDisks(t *testing.T) *host {
	h := debian(t)
	h.want(wal, "/data/wal")
	h.converge()
	return h
}

func TestDisksAreReleasedByOneStepAfterAllThatWouldWakeTheirService(t *testing.T) {
	h := twoDisks(t)
	h.tie("app.socket")
	h.tie("web.service")
	d := h.departure(data, wal)
	p := d.Plan()
	assert.Regexp(t, "^stop "+app+" app.socket web.service; release "+wal+" "+data+"; remove .*; reload_later$", told(p.All()))
	assert.Equal(t, []Mount{{VolumeID: wal, Path: "/data/wal", Services: []string{app}}, {VolumeID: data, Path: "/data", Services: []string{app}}},
		h.After(p.All()...).Guarded())
	assert.Len(t, h.After(p.All()...).Files, 2, "the guards stay")

	undone := h.After(p.All()...).After(p.Undo...)
	assert.Equal(t, h.Files, undone.Files)
	assert.Equal(t, "write; reload; put_back this "+data+" "+wal+"; "+start+" app.socket web.service", told(p.Undo))
	assert.Equal(t, "write; reload; put_back this "+wal, told(d.PutBack([]string{wal})), "a service that has lost a disk stays down")
}

func TestAnUndoStartsOnlyWhatWasRunning(t *testing.T) {
	h := twoDisks(t)
	h.Facts = h.After(NewStep(nil, Stop, app))
	assert.NotContains(t, told(h.departure(data, wal).Plan().Undo), "start")
}

func TestDisksWithoutAMountAreCheckedBeforeAnyIsTouched(t *testing.T) {
	d := Departure{Leaving: []Leaving{{Mount: Mount{VolumeID: data}}, {Mount: Mount{VolumeID: wal}}, {Mount{VolumeID: "vol-0c"}, true}}}
	steps := d.Plan().All()
	assert.Equal(t, "check_free "+data+" "+wal+"; release "+data+" "+wal+"; release vol-0c", told(steps))
	assert.Equal(t, []OnFailure{Undo, Undo, GoOn}, []OnFailure{steps[0].OnFailure, steps[1].OnFailure, steps[2].OnFailure})
}

func TestAMountStaysWhileAnotherInsideItDoes(t *testing.T) {
	h := twoDisks(t)
	assert.Nil(t, h.departure(wal).Refuse())
	assert.Nil(t, h.departure(data, wal).Refuse())
	assert.Contains(t, h.departure(data).Refuse().Cause, wal+" is mounted inside "+data)
}

func TestTheUserIsToldOfWhatDoesNotFollowAMove(t *testing.T) {
	h := debian(t)
	h.Fstab = []Entry{bindOf("/data/db", "/srv/db")}
	h.converge()
	h.tie("app.socket")
	assert.Empty(t, h.departure(data).Losses(true))
	assert.Contains(t, h.departure(data).Losses(false)[0], "app.socket")

	h.tie("web.service")
	h.Facts = h.After(NewStep(nil, Bind, data, "/data/a", "/a", "bind"))
	losses := h.departure(data).Losses(true)
	if assert.Len(t, losses, 2) {
		assert.Regexp(t, "^web.service stopped", losses[0])
		assert.Contains(t, losses[1], "/data/a onto /a")
	}
}

func TestADrillBlamesOnlyTheHoldersThatWouldNotStop(t *testing.T) {
	const (
		own       = "process db (PID 5) of unit " + app + " has /data/a open"
		shell     = "process bash (PID 6) of unit session-3.scope has /data open"
		container = "process nginx (PID 7) of unit docker-0a1b.scope has /data/b open"
		overlay   = "overlay is mounted inside it, at /data/overlay2/0a/merged"
	)
	h := twoDisks(t)
	d := h.departure(data, wal)
	assert.Equal(t, []string{shell, container, overlay}, d.Outsiders([]string{own, shell, container, overlay}))
	d.Leaving[0].Services = []string{"docker"}
	assert.Equal(t, []string{shell}, d.Outsiders([]string{own, shell, container, overlay}))
}

func TestAStandbyIsComparedWithThePrimary(t *testing.T) {
	from, to := debian(t), debian(t)
	from.Fstab = []Entry{bindOf("/data/db", "/srv/db")}
	from.converge()
	from.tie("app.timer")
	from.disk(data, func(d *Disk) { d.Owners = map[string]int{"root": 0, "postgres": 999, "4242": 4242, "backup-here": 34} })
	move := Move{From: from.Facts, Old: from.mount().Mount, New: from.mount().Mount}

	query, grew := move.FollowUp(Query{}, to.Facts)
	assert.True(t, grew)
	assert.Equal(t, Query{Accounts: []string{"backup-here"}, Units: []string{"app.timer"}, FileSystems: []string{"ext4"}}, query)
	_, grew = move.FollowUp(query, to.Facts)
	assert.False(t, grew)

	to.Users["postgres"] = User{UID: 26}
	if refusals := move.Refuse(to.Facts); assert.Len(t, refusals, 2) {
		assert.Contains(t, refusals[0].Cause, "user postgres has UID 26, but owns the files on "+data+" as UID 999")
		assert.Contains(t, refusals[1].Cause, "nothing binds /data/db onto /srv/db")
	}
	to.Users["postgres"], to.Fstab = User{UID: 999}, from.Fstab
	assert.Empty(t, move.Refuse(to.Facts))
}

func TestAPreparedHostHasLittleLeftToDoOnceItsDiskArrives(t *testing.T) {
	from, to := debian(t), debian(t)
	from.converge()
	to.Disks[data] = Move{From: from.Facts, Old: from.mount().Mount, New: to.mount().Mount}.Expected()
	preparation := to.plan().Preparation()
	assert.Equal(t, "write; reload", told(preparation))
	assert.Empty(t, to.After(preparation...).After(to.Restore(preparation)...).Files)

	to.Facts = to.After(preparation...)
	assert.Equal(t, from.Files, to.Files)
	assert.Equal(t, "expect; "+mountData+"; "+start, told(to.plan().Steps))
}
