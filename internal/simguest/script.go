package simguest

import (
	"encoding/base64"
	"maps"
	"regexp"
	"strconv"
	"strings"
)

// settings are the variables that one job of the provider's script sees, and the function that it calls.
type settings map[string]string

var (
	assignment = regexp.MustCompile(`^(\w+)='(.*)'$`)
	unquoted   = strings.NewReplacer(`'\''`, "'", "{''", "{")
	call       = regexp.MustCompile(`^\w+_job$`)
)

// parse returns the script's jobs. Each is a subshell that ends in a call.
func parse(script string) (jobs []settings) {
	shared := settings{}
	current := shared
	for line := range strings.SplitSeq(script, "\n") {
		switch {
		case line == "(":
			current = maps.Clone(shared)
		case strings.HasSuffix(line, "'"):
			if match := assignment.FindStringSubmatch(line); match != nil {
				current[match[1]] = unquoted.Replace(match[2])
			}
		case strings.HasSuffix(line, "_job") && call.MatchString(line):
			current["function"] = line
			jobs = append(jobs, current)
		}
	}
	return jobs
}

func (s settings) yes(name string) bool { return s[name] == "yes" }

func (s settings) number(name string) int64 {
	number, _ := strconv.ParseInt(s[name], 10, 64) // a missing time is long past, so nothing runs
	return number
}

func (s settings) userScript() (string, error) {
	text, err := base64.StdEncoding.DecodeString(s["user_script"])
	return string(text), err
}

func (s settings) result(outcome string) string { return "result " + s["job"] + " " + outcome + "\n" }
