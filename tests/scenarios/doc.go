// Package scenarios tests, through the real Pulumi CLI and the real plugin, the
// options, settings, import forms and functions, and the situations in which a
// provider loses a disk, hangs, or lets state and cloud part ways.
//
// A scenario is a plain sequence: arrange the cloud, run Pulumi, assert on the
// cloud, the calls, the state and the messages. A run of the CLI is the costly
// part, so scenarios that give the same commands in the same order share them:
// each has a region of its own and a prefix for its resources in one stack. Any
// of them can still be run by itself with -run.
//
// Each file in testdata is a stack as a release left it, which every later build
// has to open without a diff, so none may change. A release that adds to the
// state adds a test for a new file, which this command writes:
//
//	go test ./tests/scenarios -run TestSavedState -update
//
// The lists that gain and lose nodes meet the engine in a different order each
// time. To shift each of them more often than the default:
//
//	go test ./tests/scenarios -run TestAListThatShifts -shifts 20
package scenarios
