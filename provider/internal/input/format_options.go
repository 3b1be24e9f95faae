package input

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/pulumi/pulumi/sdk/v3/go/property"
)

const (
	maxFormatArguments = 64
	maxFormatArgument  = 200
)

// FormatOptions normalizes further arguments for mkfs: each option is one item, and its value the next.
// They have to suit mkfs.ext4 or mkfs.xfs. The list is secret or unknown as a whole.
func FormatOptions(value property.Value) (property.Value, error) {
	items, err := ListOf(Quoted(AnyText(maxFormatArguments * maxFormatArgument)))(value)
	switch {
	case err != nil || items.IsNull():
		return items, err
	case items.HasComputed():
		return property.New(property.Computed).WithSecret(items.HasSecrets()), nil
	}
	arguments, asExt4 := mkfsFor["ext4"].parse(items)
	if asExt4 == nil {
		return arguments, nil
	}
	arguments, asXFS := mkfsFor["xfs"].parse(items)
	switch {
	case asXFS == nil:
		return arguments, nil
	case asXFS.Error() == asExt4.Error():
		return value, asExt4
	}
	return value, fmt.Errorf("suits neither file system. For ext4 it %w. For xfs it %w", asExt4, asXFS)
}

// matchFormatOptions holds a mount's formatOptions to its fileSystem, once both are known.
func matchFormatOptions(normalize Normalizer) Normalizer {
	return func(value property.Value) (property.Value, error) {
		mount, err := normalize(value)
		if err != nil {
			return mount, err
		}
		program, known := mkfsFor[Text(mount.AsMap(), "fileSystem")]
		if options := mount.AsMap().Get("formatOptions"); known && options.IsArray() {
			if _, err := program.parse(options); err != nil {
				return value, fmt.Errorf("is invalid: formatOptions does not suit its fileSystem: it %w", err)
			}
		}
		return mount, nil
	}
}

// An mkfs lists one program's options by their letters. The same letter can mean opposite things: -n makes
// mkfs.ext4 do nothing and takes a value in mkfs.xfs, and -N is the other way round.
type mkfs struct {
	switches string
	valued   map[string]func(value string) error
	refused  map[string]error
}

var mkfsFor = map[string]mkfs{
	"ext4": {
		switches: "cjqvDK",
		valued: map[string]func(string) error{
			"bgimCGIN": numericValue, "eoEJORTU": settingsValue, "LM": func(string) error { return nil },
		},
		refused: map[string]error{
			"dlz": errNamesOther, "nSV": errMakesNothing, "rst": errOtherType, "F": errOverwrites,
		},
	},
	"xfs": {
		switches: "qK",
		valued: map[string]func(string) error{
			"bdilmnrs": assignmentsValue, "L": func(string) error { return nil },
		},
		refused: map[string]error{"cp": errNamesOther, "NV": errMakesNothing, "f": errOverwrites},
	},
}

var (
	errNamesOther = errors.New("which names another device or file; leave it out, " +
		"or make the file system in commandAfterAttaching")
	errMakesNothing = errors.New("with which mkfs makes no usable file system; leave it out")
	errOtherType    = errors.New("with which mkfs makes another type than fileSystem names; leave it out")
	errOverwrites   = errors.New("which would let mkfs overwrite data; leave it out, as a blank volume needs no force")

	refusedSettings = map[string]error{
		"device": errNamesOther, "logdev": errNamesOther, "rtdev": errNamesOther,
		"name": errNamesOther, "file": errNamesOther,
		"offset":      errMakesNothing,
		"journal_dev": errOtherType, "test_fs": errOtherType, "revision": errOtherType,
		"none": errOtherType, "clear": errOtherType,
	}
	numericPattern    = regexp.MustCompile(`^[0-9.]+[A-Za-z]?$`)
	assignmentPattern = regexp.MustCompile(`^([a-z][\w-]*=.+|noalign|internal)$`)
)

// parse reads a list of text as getopt would, and returns it with every option and value an item of its own.
func (m mkfs) parse(items property.Value) (property.Value, error) {
	var typed []string
	for _, item := range items.AsArray().All {
		typed = append(typed, strings.Fields(item.AsString())...)
	}
	var arguments []property.Value
	for len(typed) > 0 {
		parsed, used, err := m.parseNext(typed)
		if err != nil {
			shown := property.New(strings.Join(typed[:used], " ")).WithSecret(items.HasSecrets())
			return items, fmt.Errorf("has %s, %w", Show(shown), err)
		}
		for _, argument := range parsed {
			arguments = append(arguments, property.New(argument))
		}
		if typed = typed[used:]; len(arguments) > maxFormatArguments {
			return items, fmt.Errorf("has too many options and values; at most %d are allowed", maxFormatArguments)
		}
	}
	return property.New(arguments).WithSecret(items.HasSecrets()), nil
}

// parseNext reads the first word, such as -q, -qm0 or -m, and the second if that is its value.
func (m mkfs) parseNext(typed []string) (parsed []string, used int, err error) {
	letters, isOption := strings.CutPrefix(typed[0], "-")
	if !isOption || letters == "" {
		return nil, 1, errors.New("which mkfs would take for a device or a size; give only options and their " +
			"values, such as -L data, with no space within a value")
	}
	for i, letter := range letters {
		parsed = append(parsed, "-"+string(letter))
		check := byLetter(m.valued, letter)
		switch refusal := byLetter(m.refused, letter); {
		case refusal != nil:
			return nil, 1, refusal
		case strings.ContainsRune(m.switches, letter):
			continue
		case check == nil:
			return nil, 1, errors.New("which is not one of its options; see the manual of that mkfs")
		}
		value, used := letters[i+1:], 1
		if value == "" && len(typed) > 1 && !strings.HasPrefix(typed[1], "-") {
			value, used = typed[1], 2
		}
		if err := checkFormatValue(value); err != nil {
			return nil, used, err
		}
		return append(parsed, value), used, check(value)
	}
	return parsed, 1, nil
}

func byLetter[T any](table map[string]T, letter rune) (entry T) {
	for letters, candidate := range table {
		if strings.ContainsRune(letters, letter) {
			return candidate
		}
	}
	return entry
}

func checkFormatValue(value string) error {
	switch {
	case value == "", strings.HasPrefix(value, "-"):
		return errors.New("which needs a value after it")
	case len(value) > maxFormatArgument:
		return fmt.Errorf("but a value has at most %d characters", maxFormatArgument)
	case strings.ContainsAny(value, "\"'`$\\"), strings.ContainsFunc(value, unicode.IsControl):
		return errors.New(`but no shell reads it; leave out quotes, $, \ and control characters`)
	}
	return nil
}

func numericValue(value string) error {
	if !numericPattern.MatchString(value) {
		return errors.New("but that option takes a number")
	}
	return nil
}

// settingsValue checks a list with commas, such as stride=16,nodiscard.
func settingsValue(value string) error {
	if strings.Contains(value, "/") {
		return errNamesOther
	}
	for setting := range strings.SplitSeq(strings.ToLower(value), ",") {
		name, _, _ := strings.Cut(strings.TrimPrefix(setting, "+"), "=")
		if refusal := refusedSettings[name]; refusal != nil {
			return refusal
		}
	}
	return nil
}

func assignmentsValue(value string) error {
	if err := settingsValue(value); err != nil {
		return err
	}
	if slices.ContainsFunc(strings.Split(value, ","), func(s string) bool { return !assignmentPattern.MatchString(s) }) {
		return errors.New("but that option takes settings of the form name=value")
	}
	return nil
}
