package watch

import (
	"context"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
)

// pageTokens answers each call with the next token.
type pageTokens []string

func (p *pageTokens) DescribeVolumes(context.Context, *ec2.DescribeVolumesInput, ...func(*ec2.Options)) (*ec2.DescribeVolumesOutput, error) {
	token := (*p)[0]
	*p = (*p)[1:]
	return &ec2.DescribeVolumesOutput{NextToken: &token}, nil
}

func TestAListingEndsWithAnErrorWhenAPageTokenComesAgain(t *testing.T) {
	for name, c := range map[string]struct {
		tokens pageTokens
		fails  bool
	}{
		"no repeat":        {tokens: pageTokens{"a", "b", "c", ""}},
		"at once":          {tokens: pageTokens{"a", "a"}, fails: true},
		"in a later cycle": {tokens: pageTokens{"a", "b", "c", "d", "b"}, fails: true},
	} {
		found, err := List("ec2:DescribeVolumes", ec2.NewDescribeVolumesPaginator(&c.tokens, nil),
			func(page *ec2.DescribeVolumesOutput, into map[string]bool) *string {
				into[*page.NextToken] = true
				return page.NextToken
			}).All(t.Context())
		assert.Empty(t, c.tokens, name)
		if c.fails {
			assert.ErrorContains(t, err, "ec2:DescribeVolumes gave the same page token twice", name)
		} else if assert.NoError(t, err, name) {
			assert.Len(t, found, 4)
		}
	}
}
