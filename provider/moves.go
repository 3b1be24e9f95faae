package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	p "github.com/pulumi/pulumi-go-provider"
	"github.com/pulumi/pulumi/sdk/v3/go/property"

	"github.com/awsattach/pulumi-awsattach/internal/report"
	"github.com/awsattach/pulumi-awsattach/provider/internal/input"
)

// A move is a device's way from one instance to another. To is empty until it has arrived.
type move struct{ from, to string }

// moves remembers what this run has moved, for the error of a later step that leaves a server on two instances.
type moves struct {
	mu       sync.Mutex
	byDevice map[string]move
}

// tellingOfMoves adds to each error what has already left the resource's old instance, or reached its new one.
func tellingOfMoves(inner p.Provider) p.Provider {
	m, outer := &moves{byDevice: map[string]move{}}, inner
	outer.Diff = func(ctx context.Context, req p.DiffRequest) (p.DiffResponse, error) {
		resp, err := inner.Diff(ctx, req)
		return resp, m.explain(err, req.State)
	}
	outer.Delete = func(ctx context.Context, req p.DeleteRequest) error {
		err := inner.Delete(ctx, req)
		if err == nil {
			m.note(req.Properties, func(way *move, instance string) { way.from = instance })
		}
		return m.explain(err, req.Properties)
	}
	outer.Create = func(ctx context.Context, req p.CreateRequest) (p.CreateResponse, error) {
		resp, err := inner.Create(ctx, req)
		if err == nil && !req.DryRun {
			m.note(req.Properties, func(way *move, instance string) { way.to = instance })
		}
		return resp, m.explain(err, req.Properties)
	}
	return outer
}

func (m *moves) note(properties property.Map, edit func(way *move, instance string)) {
	public := func(name string) string {
		if properties.Get(name).Secret() {
			return ""
		}
		return input.Text(properties, name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if device := cmp.Or(public(volumeInput.Name), public(interfaceInput.Name)); device != "" {
		way := m.byDevice[device]
		edit(&way, public(instanceInput.Name))
		m.byDevice[device] = way
	}
}

func (m *moves) explain(err error, properties property.Map) error {
	if err == nil {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	instance := input.Text(properties, instanceInput.Name)
	arrived := map[string][]string{}
	for device, way := range m.byDevice {
		if way.from != "" && way.to != "" && way.from != way.to && (way.from == instance || way.to == instance) {
			arrived[way.to] = append(arrived[way.to], device)
		}
	}
	if len(arrived) == 0 {
		return err
	}
	var moved []string
	for to, devices := range arrived {
		slices.Sort(devices)
		moved = append(moved, strings.Join(devices, ", ")+" to instance "+to)
	}
	slices.Sort(moved)
	return errors.New(report.InsertAdvice(err.Error(),
		fmt.Sprintf("This update has already moved %s.", strings.Join(moved, ", and "))))
}
