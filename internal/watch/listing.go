package watch

import (
	"context"

	"github.com/awsattach/pulumi-awsattach/internal/report"
)

// A Paginator is any of the AWS SDK's.
type Paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// A Listing gathers the pages of one paginator by key.
type Listing[T any] struct {
	found map[string]T
	more  func() bool
	next  func(context.Context) error
}

// List returns a Listing that has read nothing yet. Collect adds a page's items and returns its token.
//
// A token that comes twice is an error. Left alone, a paginator would go round
// for ever, or stop as if the list were complete.
func List[T, Page, Options any](
	action string, pages Paginator[Page, Options], collect func(page Page, into map[string]T) (token *string),
	options ...func(*Options),
) *Listing[T] {
	found, seen := map[string]T{}, map[string]bool{}
	return &Listing[T]{found: found, more: pages.HasMorePages, next: func(ctx context.Context) error {
		page, err := pages.NextPage(ctx, options...)
		if err != nil {
			return err
		}
		token := collect(page, found)
		if token == nil {
			return nil
		}
		if seen[*token] {
			return &report.Problem{
				Cause:  action + " gave the same page token twice, so its list cannot be read to the end",
				Advice: "Check any proxy or custom endpoint, then run the command again.",
			}
		}
		seen[*token] = true
		return nil
	}}
}

// All reads to the end. With an error, it returns the items of the pages before it.
func (l *Listing[T]) All(ctx context.Context) (_ map[string]T, err error) {
	for err == nil && l.more() {
		err = l.next(ctx)
	}
	return l.found, err
}
