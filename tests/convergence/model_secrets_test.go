package convergence

import (
	"fmt"
	"slices"
	"strings"
)

func (h *history) newSecret() string {
	h.lastSecret++
	text := fmt.Sprintf("hunter%03d", h.lastSecret)
	h.secrets = append(h.secrets, text)
	return text
}

// giveUpAdoptedKeys stops watching a secret map whose registration is about to pass to another resource. That one's
// warning names the keys that it overwrites, and its Create is not shown the state that calls them secret.
func (h *history) giveUpAdoptedKeys(declared program, replace []string) {
	for _, r := range h.records {
		heir := declared.declarer(r.declared.join())
		if heir == "" || heir == r.name && replace == nil && !r.awaitsDelete {
			continue
		}
		h.giveUpSecretsIn(where(r.declarations(), func(d declaration) bool {
			_, whole := d.props["attributes"].(secret)
			return whole
		})...)
	}
}

func (h *history) giveUpSecretsIn(declarations ...declaration) {
	for _, d := range declarations {
		h.secrets = slices.DeleteFunc(h.secrets, func(text string) bool {
			return strings.Contains(d.text("attributes"), text)
		})
	}
}
