package plan

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	stop, start = "stop " + app, "start " + app
	mountData   = "mount_disk /data nofail"
	afresh      = "write; reload; " + stop + "; " + mountData + "; " + start
)

func TestWhatAnArrivalDoes(t *testing.T) {
	serving := func(then func(*host)) func(*host) {
		return func(h *host) { h.converge(); then(h) }
	}
	for name, c := range map[string]struct {
		arrange func(*host)
		steps   string
	}{
		"the files are loaded before the mount, and the service starts after it": {func(*host) {}, afresh},
		"a host that serves needs nothing":                                       {serving(func(*host) {}), ""},
		"a blank volume is formatted": {
			func(h *host) { h.disk(data, blank); h.mount().FileSystem = "xfs" },
			"write; reload; " + stop + "; format; mount_disk /data nofail,nouuid; " + start,
		},
		"a mount that was made by hand is taken over with no restart": {
			serving(func(h *host) { clear(h.Files) }), "write; reload",
		},
		"a mount that is removed stays mounted": {
			serving(func(h *host) { h.mount().Mount = Mount{VolumeID: data} }),
			"remove awsattach-absent-data.service data.mount multi-user.target.d/awsattach-mounts-data.conf " +
				app + ".d/awsattach-needs-data.conf; reload",
		},
		"the outer mount comes first, and the service starts once": {
			func(h *host) { h.want(wal, "/data/wal"); slices.Reverse(h.Request.Mounts) },
			"write; reload; " + stop + "; " + mountData + "; mount_disk /data/wal nofail; " + start,
		},
		"a service that was stopped starts again": {serving(func(h *host) { h.Facts = h.After(NewStep(nil, Stop, app)) }), start},
		"one that has failed is reset first": {
			serving(func(h *host) { h.unit(app, func(u *Unit) { u.ActiveState = "failed" }) }), "reset_failed " + app + "; " + start,
		},
		"one that its socket wakes may be idle": {
			serving(func(h *host) { h.tie("app.socket"); h.Facts = h.After(NewStep(nil, Stop, app)) }), "",
		},
		"an umbrella's part has to run": {
			serving(func(h *host) {
				h.unit("part.service", func(*Unit) {})
				h.unit(app, func(u *Unit) { u.Parts, u.Wants = []string{"part.service"}, []string{"part.service"} })
			}),
			"write; reload; " + start + " part.service",
		},

		"the options of /etc/fstab go on holding": {
			func(h *host) {
				h.Fstab = []Entry{{Source: "UUID=1", Path: "/data", Type: "ext4", Options: []string{"defaults", "nosuid", "noexec", "nofail"}}}
				h.mount().Options = []string{"exec"}
			},
			"write; reload; " + stop + "; mount_disk /data nosuid,exec,nofail; " + start,
		},
		"a bind of /etc/fstab is in place before the service starts, and cannot stop a boot": {
			func(h *host) { h.Fstab = []Entry{bindOf("/data/db", "/srv/db")} },
			"write; reload; " + stop + "; nofail /srv/db; " + mountData + "; bind /data/db /srv/db; " + start,
		},
		"one that was made from the empty folder is made anew": {
			func(h *host) {
				h.Fstab = []Entry{bindOf("/data/db", "/srv/db", "nofail")}
				h.Facts.Mounts = []Mounted{{Number: "259:1", Root: "/data/db", Path: "/srv/db"}}
			},
			"write; reload; " + stop + "; unmount /srv/db 259:1; " + mountData + "; bind /data/db /srv/db; " + start,
		},
		"so is the bind of an administrator's unit": {
			func(h *host) {
				h.Files[UnitFolder+"srv-db.mount"] = "[Mount]\nWhat=/data/db\nWhere=/srv/db\nOptions=bind\n"
				h.Enabled = []string{"srv-db.mount"}
			},
			"write; reload; " + stop + "; " + mountData + "; bind /data/db /srv/db; " + start,
		},
		"what stood on the volume before a restore comes back": {
			func(h *host) {
				h.tie("web.service")
				h.Facts = h.After(NewStep(nil, Stop, "web.service"))
				h.Bring = Standing{Binds: []Entry{bindOf("/data/a", "/a")}, Units: []string{"web.service"}}
			},
			"write; reload; " + stop + " web.service; " + mountData + "; bind /data/a /a; " + start + " web.service",
		},
		"a trigger is stopped for the mount, and starts with the service": {
			func(h *host) { h.tie("app.socket") },
			"write; reload; " + stop + " app.socket; " + mountData + "; " + start + " app.socket",
		},
		"so does one that ran on the old host, and whose tie systemd has not loaded": {
			func(h *host) { h.unit("a.timer", func(*Unit) {}); h.Bring.Units = []string{"a.timer", "absent.timer"} }, afresh + " a.timer",
		},
		"a dead mount is taken away": {
			func(h *host) { h.Facts.Mounts = []Mounted{{Number: "259:9", Root: "/", Path: "/data", Dead: true}} },
			"write; reload; " + stop + "; unmount /data 259:9; " + mountData + "; " + start,
		},
		"an old systemd has to know the disk before the mount": {
			func(h *host) { h.Systemd = 247; h.disk(data, func(d *Disk) { d.Link = "/dev/disk/by-id/a" }) },
			"write; reload; " + stop + `; await_device dev-disk-by\x2did-a.device; ` + mountData + "; " + start,
		},
		"SELinux gets its label before the service starts": {
			func(h *host) { h.SELinux = true }, "write; reload; " + stop + "; " + mountData + "; relabel /data; " + start,
		},

		"a flag changes by a remount, and then the unit": {
			func(h *host) {
				h.mount().Options = []string{"noatime"}
				h.converge()
				h.mount().Options = []string{"nodev"}
			},
			"remount /data atime,relatime,nodev,nofail; write; reload",
		},
		"a remount keeps the flags that are not ours": {
			serving(func(h *host) { h.Facts.Mounts[0].Options = []string{"nosuid"}; h.mount().Options = []string{"nodev"} }),
			"remount /data nosuid,nodev,nofail; write; reload",
		},
		"an option that a remount ignores takes a fresh mount": {
			serving(func(h *host) { h.mount().Options = []string{"prjquota"} }),
			"remount /data prjquota,nofail; " + stop + "; release " + data + "; mount_disk /data prjquota,nofail; write; reload; " + start,
		},
		"a new path takes along a bind that was made by hand": {
			serving(func(h *host) {
				h.Facts = h.After(NewStep(nil, Bind, data, "/data/a", "/a", "bind"))
				h.mount().Path = "/new"
			}),
			"write; remove awsattach-absent-data.service data.mount multi-user.target.d/awsattach-mounts-data.conf " + app +
				".d/awsattach-needs-data.conf; reload; " + stop + "; release " + data + "; mount_disk /new nofail; bind /new/a /a; " + start,
		},
		"a partition grows before its file system": {
			serving(func(h *host) {
				h.disk(data, func(d *Disk) { d.Bytes, d.Partition, d.Length, d.FileSystemBytes = 9*gibibyte, 1, gibibyte, gibibyte })
				h.mount().SizeGiB = 9
			}),
			"grow_partition; grow",
		},

		"a service waits for a disk that is coming, and is guarded against starting without": {
			func(h *host) {
				h.Others = []Other{{Mount{VolumeID: wal, Path: "/wal", Services: []string{app}}, Coming}}
			},
			"write; reload; " + stop + "; " + mountData,
		},
		"it does not start on one restored disk and an old one": {
			func(h *host) {
				h.want(wal, "/wal")
				h.converge()
				h.leave(data)
				h.Request.Mounts, h.Others = nil, []Other{{h.Request.Mounts[0].Mount, MayBeReplaced}}
				h.Disks["vol-0c"] = h.Disks[wal]
				h.want("vol-0c", "/data")
			},
			"write; reload; " + stop + "; " + mountData,
		},
		"it loses the guard of a retired disk": {
			func(h *host) {
				h.want(wal, "/wal")
				h.converge()
				h.Others = []Other{{h.Request.Mounts[1].Mount, Retired}}
				h.leave(wal)
			},
			"remove " + app + ".d/awsattach-needs-wal.conf; reload; " + start,
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := debian(t)
			c.arrange(h)
			assert.Equal(t, c.steps, told(h.converge()))
			for volumeID, verdict := range h.plan().Verdicts {
				assert.Empty(t, verdict.Problem(), volumeID)
			}
		})
	}
}

