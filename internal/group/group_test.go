package group_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/awsattach/pulumi-awsattach/internal/group"
)

func TestAMeeting(t *testing.T) {
	for name, test := range map[string]struct {
		last    func(t *testing.T, m *group.Member, act func([]string), cancel func())
		acted   [][]string
		failure string
	}{
		"acts once, when all have come": {
			last: func(t *testing.T, m *group.Member, act func([]string), _ func()) {
				assert.NoError(t, group.Meet(t.Context(), m, "step", "b", act))
			},
			acted: [][]string{{"a", "b"}},
		},
		"goes on without one that leaves": {
			last: func(_ *testing.T, m *group.Member, _ func([]string), _ func()) { m.Leave() }, acted: [][]string{{"a"}},
		},
		"is called off by one that fails": {
			last: func(_ *testing.T, m *group.Member, _ func([]string), _ func()) { m.Fail() }, failure: `together with "b"`,
		},
		"ends with its context": {
			last: func(_ *testing.T, _ *group.Member, _ func([]string), cancel func()) { cancel() }, failure: "canceled",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var acted [][]string
				act := func(all []string) { acted = append(acted, all) }
				members, ended := group.New("a", "b"), make(chan error)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				go func() { ended <- group.Meet(ctx, members[0], "step", "a", act) }()
				synctest.Wait()
				assert.Empty(t, acted)

				test.last(t, members[1], act, cancel)
				if err := <-ended; test.failure == "" {
					assert.NoError(t, err)
				} else {
					assert.ErrorContains(t, err, test.failure)
				}
				assert.Equal(t, test.acted, acted)
			})
		})
	}
}
