package simguest

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/awsattach/pulumi-awsattach/internal/guest/plan"
)

// A script is what the provider has put around its library of shell: times, a job's name, and lists of steps.
type script struct {
	notBefore, startBy, finishBy int64
	job, piece                   string
	functions                    map[string][]step
	// call is its last line.
	call []string
}

type step struct {
	plan.Step
	number string
}

var (
	times    = regexp.MustCompile(`(?m)^not_before=(\d+) start_by=(\d+) finish_by=(\d+)$`)
	settings = regexp.MustCompile(`(?m)^job=(\w+) piece=(\d+) addresses=.*\n`)
	word     = regexp.MustCompile(`(?:'[^']*'|\\'|[^ '])+`)
	quoting  = regexp.MustCompile(`'([^']*)'|\\(')`)
)

func parse(text string) (s script, ok bool) {
	window, at := times.FindStringSubmatch(text), settings.FindStringSubmatchIndex(text)
	if window == nil || at == nil {
		return s, false
	}
	for i, seconds := range []*int64{&s.notBefore, &s.startBy, &s.finishBy} {
		*seconds, _ = strconv.ParseInt(window[i+1], 10, 64) // they are digits
	}
	s.job, s.piece, s.functions = text[at[2]:at[3]], text[at[4]:at[5]], map[string][]step{}
	var function string
	for line := range strings.Lines(text[at[1]:]) {
		words := word.FindAllString(strings.TrimSuffix(strings.TrimSpace(line), " || return 0"), -1)
		for i := range words {
			words[i] = quoting.ReplaceAllString(words[i], "$1$2")
		}
		if name, begins := strings.CutSuffix(words[0], "()"); begins {
			function = name
		} else if s.call = words; len(words) > 2 {
			s.functions[function] = append(s.functions[function], step{
				plan.Step{OnFailure: plan.OnFailure(words[0]), Verb: plan.Verb(words[2]), Args: words[3:]}, words[1],
			})
		}
	}
	return s, true
}