func TestWhatIsRefusedGetsNoStep(t *testing.T) {
	for cause, arrange := range map[string]func(*host){
		"systemd 219 would misread a %":             func(h *host) { h.Systemd, h.mount().Path = 219, "/100%" },
		"does not run systemd":                      func(h *host) { h.Systemd = 0 },
		"no usable unit " + app + " (it is masked)": func(h *host) { h.unit(app, func(u *Unit) { u.LoadState = "masked" }) },
		"runs as nobody-here, who does not exist":   func(h *host) { h.unit(app, func(u *Unit) { u.User = "nobody-here" }) },
		"Set mount.path to /real":                   func(h *host) { h.Folders["/data"] = Folder{Target: "/real"} },
		"Set mount.path to what `readlink -m` makes": func(h *host) {
			h.Folders["/data"], h.mount().Secret = Folder{Target: "/real"}, true
		},
		"files that the mount would hide, such as /data/a": func(h *host) { h.Folders["/data"] = Folder{File: "/data/a"} },
		"tmpfs is mounted at /data/a":                      func(h *host) { h.Facts.Mounts = []Mounted{{Source: "tmpfs", Path: "/data/a"}} },
		wal + " is mounted at or under /data, and is not leaving": func(h *host) {
			h.Facts.Mounts = []Mounted{{VolumeID: wal, Root: "/", Path: "/data"}}
		},
		UnitFolder + "data.mount, which this provider did not write": func(h *host) {
			h.Files[UnitFolder+"data.mount"] = "[Mount]\nWhat=/dev/sdf\n"
		},
		"/usr/lib/systemd/system/data.mount, which this provider did not write": func(h *host) {
			h.Units["data.mount"] = Unit{LoadState: "loaded", File: "/usr/lib/systemd/system/data.mount"}
		},
		"needs-data.conf was not written by this provider": func(h *host) { h.Files[guardFile(app, "/data")] = "# mine\n" },
		"/data has to be unmounted for this change, but vol-0b is mounted inside it": func(h *host) {
			h.want(wal, "/data/wal")
			h.converge()
			h.Request.Mounts = h.Request.Mounts[:1]
			h.mount().Path = "/new"
		},
		"root disk is full or read-only": func(h *host) { h.RootIsFull = true },
		"root disk is full or read-only, so " + UnitFolder + "multi-user.target.d/awsattach-mounts-new.conf": func(h *host) {
			h.converge()
			h.RootIsFull, h.mount().Path = true, "/new"
		},
		"no driver for ext4": func(h *host) { h.Drivers["ext4"] = false },
		"has no mkfs.xfs":    func(h *host) { h.disk(data, blank); h.mount().FileSystem = "xfs"; delete(h.Mkfs, "xfs") },
		"no user or group postgres:nogroup-here": func(h *host) {
			h.disk(data, blank)
			h.mount().FileSystem, h.mount().Owner = "xfs", "postgres:nogroup-here"
		},
		"holds ext4, not xfs":                   func(h *host) { h.converge(); h.mount().FileSystem = "xfs" },
		"on Xen nothing else tells them apart":  func(h *host) { h.disk(data, func(d *Disk) { d.Xen, d.HasTwin = true, true }) },
		"is unmounted and hidden":               func(h *host) { h.disk(data, func(d *Disk) { d.Hidden = true }) },
		"the file system at /data is read-only": func(h *host) { h.converge(); h.Facts.Mounts[0].Options = []string{"rw", "ro"} },
		"/data cannot be read":                  func(h *host) { h.converge(); h.disk(data, func(d *Disk) { d.Unreadable = true }) },
		"other is mounted at /srv/db, where /data/db is to be bound": func(h *host) {
			h.Fstab, h.Facts.Mounts = []Entry{bindOf("/data/db", "/srv/db")}, []Mounted{{Source: "other", Root: "/", Path: "/srv/db"}}
		},
		wal + ", which /data/inner lies in": func(h *host) {
			h.Others, h.mount().Path = []Other{{Mount: Mount{VolumeID: wal, Path: "/data"}}}, "/data/inner"
		},
		app + " is not started, as it also needs " + wal: func(h *host) { h.want(wal, "/wal"); h.converge(); h.leave(wal) },
	} {
		t.Run(cause, func(t *testing.T) {
			h := debian(t)
			arrange(h)
			p := h.plan()
			if refusal := p.Verdicts[data].Refusal; assert.NotNil(t, refusal) {
				assert.Contains(t, refusal.Cause+". "+refusal.Advice, cause)
			}
			assert.Empty(t, told(p.All()))
		})
	}
}

