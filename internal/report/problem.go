// Package report is how the AWS packages talk to the user without knowing
// Pulumi: errors that teach, obstacles, warnings and the live status line.
package report

import (
	"errors"
	"strings"
)

// A Problem is an error that says why and what to do next, and then what AWS said.
type Problem struct {
	Cause  string // a clause with no full stop
	Advice string // whole sentences
	// Detail is a sentence in others' words that is too long to stand between the cause and the advice.
	Detail string

	Code, Message, RequestID string // AWS's answer, if it gave one
	// MayHaveApplied is set when a try of the call got no clear answer, so a
	// write may have taken effect despite the error.
	MayHaveApplied bool
	Err            error
}

func (p *Problem) Error() string {
	text := strings.TrimRight(p.Cause, ". ") + "."
	for _, part := range []string{p.Advice, p.Detail} {
		if part != "" {
			text += " " + part
		}
	}
	switch {
	case p.Code != "" && p.RequestID != "":
		text += " (AWS: " + p.Code + ", request ID " + p.RequestID + ")"
	case p.Code != "":
		text += " (AWS: " + p.Code + ")"
	}
	return text
}

func (p *Problem) Unwrap() error { return p.Err }

// With adds sentences, if any, to the end of the advice.
func (p *Problem) With(advice string) *Problem {
	p.Advice = strings.TrimSpace(p.Advice + " " + advice)
	return p
}

// Explain returns a copy of the Problem in err, for the caller to read or
// amend. Any other error becomes the cause of a new one.
func Explain(err error) *Problem {
	if found, ok := errors.AsType[*Problem](err); ok {
		problem := *found
		return &problem
	}
	return &Problem{Cause: err.Error(), Err: err}
}

// Code returns AWS's error code in err, if any.
func Code(err error) string {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Code
	}
	return ""
}

// InsertAdvice adds sentences to the text of an error, ahead of AWS's code and request ID.
func InsertAdvice(text, advice string) string {
	if at := strings.LastIndex(text, " (AWS: "); at >= 0 {
		return text[:at] + " " + advice + text[at:]
	}
	return strings.ReplaceAll(text+" "+advice, "\n "+advice, "\n"+advice)
}
