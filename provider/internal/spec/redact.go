package spec

import (
	"cmp"
	"encoding/base64"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// shortSecret is the length under which a secret is masked only as a separate
// word, so that a secret "1" does not garble every ID in a message.
const shortSecret = 6

// A Redactor removes secrets from messages, including those that AWS echoes.
type Redactor []string

// Redactor returns one for the secrets in the sources.
func (r *Resource) Redactor(sources ...property.Map) Redactor {
	var secrets Redactor
	for _, source := range sources {
		for name, value := range source.All {
			var in Input
			if i := slices.IndexFunc(r.Inputs, func(in Input) bool { return in.Name == name }); i >= 0 {
				in = r.Inputs[i]
			}
			secrets.collect(in, value, false)
		}
	}
	return secrets.longestFirst()
}

// longestFirst orders the secrets for the case that one contains another.
func (r Redactor) longestFirst() Redactor {
	slices.SortFunc(r, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return r
}

func (r *Redactor) collect(in Input, value property.Value, secret bool) {
	secret = secret || value.Secret()
	switch {
	case value.IsString() && secret:
		if unpacked := input.FromJSON(value); !unpacked.IsString() {
			r.collect(in, unpacked, true)
		}
		r.add(value.AsString())
		if in.Canonical != nil {
			r.add(in.Canonical(value.AsString()))
		}
		if in.Spellings != nil {
			for _, spelling := range in.Spellings(value.AsString()) {
				r.add(spelling)
			}
		}
	case value.IsNumber() && secret:
		r.add(strconv.FormatFloat(value.AsNumber(), 'f', -1, 64))
	case value.IsArray():
		for _, item := range value.AsArray().All {
			r.collect(in, item, secret)
		}
	case value.IsMap():
		for key, item := range value.AsMap().All {
			r.collect(in, item, secret)
			if secret && (in.IsPublicKey == nil || !in.IsPublicKey(key)) {
				r.add(key)
			}
		}
	}
}

func (r *Redactor) add(secret string) {
	if secret = input.Trim(secret); secret != "" {
		quoted := strconv.Quote(secret)                       // as messages show it
		unixLines := strings.ReplaceAll(secret, "\r\n", "\n") // as a guest gets it
		*r = append(*r, slices.Compact([]string{unixLines, secret, quoted[1 : len(quoted)-1]})...)
	}
}

// Text returns the message with every secret masked.
func (r Redactor) Text(message string) string {
	message = base64Run.ReplaceAllStringFunc(message, func(run string) string {
		if r.isEncodedIn(run) {
			return masked
		}
		return run
	})
	for _, secret := range r {
		if len(secret) >= shortSecret || !strings.Contains(message, secret) {
			message = strings.ReplaceAll(message, secret, masked)
		} else if word, err := regexp.Compile(`(^|[^\w-])` + regexp.QuoteMeta(secret) + `($|[^\w-])`); err == nil {
			for range 2 { // because neighbours share the character between them
				message = word.ReplaceAllString(message, "${1}"+masked+"${2}")
			}
		}
	}
	return message
}

// base64Run finds what may be a command on its way to a guest, which travels in base64.
var base64Run = regexp.MustCompile(`[A-Za-z0-9+/]{6,}=*`)

// isEncodedIn reports whether any eight characters of a run decode to a piece of a secret. An echo
// may begin and end anywhere, and what is encoded may be more than the secret, or a tidied form of it.
func (r Redactor) isEncodedIn(run string) bool {
	const window = 8
	for i := 0; i+window <= len(run); i++ {
		piece, err := base64.StdEncoding.DecodeString(run[i : i+window])
		if err == nil && slices.ContainsFunc(r, func(secret string) bool {
			return strings.Contains(secret, string(piece))
		}) {
			return true
		}
	}
	return false
}

// Err returns the error with every secret masked, or nil for nil.
func (r Redactor) Err(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(r.Text(err.Error()))
}

// Secrets gathers the secrets of all operations, for messages that belong to no
// single one. The zero value is ready to use.
type Secrets struct {
	mu   sync.Mutex
	seen map[string]bool
}

// Add takes in more secrets.
func (s *Secrets) Add(secrets Redactor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	for _, secret := range secrets {
		s.seen[secret] = true
	}
}

// Redact returns the message with every secret seen so far masked.
func (s *Secrets) Redact(message string) string {
	s.mu.Lock()
	secrets := Redactor(slices.Collect(maps.Keys(s.seen)))
	s.mu.Unlock()
	return secrets.longestFirst().Text(message)
}

// Refuse keeps secrets and floods out of what the engine prints for failed checks.
func (r *Resource) Refuse(given property.Map, failures ...p.CheckFailure) p.CheckResponse {
	for i, failure := range failures {
		value := given.Get(failure.Property)
		// The engine prints the whole value of a named property. Every reason starts with the name anyway.
		if value.Secret() || value.IsMap() || value.IsArray() ||
			len(input.Text(given, failure.Property)) > input.MaxShown {
			failures[i].Property = ""
		}
		// No reason quotes a secret value, but one may name a key of a secret map.
		if value.Secret() && input.FromJSON(value).IsMap() {
			failures[i].Reason = r.Redactor(given).Text(failure.Reason)
		}
	}
	return p.CheckResponse{Inputs: given, Failures: failures}
}