func TestWhatARefreshSays(t *testing.T) {
	for problem, arrange := range map[string]func(*host){
		data + " is not mounted at /data":    func(h *host) { h.Facts.Mounts = nil },
		app + " is not running":              func(h *host) { h.Facts = h.After(NewStep(nil, Stop, app)) },
		UnitFolder + "data.mount is missing": func(h *host) { delete(h.Files, UnitFolder+"data.mount") },
		"/data is mounted without nodev":     func(h *host) { h.Facts.Mounts[0].Options = nil },
		"the file system at /data has not grown to 3000 GiB, as its MBR partition cannot reach past 2 TiB: " +
			"convert the table to GPT, or lower mount.size": func(h *host) {
			h.disk(data, func(d *Disk) { d.Table, d.Partition, d.Bytes = "dos", 1, 3000*gibibyte })
			h.mount().SizeGiB = 3000
		},
	} {
		h := debian(t)
		h.mount().Options = []string{"nodev"}
		h.converge()
		arrange(h)
		assert.Equal(t, problem, h.plan().Verdicts[data].Problem())
	}
}

func TestAServiceThatCrashesAfterItsStartIsNotServing(t *testing.T) {
	for name, edit := range map[string]func(*Unit){
		"between two tries": func(u *Unit) { u.ActiveState, u.SubState = "activating", "auto-restart" },
		"on its next try":   func(u *Unit) { u.Restarts = 1 },
	} {
		h := debian(t)
		h.converge()
		h.unit(app, edit)
		h.mount().Started = true
		assert.Equal(t, app+" is not running", h.plan().Verdicts[data].Problem(), name)
	}
}

func TestOnXenADiskIsNamedByItsFileSystemOnceItHasOne(t *testing.T) {
	h := debian(t)
	h.disk(data, func(d *Disk) { blank(d); d.Xen, d.Link = true, "" })
	h.mount().FileSystem = "ext4"
	assert.Equal(t, "format", told(h.plan().All()))
	assert.True(t, h.plan().Verdicts[data].Unfinished)
}

func TestAMountThatFailsAtItsNewPathIsPutBack(t *testing.T) {
	h := debian(t)
	h.converge()
	before := h.Files
	h.mount().Path = "/new"
	p := h.plan()
	mount := slices.IndexFunc(p.All(), func(s Step) bool { return s.Verb == MountDisk })
	assert.Equal(t, Undo, p.All()[mount].OnFailure)
	assert.Equal(t, before, h.After(p.All()[:mount]...).After(p.Undo...).Files)
	assert.Contains(t, told(p.Undo), "reload; put_back this "+data+"; "+start)
}
