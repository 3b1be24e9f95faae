package input

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
)

const (
	// systemd names a mount's unit for its path. The limit leaves room for our additions within a file name.
	maxUnitStem   = 200
	maxMountItems = 32
	maxVolumeGiB  = 64 * 1024
	// The next number is -1 to chown, which then changes nothing.
	maxOwnerID uint64 = 1<<32 - 2
)

// Mount normalizes a volume's mount.
var Mount = matchFormatOptions(Object([]Field{
	{Name: "path", Normalize: Textual(maxUnitStem, mountPath), Required: true, OtherNames: []string{"mountPoint"}},
	{Name: "fileSystem", Normalize: Textual(MaxShown, fileSystem), OtherNames: []string{"fsType", "type", "format"}},
	{Name: "formatOptions", Normalize: FormatOptions, OtherNames: []string{"mkfsOptions"}},
	{Name: "options", Normalize: words(",", mountOption), OtherNames: []string{"mountOptions"}},
	{Name: "owner", Normalize: Quoted(Textual(MaxShown, owner)), OtherNames: []string{"user"}},
	{Name: "services", Normalize: words(", \t\r\n", unitName), OtherNames: []string{"service", "units"}},
	{Name: "size", Normalize: WholeNumber(1, maxVolumeGiB), OtherNames: []string{"sizeGiB"}},
}))

var (
	errNotForUnits  = errors.New(`but systemd would misread a $, a \ or a control character there`)
	escapedInUnits  = regexp.MustCompile(`[^A-Za-z0-9:_./]`)
	ownerPattern    = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.@$-]*(:[\pL\pN_][\pL\pN_.@$-]*)?$`)
	unitPattern     = regexp.MustCompile(`^[\w:][\w:.\\-]*(@[\w:.\\@-]+)?$`)
	templatePattern = regexp.MustCompile(
		`@(\.(service|socket|timer|path|target|mount|automount|device|swap|slice|scope))?$`)
)

func suitsUnitFile(text string) bool {
	return !strings.ContainsAny(text, `$\`) && !strings.ContainsFunc(text, unicode.IsControl)
}

func mountPath(typed string) (string, error) {
	clean := path.Clean(typed)
	stem := escapedInUnits.ReplaceAllStringFunc(clean, func(s string) string { return strings.Repeat(`\xNN`, len(s)) })
	switch {
	case !path.IsAbs(typed):
		return "", errors.New("but has to be an absolute path, such as /data")
	case !suitsUnitFile(typed):
		return "", errNotForUnits
	case slices.Contains(strings.Split(typed, "/"), ".."), clean != Trim(clean):
		return "", errors.New("but cannot have .. in it, or end in a space")
	case clean == "/":
		return "", errors.New("which is the root file system's; choose a folder, such as /data")
	case slices.Contains([]string{"dev", "proc", "sys"}, strings.Split(clean, "/")[1]):
		return "", errors.New("which belongs to the kernel; choose a folder, such as /data")
	case len(stem) > maxUnitStem:
		return "", fmt.Errorf("which is too long for the name of a systemd unit: at most %d characters, "+
			"where a dash, a space or a sign counts as 4", maxUnitStem)
	}
	return clean, nil
}

func fileSystem(typed string) (string, error) {
	if name := strings.ToLower(typed); name == "ext4" || name == "xfs" {
		return name, nil
	}
	return "", errors.New("but has to be ext4 or xfs; leave it out to mount whatever the volume holds")
}

func mountOption(typed string) (string, error) {
	name, _, _ := strings.Cut(typed, "=")
	switch {
	case !suitsUnitFile(typed):
		return "", errNotForUnits
	case strings.HasPrefix(typed, "-"), strings.ContainsFunc(typed, unicode.IsSpace):
		return "", errors.New("but has to be one option, such as noatime")
	case slices.Contains([]string{"bind", "rbind", "move", "remount", "loop", "noauto", "x-systemd.automount"}, name):
		return "", errors.New("which would not keep the volume itself mounted; use commandAfterAttaching for that")
	}
	return typed, nil
}

func owner(typed string) (string, error) {
	if !ownerPattern.MatchString(typed) {
		return "", errors.New("but has to be a user or user:group, by name or number")
	}
	parts := strings.Split(typed, ":")
	for i, part := range parts {
		if strings.Trim(part, "0123456789") != "" {
			continue
		}
		// Some tools read a leading zero as octal.
		id, err := strconv.ParseUint(part, 10, 64)
		if err != nil || id > maxOwnerID {
			return "", fmt.Errorf("but the number of a user or a group is at most %d", maxOwnerID)
		}
		parts[i] = strconv.FormatUint(id, 10)
	}
	return strings.Join(parts, ":"), nil
}

func unitName(typed string) (string, error) {
	switch {
	case templatePattern.MatchString(typed):
		return "", errors.New("which is a template; name one of its instances, such as postgresql@15-main")
	case !unitPattern.MatchString(typed):
		return "", errors.New("which is not the name of a systemd unit, such as postgresql@15-main")
	case slices.Contains([]string{".mount", ".automount", ".device", ".swap", ".slice", ".scope"}, path.Ext(typed)):
		return "", errors.New("but has to be a service, socket, timer, path or target")
	}
	return typed, nil
}

// words normalizes a list of text, whose items may each hold several words between separators.
// The list is secret or unknown as a whole.
func words(separators string, parse func(string) (string, error)) Normalizer {
	const maxItem = 200
	return func(value property.Value) (property.Value, error) {
		items, err := ListOf(AnyText(maxMountItems * maxItem))(value)
		switch {
		case err != nil || items.IsNull():
			return items, err
		case items.HasComputed():
			return property.New(property.Computed).WithSecret(items.HasSecrets()), nil
		}
		var all []property.Value
		for _, item := range items.AsArray().All {
			for word := range strings.FieldsFuncSeq(item.AsString(), func(r rune) bool {
				return strings.ContainsRune(separators, r)
			}) {
				parsed, err := Textual(maxItem, parse)(property.New(word).WithSecret(item.Secret()))
				if err != nil {
					return value, fmt.Errorf("has an item that %w", err)
				}
				if !parsed.IsNull() && !slices.ContainsFunc(all, func(v property.Value) bool { return v.Equals(parsed) }) {
					all = append(all, parsed)
				}
			}
		}
		switch {
		case len(all) > maxMountItems:
			return value, fmt.Errorf("has %d items, and at most %d are allowed", len(all), maxMountItems)
		case len(all) == 0:
			return property.Value{}, nil
		}
		return property.New(all).WithSecret(items.HasSecrets()), nil
	}
}
