package plan

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	sectorBytes = 512
	// Our files need a few of each.
	minFreeBlocks, minFreeInodes = 256, 64
	// A cloud-init that has not ended by then runs something that never will.
	maxCloudInitSeconds = 3600
)

// ErrIncomplete is for a look that broke off.
var ErrIncomplete = errors.New("its report is incomplete")

// A parser reads the lines of look.sh. Some belong to the file, unit or folder that an earlier one has named.
type parser struct {
	Facts
	file, folder string
	properties   map[string]string
	devices      []string
}

// Parse reads the report of a look.
func Parse(report string) (Facts, error) {
	p := &parser{Facts: Facts{}.Clone(), properties: map[string]string{}}
	for line := range strings.Lines(report) {
		kind, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if kind == "complete" {
			p.relateMounts()
			return p.Facts, nil
		}
		const longest = 7 // so that a short line has empty fields, and no missing ones
		p.read(kind, text, append(strings.Fields(text), make([]string, longest)...))
	}
	return Facts{}, ErrIncomplete
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)*`)

func (p *parser) read(kind, text string, field []string) {
	switch kind {
	case "systemd":
		p.Systemd = number(versionNumber.FindString(text))
	case "room": // a file system that makes inodes as needed counts none
		p.RootIsFull = number(field[0]) < minFreeBlocks || number(field[1]) < minFreeInodes && number(field[2]) > 0
	case "selinux":
		p.SELinux = true
	case "reload-due":
		p.ReloadIsDue = true
	case "cloud-init":
		if field[0] == "failed" {
			p.CloudInit = CloudInitFailed
		} else if number(field[1]) < maxCloudInitSeconds {
			p.CloudInit = CloudInitRunning
		}
	case "devices":
		p.devices = strings.Fields(text)
	case "disk":
		p.readDisk(field[0], field[1:])
	case "contents":
		disk := p.Disks[field[0]]
		disk.Contents = ParseContents(strings.TrimPrefix(text, field[0]+" "))
		p.Disks[field[0]] = disk
	case "mount":
		p.Mounts = append(p.Mounts, Mounted{
			Number: field[0], Root: unescape(field[1]), Path: unescape(field[2]), Type: field[4], Source: unescape(field[5]),
			Options: union(strings.Split(field[3], ","), strings.Split(field[6], ",")...),
		})
	case "fstab":
		p.Fstab = append(p.Fstab, Entry{
			Source: path.Clean(unescape(field[0])), Path: path.Clean(unescape(field[1])), Type: field[2],
			Options: splitOptions(field[3]),
		})
	case "file":
		p.file = text
	case "|":
		p.Files[p.file] += text + "\n"
	case "enabled":
		p.Enabled = append(p.Enabled, text)
	case "unit":
		p.readProperty(text)
	case "log":
		unit := p.Units[field[0]]
		unit.Log = append(unit.Log, strings.TrimPrefix(text, field[0]+" "))
		p.Units[field[0]] = unit
	case "folder":
		p.folder = text
	case "leads-to", "hides", "unreadable":
		p.readFolder(kind, text)
	case "passwd", "group":
		p.readAccount(kind, append(strings.Split(text, ":"), "", "", ""))
	case "mkfs":
		p.Mkfs[field[0]] = versionNumber.FindString(strings.NewReplacer("ext4", "", "mke2fs", "").Replace(text))
	case "driver":
		p.Drivers[field[0]] = field[1] == "yes"
	}
}

func (p *parser) readDisk(volumeID string, fields []string) {
	d := p.Disks[volumeID]
	for _, field := range fields {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "name":
			d.Names = append(d.Names, value)
			d.Xen = !strings.HasPrefix(value, "nvme")
		case "number":
			d.Numbers = append(d.Numbers, value)
		case "sectors":
			d.Bytes = large(value) * sectorBytes
		case "partition":
			d.Partition = number(value)
		case "start":
			d.Start = large(value) * sectorBytes
		case "length":
			d.Length = large(value) * sectorBytes
		case "fs-bytes":
			d.FileSystemBytes = large(value)
		case "link":
			d.Link = value
		case "owner":
			name, uid, _ := strings.Cut(value, ":")
			d.Owners = clone(d.Owners)
			d.Owners[name] = number(uid)
		case "hidden":
			d.Hidden = true
		case "twin":
			d.HasTwin = true
		case "unlabeled":
			d.Unlabeled = true
		case "unreadable":
			d.Unreadable = true
		case "we-format":
			d.WeFormat = true
		}
	}
	p.Disks[volumeID] = d
}

// readProperty takes a line of `systemctl show`, where an empty one ends a unit.
func (p *parser) readProperty(line string) {
	if key, value, isProperty := strings.Cut(line, "="); isProperty {
		p.properties[key] = value
		return
	}
	get := p.properties
	list := func(keys ...string) (names []string) {
		for _, key := range keys {
			// A name with a backslash comes in quotes.
			names = union(names, strings.Fields(strings.NewReplacer(`"`, "", `\\`, `\`).Replace(get[key]))...)
		}
		slices.Sort(names)
		return names
	}
	unit := Unit{
		LoadState: get["LoadState"], ActiveState: get["ActiveState"], SubState: get["SubState"], Type: get["Type"],
		Result: get["Result"], File: get["FragmentPath"], Restarts: number(get["NRestarts"]),
		Enabled: get["UnitFileState"] == "enabled", Dependents: list("RequiredBy", "BoundBy", "ConsistsOf"),
		Parts: list("ConsistsOf"), Triggers: list("TriggeredBy"), Wants: list("Wants"),
	}
	if get["DynamicUser"] != "yes" {
		unit.User = get["User"]
	}
	for _, name := range list("Id", "Names") {
		p.Units[name] = unit
	}
	clear(p.properties)
}

func (p *parser) readFolder(kind, text string) {
	folder := p.Folders[p.folder]
	switch kind {
	case "leads-to":
		folder.Target = text
	case "hides":
		folder.File = text
	default:
		folder.Unreadable = true
	}
	p.Folders[p.folder] = folder
}

func (p *parser) readAccount(database string, field []string) {
	if database == "group" {
		p.Groups[field[0]] = number(field[2])
	} else {
		p.Users[field[0]] = User{UID: number(field[2]), GID: number(field[3])}
	}
}

// relateMounts finds each mount's volume, and those whose disk is gone.
func (p *parser) relateMounts() {
	for i, m := range p.Mounts {
		for volumeID, disk := range p.Disks {
			// Btrfs reports a made-up device number, so there the source has to do.
			if slices.Contains(disk.Numbers, m.Number) || m.Type == "btrfs" && slices.Contains(disk.Names, path.Base(m.Source)) {
				p.Mounts[i].VolumeID = volumeID
			}
		}
		p.Mounts[i].Dead = !strings.HasPrefix(m.Number, "0:") && !slices.Contains(p.devices, m.Number)
		if folder, asked := p.Folders[m.Path]; asked {
			folder.File = "" // it is the mounted disk's own
			p.Folders[m.Path] = folder
		}
	}
}

var octalEscape = regexp.MustCompile(`\\[0-7]{3}`)

// unescape reads a path of /etc/fstab or mountinfo, where a space is \040.
func unescape(field string) string {
	return octalEscape.ReplaceAllStringFunc(field, func(escape string) string {
		code, _ := strconv.ParseUint(escape[1:], 8, 8)
		return string([]byte{byte(code)})
	})
}

// Escape spells a path as /etc/fstab and mountinfo do.
var Escape = strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace

func splitOptions(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// number and large read what is missing as 0.
func number(text string) int { return int(large(text)) }

func large(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
