package migrate

import (
	"context"
	"errors"
	"testing"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tests/scenarios moves every shape in through the engine. These are the answers
// of the inner provider that are hard to bring about there.

const urn = "urn:pulumi:dev::test::awsattach:index:VolumeAttachment::data"

var (
	ends = property.NewMap(map[string]property.Value{
		"volumeId":   property.New("vol-0aaaaaaaaaaaaaaaa"),
		"instanceId": property.New("i-0aaaaaaaaaaaaaaaa"),
	})
	program   = ends.Set("device", property.New("/dev/sdf"))
	oldInputs = ends.Set("deviceName", property.New("/dev/sdf"))
	oldState  = oldInputs.Set("id", property.New("vai-1"))
)

// wrap completes inner with a Read that finds whatever it is asked for.
func wrap(inner p.Provider) p.Provider {
	inner.Read = func(_ context.Context, req p.ReadRequest) (p.ReadResponse, error) {
		return p.ReadResponse{ID: "ours", Properties: req.Properties}, nil
	}
	return Wrap(inner.WithDefaults(), func() (string, error) { return "us-east-1", nil })
}

func TestADeleteOfForeignStateForcesOnlyIfTheOldProviderWould(t *testing.T) {
	for _, c := range []struct{ recorded, want property.Value }{
		{property.Value{}, property.New(false)},
		{property.New(true), property.New(true)},
	} {
		var deleted property.Map
		outer := wrap(p.Provider{Delete: func(_ context.Context, req p.DeleteRequest) error {
			deleted = req.Properties
			return nil
		}})
		state := oldState.Set("forceDetach", c.recorded)
		require.NoError(t, outer.Delete(t.Context(), p.DeleteRequest{Urn: urn, Properties: state}))
		assert.Equal(t, c.want, deleted.Get("forceDetach"))
	}
}

func TestAReplacementThatTheInnerProviderAsksForIsAnError(t *testing.T) {
	outer := wrap(p.Provider{
		Check: func(context.Context, p.CheckRequest) (p.CheckResponse, error) { return p.CheckResponse{}, nil },
		Diff: func(context.Context, p.DiffRequest) (p.DiffResponse, error) {
			return p.DiffResponse{DetailedDiff: map[string]p.PropertyDiff{"other": {Kind: p.UpdateReplace}}}, nil
		},
	})
	_, err := outer.Check(t.Context(), p.CheckRequest{Urn: urn, Inputs: program})
	require.NoError(t, err)
	_, err = outer.Diff(t.Context(), p.DiffRequest{Urn: urn, State: oldState, OldInputs: oldInputs, Inputs: program})
	assert.ErrorContains(t, err, "the program's other would replace it")
}

func TestTheForeignInputsOfAnUnfinishedMoveAreStillConverted(t *testing.T) {
	var compared property.Map
	outer := wrap(p.Provider{
		Update: func(_ context.Context, req p.UpdateRequest) (p.UpdateResponse, error) {
			unfinished := p.UpdateResponse{Properties: req.State, PartialState: &p.InitializationFailed{}}
			return unfinished, errors.New("cancelled")
		},
		Diff: func(_ context.Context, req p.DiffRequest) (p.DiffResponse, error) {
			compared = req.Inputs
			return p.DiffResponse{}, nil
		},
	})
	updated, err := outer.Update(t.Context(), p.UpdateRequest{Urn: urn, State: oldState, Inputs: program})
	require.Error(t, err)

	_, err = outer.Diff(t.Context(), p.DiffRequest{Urn: urn, State: updated.Properties, Inputs: oldInputs})
	require.NoError(t, err)
	assert.Equal(t, program, compared)
}

func TestAValueOfTheWrongKindIsNamed(t *testing.T) {
	state := oldState.Set("volumeId", property.New("snap-0aaaaaaaaaaaaaaaa"))
	err := wrap(p.Provider{}).Delete(t.Context(), p.DeleteRequest{Urn: urn, Properties: state})
	assert.ErrorContains(t, err, `cannot convert the recorded state of this volume attachment: its volumeId is "snap-`)
}
